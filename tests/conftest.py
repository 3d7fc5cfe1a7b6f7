import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from mcwdfa import MCWDFA
from mcwdfa.datasets import make_mcwdfa

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("MCWDFA_DATA"):
        pytest.skip("MCWDFA_DATA does not name the folder of real data sets")
    return Path(os.environ["MCWDFA_DATA"]).resolve()


@pytest.fixture(scope="session")
def ais(data_folder):
    return pd.read_csv(data_folder / "ais.csv")


@pytest.fixture(scope="session")
def crime(data_folder):
    table = pd.read_csv(data_folder / "crime_unnormalized.csv")
    X = table.loc[:, "population":"PolicBudgPerPop"].dropna(axis=1, thresh=len(table) // 2)
    Y = np.log1p(table.loc[:, "murdPerPop":"arsonsPerPop":2])
    complete = X.join(Y).dropna().index
    return X.loc[complete], Y.loc[complete]


@pytest.fixture(scope="session")
def planted():
    X, Y, truth = make_mcwdfa(random_state=0)
    X.flags.writeable = Y.flags.writeable = False
    return X, Y, truth


@pytest.fixture(scope="session")
def fitted(planted):
    X, Y, _ = planted
    return MCWDFA(3, 3, alpha=0, random_state=0).fit(X, Y)
