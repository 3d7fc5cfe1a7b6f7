# Scratch memory that starts on cache lines and is freed all at once.
#
# Uses: nothing

from libc.stdlib cimport free
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

cdef enum:
    CACHE_LINE = 64


cdef class Arena:
    """Hands out aligned memory, and frees all of it when it is collected."""

    cdef void* newest

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            free(block)

    cdef void* take(self, size_t n_bytes) except NULL:
        cdef void* block
        if posix_memalign(&block, CACHE_LINE, CACHE_LINE + n_bytes):
            raise MemoryError(f"Could not allocate {n_bytes:,} bytes of working memory.")
        (<void**>block)[0] = self.newest  # the first line links each block to the one before
        self.newest = block
        return <char*>block + CACHE_LINE

    cdef double* doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.take(count * sizeof(double))

    cdef double* zeros(self, Py_ssize_t count) except NULL:
        return <double*>memset(self.doubles(count), 0, count * sizeof(double))

    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL:
        return <Py_ssize_t*>self.take(count * sizeof(Py_ssize_t))


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple
