# The update of V, W, Ψ and Φ as Python sees it: sweeps, and jumps that single moves cannot make.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors, disjoint/placement,
#       disjoint/sums, disjoint/correlations, disjoint/sweep, disjoint/ward, disjoint/seed,
#       disjoint/jumps

cimport cython
from libc.math cimport INFINITY


@cython.final
cdef class BlockSolver:
    """Updates a Blocks record in place, for given moments and constraints.

    Tolerances and the gains returned are in units of log-likelihood.
    """

    cdef Arena arena
    cdef tuple owners
    cdef BlockGroup* groups
    cdef Py_ssize_t n_groups

    def __cinit__(self, structure, statistics, blocks):
        cdef Py_ssize_t g, G = extent(blocks.loadings, 0), p = extent(blocks.loadings, 1)
        cdef Py_ssize_t Q = structure.n_factors, d = row_length(statistics.means, p)
        if not 1 <= Q <= p:
            raise ValueError(f"{p} predictors cannot form {Q} blocks.")
        cdef const double* weights = doubles_of(statistics.counts, G)
        cdef const double* covariances = doubles_of(statistics.covariances, G * d * d)
        cdef Py_ssize_t* partition = partition_of(blocks.partition, G * p, 0, Q)
        cdef double* loadings = doubles_of(blocks.loadings, G * p)
        cdef double* uniquenesses = doubles_of(blocks.uniquenesses, G * p)
        cdef Py_ssize_t reach = Q if structure.correlated else 1
        cdef Py_ssize_t padded = round_up(Q, LANES) if reach > 1 else 0, size = link_size(Q, padded)
        cdef double* correlations = doubles_of(blocks.correlations, G * Q * reach)
        self.owners = (structure, statistics, blocks)
        self.arena = Arena()

        cdef BlockGroup group
        cdef double* sums
        cdef double* links
        group.shared = Sharing(
            structure.shared_partition and G > 1,
            structure.shared_loadings and G > 1,
            structure.shared_uniquenesses and G > 1,
            structure.isotropic,
        )
        group.count = (
            G if group.shared.partition or group.shared.loadings or group.shared.uniquenesses else 1
        )
        group.p, group.Q = p, Q
        group.floors, group.shape = doubles_of(structure.floors, p), doubles_of(structure.shape, p)
        group.fixed = partition_of(structure.fixed, p, UNPLACED, Q)
        group.best = <Placement*>self.arena.take(2 * G * sizeof(Placement))
        group.trial, group.work = group.best + G, self.arena.doubles(CORRELATION_WORK * Q * reach)
        group.members = <BlockSums*>self.arena.take(G * sizeof(BlockSums))
        for g in range(G):
            sums, links = self.arena.doubles(Q * (p + 1)), self.arena.doubles(4 * size + 3 * padded)
            group.members[g] = BlockSums(
                p=p, Q=Q, reach=reach, link_stride=padded, stride=d,
                covariance=covariances + g * d * d, weight=max(weights[g], EMPTY_WEIGHT),
                partition=partition + g * p, loadings=loadings + g * p,
                uniquenesses=uniquenesses + g * p, correlations=correlations + g * Q * reach,
                cross=sums, precision=sums + Q * p, sizes=self.arena.indices(Q),
                quadratic=links, posterior=links + size, scores=links + 2 * size,
                links=links + 3 * size, scratch=links + 3 * size + padded, owed=0, stale=0,
            )
        self.n_groups = G // group.count
        self.groups = <BlockGroup*>self.arena.take(self.n_groups * sizeof(BlockGroup))
        for g in range(self.n_groups):
            self.groups[g] = group
            self.groups[g].members += g

    def seed(self):
        """Replace the parameters with a first guess."""
        cdef Ward ward = new_ward(self.arena, self.groups.p)
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.n_groups):
                seed_group(&self.groups[k], &ward)

    def deviance(self):
        """Return Σ_g n_g (log|C_g| + tr C_g⁻¹ S_g)."""
        cdef Py_ssize_t k
        cdef double total = 0
        with nogil:
            for k in range(self.n_groups):
                total += rebuild(&self.groups[k])
        return total

    def refine(self, Py_ssize_t max_sweeps, double tolerance):
        """Sweep at least once, and until a sweep gains less than the tolerance."""
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.n_groups):
                ascend(&self.groups[k], max_sweeps - 1, 2 * tolerance, INFINITY)
                sweep(&self.groups[k], move=True, pinned=NO_PREDICTOR)

    def reseed(self, double tolerance):
        """Sweep from a fresh guess, and keep it if it is better."""
        cdef Ward ward = new_ward(self.arena, self.groups.p)
        cdef Walk walk = self.new_walk(tolerance)
        cdef Py_ssize_t k
        cdef double gain = 0
        with nogil:
            for k in range(self.n_groups):
                begin_walk(&self.groups[k], &walk)
                seed_group(&self.groups[k], &ward)
                judge_jump(&self.groups[k], &walk, allowance=0)
                gain += end_walk(&self.groups[k], &walk)
        return gain

    def jump(self, draws, double tolerance):
        """Try one merge and split for each row of draws, and keep the best.

        Draws are (k, 4) uniform numbers. They choose the component, the block, its founder, and
        how much worse a result may be and still be jumped from.
        """
        cdef Py_ssize_t k, trial, n_trials = extent(draws, 0)
        cdef const Draw* jumps = <Draw*>doubles_of(draws, 4 * n_trials)
        cdef Walk walk = self.new_walk(tolerance)
        cdef BlockGroup* group
        cdef double gain = 0
        with nogil:
            for k in range(self.n_groups):
                group = &self.groups[k]
                begin_walk(group, &walk)
                for trial in range(n_trials):
                    try_jump(group, &walk, &jumps[trial])
                gain += end_walk(group, &walk)
        return gain

    cdef Walk new_walk(self, double tolerance) except *:
        return Walk(
            best=self.new_copy(), current=self.new_copy(), first=0, least=0, value=0,
            tolerance=2 * tolerance,
        )

    cdef BlockSums* new_copy(self) except NULL:
        cdef Py_ssize_t g, p = self.groups.p
        cdef BlockSums* copy = <BlockSums*>self.arena.take(self.groups.count * sizeof(BlockSums))
        for g in range(self.groups.count):
            copy[g] = self.groups.members[g]
            copy[g].partition = self.arena.indices(p)
            copy[g].correlations = self.arena.doubles(copy[g].Q * copy[g].reach)
            copy[g].loadings, copy[g].uniquenesses = self.arena.doubles(p), self.arena.doubles(p)
        return copy
