"""Every model code: its constraints, its ascent, its parameter count and its maximum."""

from itertools import product

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from mcwdfa import CWFA, CWM, MCWDFA
from mcwdfa.datasets import make_mcwdfa


def codes(length):
    return ["".join(letters) for letters in product("UC", repeat=length)]


MODELS = [
    *(MCWDFA(model=code, correlated=c) for c in (False, True) for code in codes(5)),
    *(CWFA(model=code) for code in codes(4)),
]
every_model = pytest.mark.parametrize(
    "prototype", MODELS, ids=lambda m: m.model + "+" * getattr(m, "correlated", False)
)


def variant(prototype, **parameters):
    return type(prototype)(**(prototype.get_params() | {"alpha": 0} | parameters))


def constraints(model):
    names = "Σ V W Ψ iso" if isinstance(model, MCWDFA) else "Σ W Ψ iso"
    shared = {name: letter == "C" for name, letter in zip(names.split(), model.model, strict=True)}
    return shared | {"Φ": shared.get("V", False) and shared["W"]}


def uneven_data(p=8, Q=2, seed=0, n=400):
    """Data from the freest model, in columns of different units."""
    X, Y, truth = make_mcwdfa(n, p, 2, 2, Q, factor_correlation=0.3, random_state=seed)
    return X * np.linspace(0.7, 1.5, p), Y, truth.labels_


class FreeParameters:
    """A fitted model as a function of a vector of its free continuous parameters."""

    def __init__(self, model):
        self.model, self.shared = model, constraints(model)
        self.disjoint = isinstance(model, MCWDFA)
        sds = np.sqrt(model.uniquenesses_)
        parts = {
            "π": np.log(model.weights_),
            "μ": model.means_,
            "b": model.intercept_,
            "B": model.coef_,
            "Σ": np.linalg.cholesky(model.noise_covariances_),
            "W": model.loadings_.sum(axis=2) if self.disjoint else model.loadings_,
            "Ψ": sds[:, :1] if self.shared["iso"] else sds,
        }
        if getattr(model, "correlated", False):
            values, vectors = np.linalg.eigh(model.factor_correlations_)
            parts["Φ"] = vectors * np.sqrt(np.abs(values))[:, None]
        self.parts = {k: v[:1] if self.shared.get(k) else v for k, v in parts.items()}
        self.start = np.concatenate([part.ravel() for part in self.parts.values()])

    def gaussians(self, vector):
        """The mixing proportions, and each component's joint mean and covariance of (x, y)."""
        pieces = np.split(vector, np.cumsum([part.size for part in self.parts.values()]))
        v = {k: x.reshape(self.parts[k].shape) for k, x in zip(self.parts, pieces, strict=False)}
        G, p, Q = self.model.loadings_.shape
        loadings = (
            v["W"][:, :, None] * np.eye(Q)[self.model.partition_] if self.disjoint else v["W"]
        )
        if "Φ" in v:
            loadings = loadings @ (v["Φ"] / np.linalg.norm(v["Φ"], axis=2, keepdims=True))
        C = loadings @ loadings.mT + np.broadcast_to(v["Ψ"] ** 2, (G, p))[:, None] * np.eye(p)
        B = v["B"]
        joint = np.block([[C, C @ B.mT], [B @ C, B @ C @ B.mT + v["Σ"] @ v["Σ"].mT]])
        means = np.hstack([v["μ"], v["b"] + np.matvec(B, v["μ"])])
        return np.exp(v["π"] - logsumexp(v["π"])), means, joint

    def flat(self, vector):
        return np.concatenate([values.ravel() for values in self.gaussians(vector)])

    def jacobian(self, vector):
        steps = 1e-6 * np.eye(len(vector))
        return np.array([self.flat(vector + h) - self.flat(vector - h) for h in steps]) / 2e-6

    def deviance_and_gradient(self, vector, points):
        weights, means, joint = self.gaussians(vector)
        inverses, offsets = np.linalg.inv(joint), points - means[:, None]
        whitened = offsets @ inverses
        logs = np.log(weights)[:, None] - 0.5 * (
            np.linalg.slogdet(2 * np.pi * joint)[1][:, None] + np.vecdot(whitened, offsets)
        )
        total = logsumexp(logs, axis=0)
        z = np.exp(logs - total)
        by_covariance = (whitened.mT * z[:, None]) @ whitened - z.sum(1)[:, None, None] * inverses
        slopes = z.sum(1) / weights, np.vecmat(z, whitened), by_covariance / 2
        return -total.sum(), -self.jacobian(vector) @ np.concatenate([s.ravel() for s in slopes])


