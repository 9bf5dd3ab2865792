// Maxima and roots of functions of one number, by GSL.
#ifndef FT_INCENTIVES_SEARCH_H
#define FT_INCENTIVES_SEARCH_H

#include <gsl/gsl_math.h>

// Where f is largest on [low, high]. The middle and the ends are returned exactly, unless another
// point is better by more than `slack`.
double ft_argmax(gsl_function f, double low, double high, double slack);

// The root of an f that is positive at 0, searched from `guess`. INFINITY if none is below `limit`.
double ft_falling_root(gsl_function f, double guess, double limit);

#endif
