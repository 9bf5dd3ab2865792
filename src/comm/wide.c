#include "comm/wide.h"

#include <math.h>

// MPI has no 128-bit integers, so a sum is sent as three 42-bit limbs. Each has 21 bits to spare
// for the carries of 2^21 ranks.
enum { LIMBS = 3, LIMB_BITS = 42, SUMS_AT_ONCE = 2048 };

bool ft_wide_add(ft_wide *sum, double value) {
    if (!(fabs(value) < 0x1p44))
        return false;
    const double units = rint(value * 0x1p52);
    *sum += fabs(units) < 0x1p63 ? (int64_t)units : (ft_wide)units;
    return true;
}

double ft_wide_value(ft_wide sum) {
    return (double)sum * 0x1p-52;
}

void ft_comm_sum_wide(const ft_comm *comm, ft_wide *sums, size_t count) {
    const ft_wide base = (ft_wide)1 << LIMB_BITS;
    int64_t limbs[SUMS_AT_ONCE][LIMBS];
    for (size_t at = 0; ft_comm_size(comm) > 1 && at < count; at += SUMS_AT_ONCE) {
        const size_t piece = FT_MIN(count - at, SUMS_AT_ONCE);
        for (size_t i = 0; i < piece; i++) {
            const ft_wide sum = sums[at + i];
            limbs[i][0] = (int64_t)(sum & (base - 1));
            limbs[i][1] = (int64_t)(sum >> LIMB_BITS & (base - 1));
            limbs[i][2] = (int64_t)(sum >> 2 * LIMB_BITS);
        }
        ft_comm_sum(comm, &limbs[0][0], piece * LIMBS);
        for (size_t i = 0; i < piece; i++)
            sums[at + i] = (limbs[i][2] * base + limbs[i][1]) * base + limbs[i][0];
    }
}
