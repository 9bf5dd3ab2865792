#include "stats/normal.h"

#include <math.h>

#include "fedtrial/elementary.h"

// With z = x / sqrt(2), this is z / pi times the integral of exp(-u^2) / (u^2 + z^2) over u > 0.
// The midpoint rule with steps of 1/2 errs by exp(-4 pi^2), which is below rounding, once a term is
// added for the poles at +-iz when they are near (Chiarella and Reichel 1968).
double ft_scaled_normal_tail(double x) {
    const double z = x * M_SQRT1_2, root = ft_exp(-1.0 / 16), square = root * root;
    const double decay = (square * square) * (square * square);
    double sum = 0, weight = root, ratio = decay;
    for (int i = 0; i < 13; i++) {
        const double u = 0.25 + 0.5 * i;
        sum += weight / (u * u + z * z);
        weight *= ratio;
        ratio *= decay;
    }
    return z / (2 * M_PI) * sum + (z < 2 * M_PI ? ft_exp(z * z) / (1 + ft_exp(4 * M_PI * z)) : 0);
}
