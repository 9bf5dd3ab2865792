// Where a function changes sign, with the same bits on every machine.
#ifndef FT_STATS_BRACKET_H
#define FT_STATS_BRACKET_H

typedef struct {
    double low, high;
} ft_bracket;

// Narrows an interval to within `tolerance` or rounding. Each end keeps the sign that it had,
// unless both land on a root. NaN when the function has one sign at both ends, or returns NaN.
ft_bracket ft_narrow_bracket(double (*function)(double x, void *parameters), void *parameters,
                             ft_bracket start, double tolerance);

#endif
