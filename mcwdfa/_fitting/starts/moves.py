"""The ways in which the search for the best optimum begins an attempt."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._data.source import ArraySource
from ..._model.model import Model, Parameters
from ..._support.records import Floats, Indices
from ..run import Run
from .memberships import deal, dissolution_costs, kmeans, match_components, merge_and_split, release
from .pool import Pool

# Attempts need only be told apart, so they are run more loosely than the final fit.
ATTEMPT_TOL = 0.2
_ATTEMPT_NEGLIGIBLE = 1e-3
_WARM_UP_LEGS = 3


class Moves:
    """Each public method returns a run that is ready to climb."""

    def __init__(self, model: Model, source: ArraySource, pool: Pool) -> None:
        self.model, self.source, self.pool = model, source, pool
        self._weights = source.rows.frequencies

    def deal(self, rng: np.random.Generator) -> Run:
        """Start afresh from random memberships."""
        G = self.model.n_components
        return self._warm_up(deal(self.source.n_rows, G, rng), rng)

    def cluster(self, rng: np.random.Generator) -> Run:
        """Start afresh from k-means."""
        G = self.model.n_components
        return self._warm_up(kmeans(self._points, self._weights, G, rng), rng)

    def release(self, rng: np.random.Generator) -> Run:
        """Judge afresh the rows whose component is least certain in the best optimum."""
        best = self.pool.members[0]
        responsibilities, _ = best.rows
        security = -np.partition(responsibilities, -2, axis=1)[:, -2]
        share = 0.03 * 10 ** rng.random()
        return self._begin(
            release(responsibilities, security, share, rng),
            best.parameters,
        )

    def shake(self, rng: np.random.Generator) -> Run:
        """Refit an optimum without its outliers, or without many rows at random."""
        parent = self.pool.draw(rng)
        responsibilities, log_densities = parent.rows
        if rng.random() < 0.5:
            security, share = log_densities, 0.02 * 10 ** rng.random()
        else:
            security, share = rng.random(len(log_densities)), 0.3 * 5 ** rng.random()
        run = self._begin(
            release(responsibilities, security, share, rng),
            parent.parameters,
        )
        if rng.random() < 0.5:
            run.jump(2, ATTEMPT_TOL, rng)
        return run

    def split(self, rng: np.random.Generator) -> Run:
        """Merge away a component that is little missed, and split a large or a diffuse one."""
        parent = self.pool.members[0] if rng.random() < 0.7 else self.pool.draw(rng)
        responsibilities, log_densities = parent.rows
        G = self.model.n_components
        costs = dissolution_costs(responsibilities, self._weights)
        dissolved = costs.argsort()[(rng.geometric(0.6) - 1) % G]
        sizes = self._weights @ responsibilities + 1e-300
        by_size = rng.random() < 0.5
        peaks = (self._weights * log_densities) @ responsibilities / sizes - np.log(sizes)
        others = [g for g in (-sizes if by_size else peaks).argsort() if g != dissolved]
        divided = responsibilities[:, others[(rng.geometric(0.4) - 1) % (G - 1)]]
        if by_size and rng.random() < 0.6:
            halves = deal(len(divided), 2, rng)
        else:
            halves = kmeans(self._points, self._weights * divided, 2, rng)
        return self._warm_up(merge_and_split(responsibilities, dissolved, divided * halves), rng)

    def cross(self, rng: np.random.Generator) -> Run:
        """Keep the rows on which two optima agree, and take each covariance from one of them."""
        first = self.pool.draw(rng)
        second = self.pool.draw(rng, besides=first)
        order = first.match(second)
        guess, part = first.parameters, self.model.predictors
        if not part.shares_parameters:
            record, exchanged = guess.of(part).copy(), np.flatnonzero(rng.random(len(order)) < 0.5)
            record.put(exchanged, second.parameters.of(part).take(order))
            guess = guess.replacing(part, record)
        return self._begin(first.rows[0] * second.rows[0].take(order, axis=1), guess)

    @cached_property
    def _damped(self) -> Model:
        n_rows, G = self.source.total_weight, self.model.n_components
        return self.model.changed(lambda part: part.damped(n_rows, G))

    @cached_property
    def _points(self) -> Floats:
        return self.source.columns.standardise(self.source.rows)

    def _begin(self, memberships: Floats | Indices, guess: Parameters | None = None) -> Run:
        if memberships.ndim == 2 and (self._weights @ memberships).sum() < 1e-3:
            memberships = np.ones_like(memberships)  # every one of a very few rows was left out
        run = Run(self.model, self.source, _ATTEMPT_NEGLIGIBLE)
        run.start_from_memberships(memberships, guess)
        return run

    def _warm_up(self, memberships: Floats | Indices, rng: np.random.Generator) -> Run:
        """Take the first steps with the slopes halved, or they would fit the start's own noise."""
        run = self._begin(memberships)
        run.change_model(self._damped)
        for _ in range(_WARM_UP_LEGS):
            if run.climb(2, ATTEMPT_TOL):
                break
            run.reseed(ATTEMPT_TOL)
        run.change_model(self.model)
        if self._known is not None:
            self._align_with_labels(run, *self._known)
        return run

    @cached_property
    def _known(self) -> tuple[ArraySource, Floats] | None:
        """The labelled rows without their labels, and each one's weight in its known component."""
        labels = self.source.rows.labels
        if labels is None or labels.max() < 0:
            return None
        known = np.flatnonzero(labels >= 0)
        votes = np.eye(self.model.n_components)[labels[known]] * self._weights[known, None]
        return self.source.over(replace(self.source.rows.take(known), labels=None)), votes

    def _align_with_labels(self, run: Run, known: ArraySource, votes: Floats) -> None:
        """Renumber the components, which a few labelled rows could never pull into place."""
        responsibilities = known.responsibilities(self.model.mixture(run.parameters))
        order = match_components(votes.T @ np.log(responsibilities + 1e-300))
        run.start_from_parameters(run.parameters.take(order))
