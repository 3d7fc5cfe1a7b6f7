"""The ways in which the search for the best optimum begins an attempt."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._data.source import ArraySource
from ..._model.model import Model, Parameters
from ..._support.records import Floats, Indices
from ..run import Run
from . import knobs
from .memberships import (
    TINY,
    deal,
    dissolution_costs,
    kmeans,
    match_components,
    merge_and_split,
    release,
)
from .pool import Candidate, Pool

_EVEN_CHANCE = 0.5
_NO_WEIGHT = 1e-3  # in rows: too little to estimate anything from


class Moves:
    """Each public method returns a run that is ready to climb."""

    def __init__(self, model: Model, source: ArraySource, pool: Pool) -> None:
        self.model, self.source, self.pool = model, source, pool
        self._weights = source.rows.frequencies

    def deal(self, rng: np.random.Generator) -> Run:
        """Start afresh from random memberships."""
        G = self.model.n_components
        return self._warm_up(deal(self.source.n_rows, G, rng))

    def cluster(self, rng: np.random.Generator) -> Run:
        """Start afresh from k-means."""
        G = self.model.n_components
        return self._warm_up(kmeans(self._points, self._weights, G, rng))

    def release(self, rng: np.random.Generator) -> Run:
        """Judge afresh the rows whose component is least certain in the best optimum."""
        best = self.pool.best
        runner_up = np.partition(best.rows.responsibilities, -2, axis=1)[:, -2]
        return self._leave_out(best, -runner_up, knobs.UNCERTAIN_SHARES, rng)

    def shake(self, rng: np.random.Generator) -> Run:
        """Refit an optimum without its outliers, or without many rows at random."""
        parent = self.pool.draw(rng)
        if _toss(rng):
            run = self._leave_out(parent, parent.rows.log_densities, knobs.OUTLIER_SHARES, rng)
        else:
            run = self._leave_out(parent, rng.random(self.source.n_rows), knobs.RANDOM_SHARES, rng)
        if _toss(rng):
            run.jump(knobs.SHAKE_JUMP_ROUNDS, knobs.ATTEMPT_TOL, rng)
        return run

    def split(self, rng: np.random.Generator) -> Run:
        """Merge away a component that is little missed, and split a large or a diffuse one."""
        parent = self.pool.best if _toss(rng, knobs.SPLIT_BEST_CHANCE) else self.pool.draw(rng)
        responsibilities = parent.rows.responsibilities
        least_missed = dissolution_costs(responsibilities, self._weights).argsort()
        dissolved = _pick_early(least_missed, rng)
        order = self._largest_first(parent) if _toss(rng) else self._most_diffuse_first(parent)
        divided = _pick_early(order[order != dissolved], rng)
        shares = responsibilities[:, divided]
        halves = kmeans(self._points, self._weights * shares, 2, rng)
        taken = np.where(halves == 1, shares, 0.0)
        return self._warm_up(merge_and_split(responsibilities, dissolved, taken))

    def cross(self, rng: np.random.Generator) -> Run:
        """Keep the rows on which two optima agree, and take each covariance from one of them."""
        first = self.pool.draw(rng)
        second = self.pool.draw(rng, besides=first)
        order = first.match(second)
        guess, part = first.parameters, self.model.predictors
        if not part.shares_parameters:
            record, exchanged = guess.of(part).copy(), np.flatnonzero([_toss(rng) for _ in order])
            record.put(exchanged, second.parameters.of(part).take(order))
            guess = guess.replacing(part, record)
        agreed = first.rows.responsibilities * second.rows.responsibilities.take(order, axis=1)
        return self._begin(agreed, guess)

    def _leave_out(
        self,
        parent: Candidate,
        security: Floats,
        shares: tuple[float, float],
        rng: np.random.Generator,
    ) -> Run:
        """Begin from the parent without a share of its rows, mostly the least secure."""
        least, most = shares
        share = least * (most / least) ** rng.random()
        memberships = release(parent.rows.responsibilities, security, share, rng)
        return self._begin(memberships, parent.parameters)

    def _largest_first(self, parent: Candidate) -> Indices:
        return (-self._weights @ parent.rows.responsibilities).argsort()

    def _most_diffuse_first(self, parent: Candidate) -> Indices:
        responsibilities, log_densities = parent.rows
        sizes = self._weights @ responsibilities + TINY
        peaks = (self._weights * log_densities) @ responsibilities / sizes - np.log(sizes)
        return peaks.argsort()

    @cached_property
    def _damped(self) -> Model:
        n_rows, G = self.source.total_weight, self.model.n_components
        return self.model.changed(lambda part: part.damped(n_rows, G))

    @cached_property
    def _points(self) -> Floats:
        return self.source.columns.standardise(self.source.rows)

    def _begin(self, memberships: Floats | Indices, guess: Parameters | None = None) -> Run:
        if memberships.ndim == 2 and (self._weights @ memberships).sum() < _NO_WEIGHT:
            memberships = np.ones_like(memberships)  # every one of a very few rows was left out
        run = Run(self.model, self.source, knobs.ATTEMPT_NEGLIGIBLE)
        run.start_from_memberships(memberships, guess)
        return run

    def _warm_up(self, memberships: Floats | Indices) -> Run:
        """Take the first steps with the slopes halved, or they would fit the start's own noise."""
        run = self._begin(memberships)
        run.change_model(self._damped)
        for _ in range(knobs.WARM_UP_LEGS):
            if run.climb(knobs.WARM_UP_LEG, knobs.ATTEMPT_TOL):
                break
            run.reseed(knobs.ATTEMPT_TOL)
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
        order = match_components(votes.T @ np.log(responsibilities + TINY))
        run.start_from_parameters(run.parameters.take(order))


def _toss(rng: np.random.Generator, chance: float = _EVEN_CHANCE) -> bool:
    return rng.random() < chance


def _pick_early(order: Indices, rng: np.random.Generator) -> int:
    """Go round the components in order, tossing a coin at each for whether to stop."""
    n_passed = rng.geometric(_EVEN_CHANCE) - 1
    return int(order[n_passed % len(order)])
