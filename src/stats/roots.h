// Roots and minima of functions of one number.
#ifndef FT_STATS_ROOTS_H
#define FT_STATS_ROOTS_H

#include <gsl/gsl_math.h>

// Brent's method, to within `tolerance` or rounding. NaN when the function has one sign at both
// ends, or is not finite, or the method does not converge. Its last bits depend on GSL's build.
double ft_find_root(gsl_function function, double low, double high, double tolerance);

// Where a function with one minimum is least. That may be an end, which GSL's minimisers forbid.
double ft_minimise(gsl_function function, double low, double high);

#endif
