"""Find kinds of US community, and predict eight crime rates in each.

FILE is M. Redmond's Communities and Crime Unnormalized table (UCI Machine Learning Repository,
doi:10.24432/C5PC8X), as a CSV file with a header row. Needs pandas, and for the figures
matplotlib.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import mcwdfa
from mcwdfa import MCWDFA, ModelSearch


def read_crime(path):
    """Return the communities' names, their predictors and their log crime rates."""
    table = pd.read_csv(path, na_values="?")
    # The police survey's columns are empty for most communities.
    X = table.loc[:, "population":"PolicBudgPerPop"].dropna(axis=1, thresh=len(table) // 2)
    Y = np.log1p(table.loc[:, "murdPerPop":"arsonsPerPop":2])
    complete = X.join(Y).dropna().index
    return (table.iloc[:, 0] + ", " + table["state"])[complete], X.loc[complete], Y.loc[complete]


def save_figures(search, X, Y, folder):
    plot = mcwdfa.plot
    folder.mkdir(parents=True, exist_ok=True)
    figures = {
        "criterion": plot.criterion(search).figure,
        "clusters": plot.clusters(search, X, Y).figure,
        "correlations": plot.correlations(search),
        "loadings": plot.loadings(search),
        "regrouping": plot.regrouping(search).figure,
        "effects": plot.factor_effects(search),
        "predictions": plot.predictions(search, X, Y),
        "convergence": plot.convergence(search).figure,
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")
    print(f"\nFigures are in {folder}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--figures", type=Path, default="crime-figures", help="folder to write")
    arguments = parser.parse_args()
    names, X, Y = read_crime(arguments.file)
    print(f"{len(X)} communities, {X.shape[1]} predictors, {Y.shape[1]} responses")
    X_train, X_test, Y_train, Y_test = train_test_split(X, Y, test_size=0.2, random_state=0)

    search = ModelSearch(
        MCWDFA(random_state=0),
        n_components=(1, 2, 3, 4),
        n_factors=(4, 6, 8),
        models=["UUUUU", "CUUUU", "UCUUU", "CCUUU"],
        verbose=True,
    ).fit(X_train, Y_train)
    print(f"\n{search.summary()}\n")

    for g in range(search.best_params_["n_components"]):
        members = X_train[search.labels_ == g]
        largest = "; ".join(names[members["population"].nlargest(3).index])
        print(f"Cluster {g}: {len(members)} communities, such as {largest}")

    scores = r2_score(Y_test, search.predict(X_test), multioutput="raw_values")
    print(f"\nHeld-out R²: {scores.mean():.3f}")
    for response, score in zip(Y.columns, scores, strict=True):
        print(f"  {response:16}{score:6.3f}")
    try:
        save_figures(search, X_test, Y_test, arguments.figures)
    except ImportError as error:
        print(f"\nNo figures: {error}")


if __name__ == "__main__":
    main()
