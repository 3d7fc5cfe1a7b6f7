"""Find kinds of US community, and predict eight crime rates in each.

FILE is M. Redmond's Communities and Crime Unnormalized table (UCI Machine Learning Repository,
doi:10.24432/C5PC8X), as a CSV file with a header row. Needs pandas.
"""

import argparse
import textwrap

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from mcwdfa import MCWDFA


def read_crime(path):
    """Return the communities' names, their predictors and their log crime rates."""
    table = pd.read_csv(path, na_values="?")
    # The police survey's columns are empty for most communities.
    X = table.loc[:, "population":"PolicBudgPerPop"].dropna(axis=1, thresh=len(table) // 2)
    Y = np.log1p(table.loc[:, "murdPerPop":"arsonsPerPop":2])
    complete = X.join(Y).dropna().index
    return (table.iloc[:, 0] + ", " + table["state"])[complete], X.loc[complete], Y.loc[complete]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    names, X, Y = read_crime(parser.parse_args().file)
    print(f"{len(X)} communities, {X.shape[1]} predictors, {Y.shape[1]} responses")
    X_train, X_test, Y_train, Y_test = train_test_split(X, Y, test_size=0.2, random_state=0)

    model = MCWDFA(n_components=3, n_factors=6, random_state=0, verbose=True).fit(X_train, Y_train)

    for g, partition in enumerate(model.partition_):
        members = X_train[model.labels_ == g]
        largest = "; ".join(names[members["population"].nlargest(3).index])
        print(f"\nCluster {g}: {len(members)} communities, such as {largest}")
        print(f"  median population {members['population'].median():,.0f}")
        for q in range(model.n_factors):
            text = f"factor {q}: {', '.join(X.columns[partition == q])}"
            print(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    "))

    scores = r2_score(Y_test, model.predict(X_test), multioutput="raw_values")
    print(f"\nHeld-out R²: {scores.mean():.3f}")
    for response, score in zip(Y.columns, scores, strict=True):
        print(f"  {response:16}{score:6.3f}")


if __name__ == "__main__":
    main()