@every_model
def test_constraints_hold_and_an_optimiser_cannot_improve_the_fit(prototype):
    X, Y, _ = uneven_data()
    model = variant(prototype, n_components=2, n_factors=2, random_state=0).fit(X, Y)
    shared, disjoint = constraints(model), isinstance(model, MCWDFA)
    values = {
        "Σ": model.noise_covariances_,
        "W": model.loadings_.sum(axis=2) if disjoint else model.loadings_,
        "Ψ": model.uniquenesses_,
    }
    if disjoint:
        values |= {"V": model.partition_, "Φ": model.factor_correlations_}
    for name, (first, second) in values.items():
        if shared[name]:
            assert_array_equal(first, second, err_msg=name)
        elif name in "ΣWΨ":
            assert not np.allclose(first, second), name
    if shared["iso"]:
        assert_allclose(model.uniquenesses_ / model.uniquenesses_[:, :1], 1, rtol=1e-13)

    assert_allclose(model.log_likelihood_, reference.log_likelihood(model, X, Y), rtol=1e-11)
    free, points = FreeParameters(model), np.hstack([X, Y])
    assert_allclose(-free.deviance_and_gradient(free.start, points)[0], model.log_likelihood_)
    best = minimize(
        free.deviance_and_gradient,
        free.start,
        (points,),
        "L-BFGS-B",
        jac=True,
        options={"maxiter": 15, "ftol": 0},
    )
    assert -best.fun - model.log_likelihood_ < 2e-3


@pytest.mark.filterwarnings("ignore::mcwdfa.CollapseWarning")
@every_model
@pytest.mark.parametrize("alpha", [0, 20, "auto"])
def test_the_objective_never_falls(prototype, alpha):
    for seed, Q in enumerate((1, 3, 6)):
        X, Y, _ = uneven_data(seed=seed)
        model = variant(prototype, n_components=3, n_factors=Q, alpha=alpha, tol=0, max_iter=30)
        model.fit(X, Y, start=np.arange(400) % 3)
        reference.assert_never_falls(model.history_)
        assert_allclose(model.log_likelihood_, reference.log_likelihood(model, X, Y), rtol=1e-10)


@every_model
def test_the_parameter_count_is_the_rank_of_the_jacobian(prototype):
    rng = np.random.default_rng(0)
    for p, Q in [(7, 1), (7, 2), (6, 3), (5, 3), (6, 4), (5, 4), (4, 4), (2, 1)]:
        X, Y, labels = uneven_data(p, Q, seed=p, n=150)
        model = variant(prototype, n_components=2, n_factors=Q, tol=0, max_iter=3)
        free = FreeParameters(model.fit(X, Y[:, 0], start=labels))
        generic = rng.uniform(0.5, 1.5, len(free.start)) * rng.choice([-1, 1], len(free.start))
        assert model.n_parameters_ == np.linalg.matrix_rank(free.jacobian(generic), 1e-6), (p, Q)


@pytest.mark.parametrize("code", ["UUUUU", "UCUUU", "UUCUC", "CCCCU"])
@pytest.mark.parametrize("partition", [[2, 2, 0, 0, 1, 1, 1, 0], [-1, 2, -1, -1, 2, -1, 0, -1]])
def test_fixed_predictors_keep_their_factors(code, partition):
    X, Y, _ = uneven_data()
    model = MCWDFA(2, 3, model=code, partition=partition, random_state=0).fit(X, Y)
    fixed = np.flatnonzero(np.array(partition) >= 0)
    for found in model.partition_:
        assert_array_equal(found[fixed], np.take(partition, fixed))
        assert set(found) == {0, 1, 2}


def test_a_fixed_partition_has_no_price():
    X, Y, _ = uneven_data()
    model = MCWDFA(1, 2, partition=[0, 1] * 4, alpha=0).fit(X, Y)
    assert_allclose(model.bic(X, Y), -2 * model.log_likelihood_ + model.n_parameters_ * np.log(400))


@pytest.mark.parametrize("p", [5, 30])
def test_cwm_is_a_gaussian_mixture_of_x_and_y(p):
    X, Y, truth = make_mcwdfa(900, p, random_state=0)
    points = np.hstack([X, Y])
    groups = [points[truth.labels_ == g] for g in range(3)]
    peer = GaussianMixture(
        3,
        reg_covar=0,
        tol=1e-12,
        max_iter=1000,
        weights_init=np.bincount(truth.labels_) / 900,
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=[np.linalg.inv(np.cov(group.T, ddof=0)) for group in groups],
    ).fit(points)
    model = CWM(3, alpha=0, tol=1e-8).fit(X, Y, start=truth.labels_)
    assert_allclose(model.log_likelihood_, peer.score(points) * 900, atol=1e-5)
    assert_allclose(model.bic(X, Y), peer.bic(points), atol=1e-4)


@pytest.mark.parametrize("alpha", [5, "auto"])
def test_cwm_never_lowers_its_penalised_objective(planted, alpha):
    X, Y, _ = planted
    model = CWM(3, alpha=alpha, tol=0, max_iter=30).fit(X, Y, start=np.arange(600) % 3)
    reference.assert_never_falls(model.history_)
    assert_allclose(model.log_likelihood_, reference.log_likelihood(model, X, Y), rtol=1e-11)


def test_cwfa_loadings_have_a_fixed_rotation(planted):
    X, Y, _ = planted
    model = CWFA(3, 3, random_state=0).fit(X, Y)
    gram = model.loadings_[0].T / model.uniquenesses_[0] @ model.loadings_[0]
    assert_allclose(gram, np.diag(np.sort(gram.diagonal())[::-1]), atol=1e-9)
    first, *others = reference.standardised_loadings(model)
    assert_array_equal(first.max(axis=0), np.abs(first).max(axis=0))
    for loadings in others:
        assert_allclose(orthogonal_procrustes(loadings, first)[0], np.eye(3), atol=1e-9)
