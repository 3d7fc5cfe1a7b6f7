# What each part of a model supplies to the mixture:  −2 log p_g = log|2π C_g| + r' C_g⁻¹ r.
#
# Uses: basics/memory


cdef class Density:
    """G Gaussian densities over some of a table's columns. A subclass supplies the distances."""

    cdef Arena arena
    cdef Py_ssize_t n_components
    cdef Py_ssize_t n_columns  # the leading columns that it reads
    cdef Py_ssize_t scratch_size
    cdef double* log_determinants  # (G,) log|2π C_g|

    cdef int allocate(self, Py_ssize_t n_components, Py_ssize_t n_columns) except -1:
        self.arena = Arena()
        self.n_components, self.n_columns = n_components, n_columns
        self.log_determinants = self.arena.zeros(n_components)
        return 0

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        """Add r' C_g⁻¹ r to deviances, (G, TILE)."""
