// Mathematics that gives the same bits on every machine.
//
// The C library's exp, log and pow differ in their last bit between versions and CPUs. These use
// only operations whose result IEEE 754 fixes, and err by less than one unit in the last place.
// Zeros, infinities and NaNs are treated as in <math.h>.
#ifndef FEDTRIAL_ELEMENTARY_H
#define FEDTRIAL_ELEMENTARY_H

#include <stdint.h>

#include "fedtrial/export.h"

FT_API double ft_exp(double x);
FT_API double ft_expm1(double x);
FT_API double ft_log(double x);
FT_API double ft_log1p(double x);

// Unlike pow, it takes no negative base: that gives NaN, unless the exponent is 0.
FT_API double ft_pow(double base, double exponent);

// Multiplies `vector` by the pseudo-inverse of a positive semi-definite n x n matrix. Eigenvalues
// up to `weakest` times the largest count as 0. It reads the lower triangle, and destroys it.
FT_API void ft_apply_pseudo_inverse(double *matrix, int64_t n, double weakest, double *vector);

#endif
