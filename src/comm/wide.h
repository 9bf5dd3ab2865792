// Exact sums of numbers with a wide range, such as losses and squared norms.
#ifndef FT_COMM_WIDE_H
#define FT_COMM_WIDE_H

#include "comm/comm.h"

// A fixed-point sum, in units of 2^-52, so the order of its terms does not matter. It holds 2^31
// terms below 2^44 each.
typedef __int128 ft_wide;

// False, and nothing is added, when the value is NaN or past 2^44.
bool ft_wide_add(ft_wide *sum, double value);
double ft_wide_value(ft_wide sum);

// Collective, in place.
void ft_comm_sum_wide(const ft_comm *comm, ft_wide *sums, size_t count);

#endif
