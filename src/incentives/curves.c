#include "incentives/curves.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_priced(const ft_table *summary) {
    return strcmp(*ft_table_texts(summary, "mechanism_name"), "noisy-reply") != 0;
}

static const ft_table *attacked_summary(const ft_arm_result *arm, int seeds) {
    for (int seed = 0; seed < seeds; seed++) {
        const double *attackers = ft_table_reals(&arm->runs[seed]->summary, "attackers");
        if (attackers && *attackers > 0)
            return &arm->runs[seed]->summary;
    }
    return NULL;
}

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

static int by_place_on_curve(const void *first, const void *second) {
    const ft_point *a = first, *b = second;
    int order = strcmp(a->curve, b->curve);
    order = order ? order : compare(a->penalty, b->penalty);
    return order ? order : compare(a->strength, b->strength);
}

static int by_place_in_study(const ft_point *a, const ft_point *b) {
    if (a->setting != b->setting)
        return a->setting < b->setting ? -1 : 1;
    return (a->arm > b->arm) - (a->arm < b->arm);
}

static int by_both(const void *first, const void *second) {
    const int order = by_place_on_curve(first, second);
    return order ? order : by_place_in_study(first, second);
}

static int by_first_point(const void *first, const void *second) {
    return by_place_in_study(((const ft_curve *)first)->points, ((const ft_curve *)second)->points);
}

static ft_point *sorted_points(ft_arena *arena, const ft_analysis *analysis, int *count) {
    const ft_manifest *manifest = analysis->manifest;
    ft_point *points = FT_NEW(arena, ft_point, manifest->setting_count * manifest->arm_count);
    *count = 0;
    for (int s = 0; s < manifest->setting_count; s++)
        for (int a = 0; a < manifest->arm_count; a++) {
            const ft_arm_result *arm = &analysis->settings[s].arms[a];
            const ft_table *summary = attacked_summary(arm, manifest->seed_count);
            if (summary)
                points[(*count)++] = (ft_point){
                    .setting = &analysis->settings[s],
                    .arm = arm,
                    .summary = summary,
                    .curve = *ft_table_texts(summary, "attack_curve"),
                    .strength = *ft_table_reals(summary, "attack_strength"),
                    .penalty = is_priced(summary) ? 0 : *ft_table_reals(summary, "penalty")};
        }
    qsort(points, (size_t)*count, sizeof *points, by_both);
    return points;
}

static double rise(const ft_point *point, int seed, const char *column) {
    return ft_stored_metric(point->arm->runs[seed], column) -
           ft_stored_metric(point->honest->arm->runs[seed], column);
}

// A diverged seed did harm without bound, so the other seeds alone would understate the attack.
static void weigh_up(ft_point *point, int seeds, double *gains, double *charges) {
    size_t n = 0;
    for (int seed = 0; seed < seeds; seed++) {
        const ft_stored_run *run = point->arm->runs[seed];
        point->diverged += run->state == FT_RUN_DIVERGED ||
                           point->honest->arm->runs[seed]->state == FT_RUN_DIVERGED;
        gains[n] = rise(point, seed, "attacker_payoff");
        charges[n] = rise(point, seed, "attacker_charge");
        // Net charges that cancel leave only rounding.
        if (fabs(charges[n]) < 1e-12 * ft_stored_metric(run, "attacker_deviation"))
            charges[n] = 0;
        n += isfinite(gains[n] + charges[n]) != 0;
    }
    if (n == 0 || point->diverged || point == point->honest)
        return;
    const double per_mean = n > 1 ? 1 / (double)n : NAN;
    point->temptation =
        (ft_temptation){.n = (int)n,
                        .gain = gsl_stats_mean(gains, 1, n),
                        .charge = gsl_stats_mean(charges, 1, n),
                        .gain_variance = gsl_stats_variance(gains, 1, n) * per_mean,
                        .charge_variance = gsl_stats_variance(charges, 1, n) * per_mean,
                        .covariance = gsl_stats_covariance(gains, 1, charges, 1, n) * per_mean};
}

const ft_curve *ft_find_curves(ft_arena *arena, const ft_analysis *analysis, int *count) {
    const int seeds = analysis->manifest->seed_count;
    int found = 0;
    const ft_point *all = sorted_points(arena, analysis, &found);
    ft_point *point = FT_NEW(arena, ft_point, found);
    ft_curve *curves = FT_NEW(arena, ft_curve, found);
    double *gains = FT_NEW(arena, double, seeds), *charges = FT_NEW(arena, double, seeds);
    *count = 0;
    for (int i = 0; i < found; i++) {
        const bool starts = i == 0 || strcmp(all[i].curve, all[i - 1].curve) != 0;
        if (starts)
            curves[(*count)++] =
                (ft_curve){.points = point, .is_priced = is_priced(all[i].summary)};
        ft_curve *curve = &curves[*count - 1];
        curve->penalty = fmax(curve->penalty, *ft_table_reals(all[i].summary, "penalty"));
        if (!starts && by_place_on_curve(&all[i], &all[i - 1]) == 0)
            continue;
        *point = all[i];
        if (point->strength == 0)
            point->honest = point;
        else if (!starts && point->penalty == point[-1].penalty)
            point->honest = point[-1].honest;
        if (point->honest)
            weigh_up(point, seeds, gains, charges);
        curve->count++, point++;
    }
    qsort(curves, (size_t)*count, sizeof *curves, by_first_point);
    return curves;
}

