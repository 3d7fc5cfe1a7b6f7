"""Ask the processor which builds of the kernels it can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define HAS_AVX512 (HAS_AVX2 && __builtin_cpu_supports("avx512f") \\
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2
    bint HAS_AVX512


def supported_levels():
    """Return the instruction levels of this processor, slowest first."""
    runs = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [level for level in runs if runs[level]]
