// The normal law's tail, with the same bits on every machine.
#ifndef FT_STATS_NORMAL_H
#define FT_STATS_NORMAL_H

// exp(x^2 / 2) P[N(0, 1) > x], for x >= 0. The factor keeps it from underflowing.
double ft_scaled_normal_tail(double x);

#endif
