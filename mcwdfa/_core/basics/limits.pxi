# Numerical limits that several kernels share. Cython has no floating-point constants, so here and
# elsewhere each is declared with its value in the place of its C name.
#
# Uses: nothing

cdef enum:
    MAX_BACKTRACKS = 10  # a step cut this often is a thousandth of itself or less, and is given up

cdef extern from *:
    const double EMPTY_WEIGHT "1e-8"  # subtracting all of a component's rows leaves less than this
    const double ROUNDING_VARIANCE "1e-20"  # of a standardised column that does not vary
    const double BACKTRACK_FACTOR "3.0"  # each try on Φ or on a dense Ψ is costly, so cut fast
    # One log serves a long product, which is cashed in here, far from underflow and overflow.
    const double LEAST_PRODUCT "1e-100"
    const double MOST_PRODUCT "1e100"
