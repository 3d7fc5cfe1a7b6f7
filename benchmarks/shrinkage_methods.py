"""Ways to shrink the slopes, compared on the same clusters of the public data sets."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import real_data
import tables
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from mcwdfa import MCWDFA

PENALTIES = np.logspace(-8, 6, 57)[:, None]
# What chooses the penalty, and what the slopes shrink toward.
METHODS = list(product(("marginal likelihood", "GCV"), ("0", "pooled slopes", "shared slopes")))


class RidgePath:
    """One weighted ridge regression at every penalty, with each penalty's scores."""

    def __init__(self, X, Y, weights):
        n, self.x_mean, self.y_mean = weights.sum(), *(np.average(a, 0, weights) for a in (X, Y))
        X, Y = ((a - np.average(a, 0, weights)) * np.sqrt(weights)[:, None] for a in (X, Y))
        scatters, self.directions = np.linalg.eigh(X.T @ X)
        scatters, self.projections = scatters.clip(0), self.directions.T @ X.T @ Y
        self.inverses = w = 1 / (scatters + PENALTIES)

        def log_residuals(explained):
            return np.log(((Y**2).sum(0) - explained @ self.projections**2).clip(1e-300)).mean(1)

        self.scores = {
            "marginal likelihood": (n - 1) * log_residuals(w) - np.log(PENALTIES * w).sum(1),
            "GCV": log_residuals(w * (2 - scatters * w))
            - 2 * np.log((n - 1 - w @ scatters).clip(1e-9)),
        }

    def slopes(self, k):
        return self.directions @ (self.projections * self.inverses[k, :, None])


def held_out_scores(X, Y, G, Q):
    predictions = np.zeros((len(METHODS), *Y.shape))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        units = StandardScaler().fit(Y[train])
        Z, R = StandardScaler().fit(X[train]).transform(X), units.transform(Y[train])
        model = MCWDFA(G, Q, n_init=8, random_state=0).fit(Z[train], R)
        memberships, gates = model.responsibilities(Z[train], R), model.responsibilities(Z[test])
        data = np.hstack([Z[train], R])
        means = memberships.T @ data / memberships.sum(axis=0)[:, None]
        within = np.hsplit((data - means[:, None]).reshape(-1, data.shape[1]), [Z.shape[1]])
        targets = {
            "pooled slopes": RidgePath(Z[train], R, np.ones(len(train))),
            "shared slopes": RidgePath(*within, memberships.T.ravel()),
        }
        for out, (score, toward) in zip(predictions, METHODS, strict=True):
            target = np.zeros((Z.shape[1], R.shape[1]))
            if toward in targets and G > 1:
                target = targets[toward].slopes(targets[toward].scores[score].argmin())
            for z, gate in zip(memberships.T, gates.T, strict=True):
                path = RidgePath(Z[train], R - Z[train] @ target, z)
                slopes = path.slopes(path.scores[score].argmin())
                line = Z[test] @ target + path.y_mean + (Z[test] - path.x_mean) @ slopes
                out[test] += gate[:, None] * units.inverse_transform(line)
    ridge = real_data.held_out_r2(real_data.regressors(1, 1)["RidgeCV"], X, Y)
    return [r2_score(Y, each) - ridge for each in predictions]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as for real_data.py")
    data = real_data.read(parser.parse_args().folder)
    cases = [(*data[name], G, 2 if name == "ais" else 4) for name in data for G in (1, 2, 3)]
    gains = np.transpose(tables.run(held_out_scores, cases))
    tables.print_header("Penalty by", "Toward", "Mean", "Worst")
    for (score, toward), gain in zip(METHODS, gains, strict=True):
        tables.print_row(score, toward, f"{gain.mean():+.3f}", f"{gain.min():+.3f}")
