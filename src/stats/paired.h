// Statistics over seeds. Values are finite; a result that too few of them leave undefined is NaN.
#ifndef FT_STATS_PAIRED_H
#define FT_STATS_PAIRED_H

#include <stdint.h>

#define FT_ALPHA 0.05

enum { FT_EXACT_PAIRS = 20, FT_SAMPLED_FLIPS = 99999, FT_MAX_SEEDS_NEEDED = 1000 };

typedef struct {
    int64_t n;
    double mean;
    double std; // of the sample: over n - 1
} ft_moments;

ft_moments ft_moments_of(const double *values, int64_t count);

// Half the width of the mean's 95% interval, by Student's t.
double ft_margin_of(ft_moments moments);

typedef struct {
    int64_t n;
    double mean_diff;                         // arm - baseline
    double ci_low, ci_high;                   // 95%, Student's t
    double ci_unpaired_low, ci_unpaired_high; // 95%, Welch's, from the same values
    double d_z;                               // mean_diff over the differences' std
    double above, below;                      // shares of the pairs; ties are in neither
    double p;                                 // of ft_sign_flip_p
} ft_paired;

ft_paired ft_paired_of(const double *arm, const double *baseline, int64_t count);

// A t test of a mean difference.
typedef struct {
    double low, high; // its 95% interval
    double p;
} ft_t_test;

// `row_variance` is what the sampling of the test rows adds to the variance of the mean, beyond
// what the seeds show. It was estimated from `samples` bootstrap samples.
ft_t_test ft_t_test_of(ft_moments differences, double row_variance, int64_t samples);

// Estimates that variance from resampled[seed * samples + b], the difference on each seed when all
// seeds' rows are resampled alike. A seed's own luck with the rows is already in the seeds' spread,
// so only the part that the seeds share counts: their mean covariance.
double ft_shared_variance(const double *resampled, int64_t seeds, int64_t samples);

// The two-sided p-value of the sign-flip test: the share of sign patterns whose sum is at least as
// far from 0 as the observed sum. It is exact up to FT_EXACT_PAIRS pairs. Beyond that it is (hits +
// 1) / (FT_SAMPLED_FLIPS + 1), sampled with a fixed seed.
double ft_sign_flip_p(const double *differences, int64_t count);

// Holm's step-down adjustment, in place. NaNs stay, and do not count as tests.
void ft_holm(double *p, int count);

// The fewest pairs with which the sign-flip test can reach FT_ALPHA after Holm's adjustment.
int ft_fewest_seeds(int comparisons);

// The pairs that give a t test at FT_ALPHA / comparisons a power of 80% against an effect of d_z,
// and at least ft_fewest_seeds. FT_MAX_SEEDS_NEEDED + 1 stands for any larger number.
int ft_seeds_needed(double d_z, int comparisons);

#endif
