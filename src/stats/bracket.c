#include "stats/bracket.h"

#include <float.h>
#include <math.h>

typedef struct {
    double x, y;
} point;

// How far from a towards b to look next. Chandrupatla (1997) interpolates x as a parabola in y
// where that parabola is monotone, and otherwise halves the interval.
static double next_share(point a, point b, point c) {
    const double along = (a.x - b.x) / (c.x - b.x), up = (a.y - b.y) / (c.y - b.y);
    if (!(up * up < along && (1 - up) * (1 - up) < 1 - along))
        return 0.5;
    return a.y / (b.y - a.y) * (c.y / (b.y - c.y)) +
           (c.x - a.x) / (b.x - a.x) * (a.y / (c.y - a.y)) * (b.y / (c.y - b.y));
}

// a is the newest point, b has the other sign, and c was dropped last.
ft_bracket ft_narrow_bracket(double (*function)(double x, void *parameters), void *parameters,
                             ft_bracket start, double tolerance) {
    point a = {start.low, function(start.low, parameters)};
    point b = {start.high, function(start.high, parameters)};
    double share = 0.5;
    while (a.y != 0 && b.y != 0) {
        if (isnan(a.y) || isnan(b.y) || (a.y < 0) == (b.y < 0))
            return (ft_bracket){NAN, NAN};
        const double enough = tolerance + 4 * DBL_EPSILON * fmax(fabs(a.x), fabs(b.x));
        const double least = enough / 2 / fabs(b.x - a.x);
        if (least >= 0.5)
            return a.x < b.x ? (ft_bracket){a.x, b.x} : (ft_bracket){b.x, a.x};
        const double x = a.x + fmin(fmax(share, least), 1 - least) * (b.x - a.x);
        const point next = {x, function(x, parameters)};
        point c = a;
        if ((next.y < 0) != (a.y < 0))
            c = b, b = a;
        a = next;
        share = next_share(a, b, c);
    }
    return a.y == 0 ? (ft_bracket){a.x, a.x} : (ft_bracket){b.x, b.x};
}
