# Checked pointers into NumPy arrays. A memoryview costs about as much to acquire as a small kernel
# takes to run, so arrays are checked here and then used as pointers.
#
# Uses: basics/memory

cimport numpy as cnp

cnp.import_array()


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


cdef Py_ssize_t row_length(object means, Py_ssize_t p) except -1:
    """The d of means, (G, d). Never less than p, so that too few columns fail a check of size."""
    return max(p, extent(means, 1))


cdef Py_ssize_t* bounded_indices_of(
    object array, Py_ssize_t size, Py_ssize_t lowest, Py_ssize_t stop, str complaint
) except NULL:
    cdef Py_ssize_t* indices = indices_of(array, size)
    cdef Py_ssize_t j
    for j in range(size):
        if not lowest <= indices[j] < stop:
            raise ValueError(complaint.format(stop, indices[j]))
    return indices


cdef Py_ssize_t* partition_of(
    object array, Py_ssize_t size, Py_ssize_t lowest, Py_ssize_t Q
) except NULL:
    return bounded_indices_of(array, size, lowest, Q, "A partition into {} blocks names block {}.")


cdef const Py_ssize_t* order_of(object array, Py_ssize_t M) except NULL:
    return bounded_indices_of(array, M, 0, M, "An order of {} responses names response {}.")


cdef object aligned_array(cnp.npy_intp size):
    """Return an uninitialised array that starts on a cache line."""
    cdef cnp.npy_intp padded = size + CACHE_LINE // sizeof(double)
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_DOUBLE, 0)
    cdef Py_ssize_t skip = -<size_t>cnp.PyArray_DATA(array) % CACHE_LINE // sizeof(double)
    return array[skip:skip + size]
