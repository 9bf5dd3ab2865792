#include "incentives/search.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_min.h>
#include <math.h>

#include "stats/roots.h"

enum { STEPS = 8, PROBES = 16, MAX_ITERATIONS = 200 };

static double negated(double x, void *f) {
    return -GSL_FN_EVAL((gsl_function *)f, x);
}

static double refine(gsl_function f, double low, double x, double high) {
    const double value = GSL_FN_EVAL(&f, x);
    if (!(GSL_FN_EVAL(&f, low) < value && GSL_FN_EVAL(&f, high) < value))
        return x;
    gsl_set_error_handler_off();
    gsl_function cost = {negated, &f};
    gsl_min_fminimizer *solver = gsl_min_fminimizer_alloc(gsl_min_fminimizer_brent);
    gsl_min_fminimizer_set(solver, &cost, x, low, high);
    for (int i = 0; i < MAX_ITERATIONS; i++)
        if (gsl_min_fminimizer_iterate(solver) != GSL_SUCCESS ||
            gsl_min_test_interval(solver->x_lower, solver->x_upper, 1e-13 * (high - low), 1e-7) ==
                GSL_SUCCESS)
            break;
    x = gsl_min_fminimizer_x_minimum(solver);
    gsl_min_fminimizer_free(solver);
    return x;
}

// Brent's method needs a point that beats both ends of its bracket, so a grid comes first.
double ft_argmax(gsl_function f, double low, double high, double slack) {
    const double step = (high - low) / STEPS;
    double best = low, most = GSL_FN_EVAL(&f, low);
    for (int i = 1; i <= STEPS; i++) {
        const double x = i == STEPS ? high : low + i * step, value = GSL_FN_EVAL(&f, x);
        if (value > most)
            best = x, most = value;
    }
    double inside = best;
    for (int i = 1; i <= PROBES && (inside == low || inside == high); i++) {
        const double x = best + ldexp(best == low ? step : -step, -2 * i);
        if (GSL_FN_EVAL(&f, x) > most + slack)
            inside = x;
    }
    const double x = refine(f, fmax(low, best - step), inside, fmin(high, best + step));
    return GSL_FN_EVAL(&f, x) > most + slack ? x : best;
}

double ft_falling_root(gsl_function f, double guess, double limit) {
    if (GSL_FN_EVAL(&f, 0) <= 0)
        return 0;
    double low = 0, high = guess;
    while (GSL_FN_EVAL(&f, high) > 0) {
        if (high >= limit)
            return INFINITY;
        low = high;
        high *= 2;
    }
    return ft_find_root(f, low, high, 0);
}
