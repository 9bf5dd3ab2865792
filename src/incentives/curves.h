// Reward against attack strength. A curve is the arms, of any settings, that differ in nothing but
// strength and penalty.
#ifndef FT_INCENTIVES_CURVES_H
#define FT_INCENTIVES_CURVES_H

#include "report/analysis.h"

// Over the seeds, of an attacker's payoff and charge less those of the honest arm. At a price of C
// its reward rises by gain - C charge.
typedef struct {
    int n;
    double gain, charge;                               // means
    double gain_variance, charge_variance, covariance; // of those means
} ft_temptation;

typedef struct ft_point {
    const ft_setting_result *setting;
    const ft_arm_result *arm;
    const ft_table *summary; // of any finished run
    const char *curve;
    double strength, penalty;      // the penalty is 0 unless it changes training
    const struct ft_point *honest; // at strength 0 and the same penalty; or NULL
    int diverged;                  // seeds on which it or the honest arm did
    ft_temptation temptation;      // n is 0 for the honest arm, and when a seed diverged
} ft_point;

typedef struct {
    int count;
    const ft_point *points; // by penalty, then strength
    bool is_priced;         // C is a price, so these runs serve every C
    double penalty;         // the largest that the study names
} ft_curve;

// In the study's order.
const ft_curve *ft_find_curves(ft_arena *arena, const ft_analysis *analysis, int *count);

typedef struct {
    double value, low, high; // with a 95% interval; NaN bounds from one seed
} ft_bounded;

// The rise in reward. With several `tests`, the interval is widened by Bonferroni's rule.
ft_bounded ft_reward_gain(const ft_temptation *temptation, double price, int tests);

// The price above which an attack loses; and the smallest C at which all of a curve's do. Each is
// INFINITY where there is none, and the latter NaN when no attack can be judged.
ft_bounded ft_break_even(const ft_temptation *temptation, int tests);
ft_bounded ft_smallest_penalty(const ft_curve *curve);

#endif
