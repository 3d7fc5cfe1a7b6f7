/* The widest vector of doubles that the compiler flags allow, and what Cython cannot say of it. */
#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 8
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#elif defined(__AVX2__)
#define LANES 4
#define LANE_NUMBERS 0, 1, 2, 3
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#else
#define LANES 2
#define LANE_NUMBERS 0, 1
#define LOW_HALVES 0, 2
#define HIGH_HALVES 1, 3
#endif

/* A PANEL x VECTORS block of accumulators fills the registers. */
#define VECTORS 3
#define PANEL (LANES == 8 ? 8 : 4)
#define TILE (VECTORS * LANES)

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));
typedef double loose_doubles __attribute__((vector_size(8 * LANES), aligned(8)));
typedef float loose_floats __attribute__((vector_size(4 * LANES), aligned(4)));

#if defined(__clang__)
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (bits){lanes})
#endif

/* Loops over registers unroll only where their constant bounds are inlined. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

static inline vec splat(double x) { return x - (vec){0}; }
static inline vec lane_numbers(void) { return (vec){LANE_NUMBERS}; }
static inline vec load(const double *from) { return *(const loose_doubles *)from; }
static inline void store(double *to, vec x) { *(loose_doubles *)to = x; }
static inline vec zip_low(vec a, vec b) { return SHUFFLE(a, b, LOW_HALVES); }
static inline vec zip_high(vec a, vec b) { return SHUFFLE(a, b, HIGH_HALVES); }

static inline vec load_floats(const float *from) {
    return __builtin_convertvector(*(const loose_floats *)from, vec);
}

static inline vec vector_sqrt(vec x) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = __builtin_sqrt(x[lane]);
    return x;
}

static inline double sum_lanes(vec x) {
    for (int width = LANES; width > 1; width /= 2) x = zip_low(x, x) + zip_high(x, x);
    return x[0];
}

/* a < b ? yes : no */
static inline vec if_less(vec a, vec b, vec yes, vec no) {
    bits less = (bits)(a < b);
    return (vec)((less & (bits)yes) | (~less & (bits)no));
}

/* 2^k, from k + 1.5 * 2^52: that sum holds the integer k in its lowest bits. */
static inline vec power_of_two(vec shifted) { return (vec)(((bits)shifted + 1023) << 52); }

/* floor(log2 x), for positive x. */
static inline vec exponent_of(vec x) {
    return (vec)(((bits)x >> 52) | (bits)splat(0x1p52)) - (0x1p52 + 1023);
}
