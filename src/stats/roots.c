#include "stats/roots.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_roots.h>

enum { MAX_ITERATIONS = 500, GOLDEN_SECTIONS = 100 };

double ft_find_root(gsl_function function, double low, double high, double tolerance) {
    gsl_set_error_handler_off();
    gsl_root_fsolver *solver = gsl_root_fsolver_alloc(gsl_root_fsolver_brent);
    double found = NAN;
    int status = gsl_root_fsolver_set(solver, &function, low, high);
    for (int i = 0; status == GSL_SUCCESS && i < MAX_ITERATIONS && isnan(found); i++) {
        status = gsl_root_fsolver_iterate(solver);
        low = gsl_root_fsolver_x_lower(solver);
        high = gsl_root_fsolver_x_upper(solver);
        if (status == GSL_SUCCESS &&
            high - low <= tolerance + 2 * GSL_DBL_EPSILON * fmax(fabs(low), fabs(high)))
            found = gsl_root_fsolver_root(solver);
    }
    gsl_root_fsolver_free(solver);
    return found;
}

double ft_minimise(gsl_function function, double low, double high) {
    const double ratio = (sqrt(5) - 1) / 2;
    double left = low, right = high;
    for (int i = 0; i < GOLDEN_SECTIONS; i++) {
        const double reach = ratio * (right - left);
        if (GSL_FN_EVAL(&function, right - reach) <= GSL_FN_EVAL(&function, left + reach))
            right = left + reach;
        else
            left = right - reach;
    }
    return right == high ? high : left;
}
