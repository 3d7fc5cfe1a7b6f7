"""Cross-validated R² on public data, beside three other regressors, as Markdown tables."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcwdfa import MCWDFA


def read(folder):
    """Each data set's predictors and responses, without incomplete or repeated rows."""
    crime = pd.read_csv(folder / "crime_unnormalized.csv")
    census = crime.loc[:, "population":"PolicBudgPerPop"].dropna(axis=1, thresh=len(crime) // 2)
    ais = ["RCC", "WCC", "Hc", "Hg", "Fe", "Ht", "Wt", "SSF", "Bfat", "LBM"]
    sets = {
        "crime": (census.join(np.log1p(crime.loc[:, "murdPerPop":"arsonsPerPop":2])), 8),
        "ais": (pd.read_csv(folder / "ais.csv")[ais], 3),
        "tecator": (pd.read_csv(folder / "tecator.csv"), 3),
        "atp1d": (pd.read_csv(folder / "atp1d.csv"), 6),
        "jura": (pd.read_csv(folder / "jura.csv"), 3),
    }
    return {
        name: np.hsplit(table.dropna().drop_duplicates().to_numpy(float), [-M])
        for name, (table, M) in sets.items()
    }


def standardised(regressor):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), regressor), transformer=StandardScaler()
    )


def regressors(p, Q):
    ranks = {"n_components": [k for k in (1, 2, 3, 5, 7, 10, 14, 20) if k <= p]}
    return {
        **{f"MCWDFA, G = {G}": MCWDFA(G, Q, random_state=0) for G in (1, 2, 3)},
        "RidgeCV": standardised(RidgeCV(np.logspace(-6, 5, 34))),
        "PLSRegression": standardised(GridSearchCV(PLSRegression(), ranks)),
        "Random forest": standardised(RandomForestRegressor(max_features=1 / 3, random_state=0)),
    }


def held_out_r2(regressor, X, Y):
    folds = KFold(5, shuffle=True, random_state=0)
    return r2_score(Y, cross_val_predict(regressor, X, Y, cv=folds))


def clusters(X, Y, seed):
    return MCWDFA(3, 6, random_state=seed).fit(X, Y).labels_


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the CSV files that docs/quality.md lists")
    data = read(parser.parse_args().folder)
    tables.print_header("Data", "n × p", *regressors(1, 1))
    for name, (X, Y) in data.items():
        candidates = regressors(X.shape[1], 2 if name == "ais" else 4).values()
        scores = tables.run(held_out_r2, [(regressor, X, Y) for regressor in candidates])
        cells = [f"**{r2:.3f}**" if r2 == max(scores) else f"{r2:.3f}" for r2 in scores]
        tables.print_row(name, f"{X.shape[0]} × {X.shape[1]}", *cells)

    found = tables.run(clusters, [(*data["crime"], seed) for seed in range(10)])
    agreeing = max(sum(adjusted_rand_score(a, b) >= 0.98 for b in found) for a in found)
    print(f"\nCrime with G = 3 and Q = 6: {agreeing} of 10 seeds give one clustering.")
