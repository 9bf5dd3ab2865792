// Subnormal numbers are a hundred times slower than others on Intel's CPUs. The hardware can flush
// them to 0, but x86 decides after rounding and Arm before, so the two would disagree on a product
// just under 2^-126. That mode therefore stays off. Instead, the numbers that shrink without end
// are set to 0 once they are negligible: the gradients of confident predictions, a velocity that no
// gradient feeds, and weights under decay. The product of two numbers that remain is not subnormal.
#ifndef FT_NN_NEGLIGIBLE_H
#define FT_NN_NEGLIGIBLE_H

#include <math.h>

#define FT_NEGLIGIBLE 0x1p-60F

static inline float ft_zero_if_negligible(double value) {
    return fabs(value) < FT_NEGLIGIBLE ? 0 : (float)value;
}

#endif