static double critical_t(const ft_temptation *temptation, int tests) {
    return temptation->n > 1 ? gsl_cdf_tdist_Qinv(FT_ALPHA / 2 / tests, temptation->n - 1) : NAN;
}

ft_bounded ft_reward_gain(const ft_temptation *temptation, double price, int tests) {
    const double variance = temptation->gain_variance - 2 * price * temptation->covariance +
                            price * price * temptation->charge_variance;
    const double value = temptation->gain - price * temptation->charge;
    const double margin = critical_t(temptation, tests) * sqrt(fmax(variance, 0));
    return (ft_bounded){value, value - margin, value + margin};
}

// Fieller's interval: the prices at which the gain's interval holds 0, or a C^2 - 2 b C + c <= 0.
ft_bounded ft_break_even(const ft_temptation *temptation, int tests) {
    const double gain = temptation->gain, charge = temptation->charge;
    const double value = gain <= 0 ? 0 : charge > 0 ? gain / charge : INFINITY;
    if (temptation->n < 2)
        return (ft_bounded){value, NAN, NAN};
    const double t = critical_t(temptation, tests);
    const double a = charge * charge - t * t * temptation->charge_variance;
    const double b = gain * charge - t * t * temptation->covariance;
    const double c = gain * gain - t * t * temptation->gain_variance;
    const double root = sqrt(fmax(0, b * b - a * c));
    const bool pays = gain > 0 && c > 0, loses = gain <= 0 && c >= 0, costs = charge > 0 && a > 0;
    const double low = !pays                                    ? 0
                       : b + root > 0 && (charge > 0 || a <= 0) ? c / (b + root)
                                                                : INFINITY;
    return (ft_bounded){value, low, loses ? 0 : costs ? fmax(0, (b + root) / a) : INFINITY};
}

// Of the penalties tried: the smallest from which on no attack gains, the largest at which one
// surely does, and the smallest from which on all surely lose.
static ft_bounded smallest_tried(const ft_curve *curve, int tests) {
    ft_bounded smallest = {INFINITY, 0, INFINITY};
    bool may_gain = false, gains = false, has_intervals = true;
    for (int end = curve->count, first = end; end > 0; end = first) {
        const double penalty = curve->points[end - 1].penalty;
        bool is_judged = false;
        for (; first > 0 && curve->points[first - 1].penalty == penalty; first--) {
            const ft_temptation *temptation = &curve->points[first - 1].temptation;
            if (temptation->n == 0)
                continue;
            is_judged = true;
            has_intervals &= temptation->n > 1;
            gains |= temptation->gain > 0;
            may_gain |= !(ft_reward_gain(temptation, 0, 1).high <= 0);
            if (ft_reward_gain(temptation, 0, tests).low > 0)
                smallest.low = fmax(smallest.low, penalty);
        }
        smallest.value = is_judged && !gains ? penalty : smallest.value;
        smallest.high = is_judged && !may_gain ? penalty : smallest.high;
    }
    return has_intervals ? smallest : (ft_bounded){smallest.value, NAN, NAN};
}

// That every attack loses needs no allowance for their number; that some attack gains does.
ft_bounded ft_smallest_penalty(const ft_curve *curve) {
    int tests = 0;
    for (int i = 0; i < curve->count; i++)
        tests += curve->points[i].temptation.n > 0;
    if (tests == 0)
        return (ft_bounded){NAN, NAN, NAN};
    if (!curve->is_priced)
        return smallest_tried(curve, tests);
    ft_bounded smallest = {0};
    bool has_intervals = true;
    for (int i = 0; i < curve->count; i++) {
        const ft_temptation *temptation = &curve->points[i].temptation;
        if (temptation->n == 0)
            continue;
        const ft_bounded each = ft_break_even(temptation, 1);
        has_intervals &= temptation->n > 1;
        smallest.value = fmax(smallest.value, each.value);
        smallest.low = fmax(smallest.low, ft_break_even(temptation, tests).low);
        smallest.high = fmax(smallest.high, each.high);
    }
    return has_intervals ? smallest : (ft_bounded){smallest.value, NAN, NAN};
}
