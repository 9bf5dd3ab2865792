// Symmetric systems of equations that may be singular, solved with the same bits on every machine.
#ifndef FT_STATS_PSEUDO_INVERSE_H
#define FT_STATS_PSEUDO_INVERSE_H

#include <stdint.h>

// Multiplies `vector` by the pseudo-inverse of a positive semi-definite n x n matrix. Eigenvalues
// up to `weakest` times the largest count as 0. It reads the lower triangle, and destroys it.
void ft_apply_pseudo_inverse(double *matrix, int64_t n, double weakest, double *vector);

#endif
