# Scratch memory, and checked pointers into NumPy arrays. A memoryview costs about as much to
# acquire as a small kernel takes to run, so arrays are checked here and then used as pointers.

cimport numpy as cnp
from libc.stdlib cimport free
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

cnp.import_array()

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
        (<void**>block)[0] = self.newest
        self.newest = block
        return <char*>block + CACHE_LINE

    cdef double* doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.take(count * sizeof(double))

    cdef double* zeros(self, Py_ssize_t count) except NULL:
        return <double*>memset(self.doubles(count), 0, count * sizeof(double))

    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL:
        return <Py_ssize_t*>self.take(count * sizeof(Py_ssize_t))


cdef object aligned_array(cnp.npy_intp size):
    """Return an uninitialised array that starts on a cache line."""
    cdef cnp.npy_intp padded = size + CACHE_LINE // sizeof(double)
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_DOUBLE, 0)
    cdef Py_ssize_t skip = -<size_t>cnp.PyArray_DATA(array) % CACHE_LINE // sizeof(double)
    return array[skip:skip + size]


cdef void* data_of(cnp.ndarray array, int dtype, Py_ssize_t size) except NULL:
    if (
        array is None
        or not cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)
        or not cnp.PyArray_ISCARRAY_RO(array)
        or cnp.PyArray_SIZE(array) != size
    ):
        raise ValueError(f"A kernel expected a C-contiguous array of {size} values.")
    return cnp.PyArray_DATA(array)


cdef double* doubles_of(object array, Py_ssize_t size) except NULL:
    return <double*>data_of(array, cnp.NPY_DOUBLE, size)


cdef double* doubles_or_null(object array, Py_ssize_t size) except? NULL:
    return NULL if array is None else doubles_of(array, size)


cdef Py_ssize_t* indices_of(object array, Py_ssize_t size) except NULL:
    return <Py_ssize_t*>data_of(array, cnp.NPY_INTP, size)


cdef Py_ssize_t extent(cnp.ndarray array, int axis) except -1:
    if array is None or axis >= cnp.PyArray_NDIM(array):
        raise ValueError(f"A kernel expected an array with at least {axis + 1} dimensions.")
    return cnp.PyArray_DIM(array, axis)


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple
