# The weighted moments of each component, kept current pass after pass. With δ the change in a
# row's responsibility since it was last counted, and r = (z − mean, 1), a pass adds up
#
#     Σ w δ r r'
#
# whose last line holds the changes in the component's sum and weight. Rows whose δ is negligible
# are skipped: they stay counted as they were, so the error never exceeds that bound. A negligible
# responsibility counts as zero, since a trace of a distant row would inflate the variances.
#
# Uses: basics/memory, basics/arrays, basics/vectors, passes/table, passes/mixture, passes/scatter

cimport cython
from libc.string cimport memcpy, memset


cdef inline unsigned changed_rows(
    const double* shares, const double* counted, double negligible
) noexcept nogil:
    """One bit for each row of a tile whose share has changed notably, or has gone to zero."""
    cdef vec share, change, bound, flags = splat(0.0)
    cdef int v
    for v in range(VECTORS):
        share, bound = load(shares + v * LANES), splat(negligible)
        change, bound = share - load(counted + v * LANES), if_less(share, bound, share, bound)
        flags += if_less(
            bound, vector_abs(change),
            power_of_two(lane_numbers() + (ROUNDING_SHIFT + v * LANES)), splat(0.0),
        )
    return <unsigned>sum_lanes(flags)


@cython.final
cdef class Tally:
    """One chunk's share of the moments of G components.

    With `remember` it keeps the responsibilities that it has counted, and each pass yields only
    the change. Without, each pass yields the whole. Either way the result is left in `sums`,
    (G, width + 1, width), for `absorb`: each component's scatter, and then a line of totals.
    """

    cdef readonly object sums
    cdef Arena arena
    cdef Table table
    cdef Py_ssize_t start, stop, n_components, n_counted
    cdef double* counted  # (tiles, G, TILE), or one tile of zeros
    cdef bint remember
    cdef Tile* tile
    cdef Batch* batches
    cdef double* strip

    def __cinit__(
        self, Table table not None, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t G, bint remember
    ):
        cdef Py_ssize_t g, width = table.width
        self.sums = aligned_array(G * (width + 1) * width).reshape(G, width + 1, width)
        cdef double* scatters = doubles_of(self.sums, G * (width + 1) * width)
        self.arena = Arena()
        self.table, self.start, self.stop = table, start, stop
        self.n_components, self.remember = G, remember
        self.tile = table.new_tile(self.arena, start, stop)
        self.n_counted = G * (round_up(stop - start, TILE) if remember else TILE)
        self.counted = self.arena.zeros(self.n_counted)
        self.strip = self.arena.doubles(BATCH * TILE)
        self.batches = <Batch*>self.arena.take(G * sizeof(Batch))
        for g in range(G):
            self.batches[g].rows = self.arena.doubles(BATCH * width)
            self.batches[g].anchor = self.arena.zeros(width)
            self.batches[g].scatter = scatters + g * (width + 1) * width

    def forget(self):
        """Count every row afresh in the next pass."""
        memset(self.counted, 0, self.n_counted * sizeof(double))

    def count_posterior(self, Mixture mixture not None, Mixture earlier, means, double negligible):
        """Count the responsibilities under a mixture, and return its log-likelihood.

        A tally that does not remember takes those under `earlier`, unless None, as counted.
        """
        if not self.n_components == mixture.n_components == (earlier or mixture).n_components:
            raise ValueError("The mixture and the tally differ in their number of components.")
        cdef Arena arena = Arena()
        cdef Posterior posterior = mixture.new_posterior(arena, self.table), replayed = posterior
        if earlier is not None:
            replayed = earlier.new_posterior(arena, self.table)
        cdef const double* anchors = doubles_of(means, self.n_components * self.table.n_columns)
        cdef Tile* tile = self.tile
        cdef double subtotal, log_likelihood = 0
        cdef Py_ssize_t r
        with nogil:
            self.begin(anchors)
            while self.table.advance(tile, self.stop, need_rows=True, need_columns=True):
                mixture.evaluate(tile, self.table.labels, &posterior)
                subtotal = 0
                for r in range(tile.count):
                    if tile.weights[r] > 0:
                        subtotal += tile.weights[r] * posterior.log_densities[r]
                log_likelihood += subtotal
                zero_negligible(posterior.responsibilities, self.n_components, negligible)
                if earlier is None:
                    self.gather(posterior.responsibilities, self.counted_for_tile(), negligible)
                else:
                    earlier.evaluate(tile, self.table.labels, &replayed)
                    zero_negligible(replayed.responsibilities, self.n_components, negligible)
                    self.gather(posterior.responsibilities, replayed.responsibilities, negligible)
            self.finish()
        return log_likelihood

    def count_memberships(self, memberships, means):
        """Count the table's given memberships: components (n,), or probabilities (n, G).

        None stands for the first component. Returns 0, for they have no likelihood.
        """
        cdef Py_ssize_t g, r, row, G = self.n_components, n = self.table.n_rows
        cdef bint given = memberships is not None, hard = given and memberships.ndim == 1
        cdef const Py_ssize_t* components = indices_of(memberships, n) if hard else NULL
        cdef const double* probabilities = NULL if hard else doubles_or_null(memberships, n * G)
        cdef const Py_ssize_t* labels = self.table.labels if G > 1 else NULL
        cdef const double* anchors = doubles_of(means, G * self.table.n_columns)
        cdef Arena arena = Arena()
        cdef double* shares = arena.doubles(G * TILE)
        with nogil:
            self.begin(anchors)
            while self.table.advance(self.tile, self.stop, need_rows=True, need_columns=False):
                for g in range(G):
                    for r in range(self.tile.count):
                        row = self.tile.first + r
                        if labels != NULL and labels[row] >= 0:
                            shares[g * TILE + r] = 1 if labels[row] == g else 0
                        elif not given:
                            shares[g * TILE + r] = 1 if g == 0 else 0
                        elif hard:
                            shares[g * TILE + r] = 1 if components[row] == g else 0
                        else:
                            shares[g * TILE + r] = probabilities[row * G + g]
                self.gather(shares, self.counted_for_tile(), negligible=0)
            self.finish()
        return 0.0

    cdef void begin(self, const double* anchors) noexcept nogil:
        cdef Py_ssize_t g, i, length, d = self.table.n_columns, width = self.table.width
        self.tile.first, self.tile.count = self.start, 0
        for g in range(self.n_components):
            self.batches[g].count = 0
            memcpy(self.batches[g].anchor, anchors + g * d, d * sizeof(double))
            for i in range(width):
                length = round_up(i + 1, MOST_LANES)  # the lower triangle, in whole vectors
                memset(self.batches[g].scatter + i * width, 0, length * sizeof(double))
            memset(self.batches[g].scatter + width * width, 0, width * sizeof(double))

    cdef double* counted_for_tile(self) noexcept nogil:
        if not self.remember:
            return self.counted
        return self.counted + (self.tile.first - self.start) * self.n_components

    cdef void gather(
        self, const double* responsibilities, double* already, double negligible
    ) noexcept nogil:
        cdef Py_ssize_t g, j, r, width = self.table.width
        cdef unsigned changed
        cdef const Tile* tile = self.tile
        cdef const double* current
        cdef const double* source
        cdef const double* anchor
        cdef double* counted
        cdef double* target
        cdef Batch* batch
        for g in range(self.n_components):
            batch, current = &self.batches[g], responsibilities + g * TILE
            anchor, counted = batch.anchor, already + g * TILE
            changed = changed_rows(current, counted, negligible) & ((1 << tile.count) - 1)
            while changed:
                r = lowest_bit(changed)
                changed &= changed - 1
                if tile.weights[r] == 0:
                    continue
                source, target = tile.rows + r * width, batch.rows + batch.count * width
                for j in range(width // LANES):
                    store(target + j * LANES, load(source + j * LANES) - load(anchor + j * LANES))
                batch.weights[batch.count] = (current[r] - counted[r]) * tile.weights[r]
                if self.remember:
                    counted[r] = current[r]
                batch.count += 1
                if batch.count == BATCH:
                    flush_batch(batch, self.table.n_columns + 1, width, self.strip)

    cdef void finish(self) noexcept nogil:
        cdef Py_ssize_t g, d = self.table.n_columns, width = self.table.width
        cdef Batch* batch
        for g in range(self.n_components):
            batch = &self.batches[g]
            if batch.count > 0:
                flush_batch(batch, d + 1, width, self.strip)
            # Each row counts just as it weighs in the scatter, whose corner sums those weights.
            batch.scatter[width * width + TOTAL_COUNT] = batch.scatter[d * width + d]
