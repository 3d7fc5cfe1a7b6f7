"""Clusters of rows and blocks of columns, with no response."""

from typing import Any

from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import DensityMixin

from .._data import validation as check
from .._data.columns import Columns
from .._model.model import Model
from .._model.predictors.disjoint import Disjoint
from .._support.records import Floats, Indices
from .density import DensityEstimator
from .docstrings import fill_in
from .factor_mixture import FactorMixture


@fill_in
class DisjointMixture(DensityEstimator, DensityMixin, FactorMixture):
    """A mixture of disjoint factor analyzers: biclustering, with no response.

    Finds G groups of rows. Within each, it partitions the p columns among Q factors. It is `MCWDFA`
    without the regressions, and is used like scikit-learn's ``GaussianMixture``.

    Parameters
    ----------
    {n_components}
    n_factors : int, default=1
        Q, from 1 to p. With Q = p the covariances are diagonal, as in latent profile analysis.
    model : str, default="UUUU"
        Four letters, ``C`` (constrained) or ``U``, for: partition V shared by the components,
        loadings W shared, uniquenesses Ψ shared, Ψ isotropic.
    {blocks}
    {fitting}

    Attributes
    ----------
    {block_attributes}
    {attributes}

    References
    ----------
    F. Martella, M. Alfò and M. Vichi (2008). Biclustering of gene expression data by an extension
    of mixtures of factor analyzers. The International Journal of Biostatistics, 4(1).

    Examples
    --------
    >>> from mcwdfa import DisjointMixture
    >>> from mcwdfa.datasets import make_mcwdfa
    >>> X, _, _ = make_mcwdfa(random_state=0)
    >>> model = DisjointMixture(n_components=3, n_factors=3, random_state=0).fit(X)
    >>> model.predict(X).shape, model.partition_.shape
    ((600,), (3, 15))
    """

    _CHOICES = Disjoint.CHOICES

    def __init__(
        self,
        n_components: int = 1,
        n_factors: int = 1,
        *,
        model: str = "UUUU",
        correlated: bool = False,
        partition: ArrayLike | None = None,
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_components,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            n_threads=n_threads,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_factors = n_factors
        self.model = model
        self.correlated = correlated
        self.partition = partition

    def fit_predict(self, X: ArrayLike, y: None = None, **arguments: Any) -> Indices:
        """Fit the model, and return each row's most probable component.

        Parameters
        ----------
        X, y, **arguments
            As in `fit`.

        Returns
        -------
        ndarray of shape (n,)
            `labels_`.
        """
        return self.fit(X, y, **arguments).labels_

    def predict(self, X: ArrayLike) -> Indices:
        """Return each row's most probable component.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Rows.

        Returns
        -------
        ndarray of shape (n,)
            Components, 0 to G − 1.
        """
        return self.predict_cluster(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probability of each component.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Rows. For a sparse matrix, use `responsibilities`, which is otherwise the same.

        Returns
        -------
        ndarray of shape (n, G)
            Each row sums to 1.
        """
        if issparse(X):  # scikit-learn's checks take whatever accepts that here for a classifier
            raise TypeError("predict_proba takes no sparse matrix. Call responsibilities(X).")
        return self.responsibilities(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Floats, Indices]:
        """Draw rows from the fitted model.

        Parameters
        ----------
        n_samples : int, default=1
            Number of rows.
        random_state : int, Generator or RandomState, optional
            Seed of the draw.

        Returns
        -------
        X : ndarray of shape (n_samples, p)
            Rows.
        labels : ndarray of shape (n_samples,)
            Each row's component.
        """
        sample = self._draw(n_samples, random_state)
        return sample.X, sample.components

    def _build_model(self, columns: Columns) -> Model:
        constraints = check.check_model_code(self.model, self._CHOICES)
        blocks = Disjoint.for_columns(
            columns, self.n_factors, self.partition, self.correlated, constraints
        )
        return Model(self.n_components, (blocks,))
