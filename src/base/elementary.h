// Elementary functions that give the same bits on every machine.
//
// The C library's exp, log and pow differ in their last bit between versions and CPUs. These use
// only operations whose result IEEE 754 fixes, and err by less than one unit in the last place.
// Zeros, infinities and NaNs are treated as in <math.h>.
#ifndef FT_BASE_ELEMENTARY_H
#define FT_BASE_ELEMENTARY_H

double ft_exp(double x);
double ft_expm1(double x);
double ft_log(double x);
double ft_log1p(double x);

// Unlike pow, it takes no negative base: that gives NaN, unless the exponent is 0.
double ft_pow(double base, double exponent);

#endif
