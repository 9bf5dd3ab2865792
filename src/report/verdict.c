// What may be said of each arm. An interval that includes 0 never counts as showing no harm.
#include <math.h>

#include "report/sections.h"

// A smaller rise in Jain's index would not show in the four decimals that are printed.
static const double VISIBLE_JAIN_RISE = 0.00005;

static ft_measure_id deciding_measure(const ft_setting_result *setting) {
    return setting->by_loss ? FT_MEASURE_LOSS : FT_MEASURE_TAIL;
}

// 1 or -1 when the whole interval lies on that side of 0.
static int side(const ft_comparison *comparison) {
    return (comparison->paired.ci_low > 0) - (comparison->paired.ci_high < 0);
}

static bool is_unchanged(const ft_comparison *comparison) {
    return comparison->paired.above == 0 && comparison->paired.below == 0;
}

// Says "may" when the t interval excludes 0 but the sign-flip test, which does not assume normal
// differences, is not significant after Holm's adjustment.
static const char *effect(ft_arena *arena, const ft_comparison *comparison, const char *up,
                          const char *down, const char *what) {
    if (is_unchanged(comparison))
        return ft_format(arena, "leaves the %s unchanged on every seed", what);
    if (side(comparison) == 0)
        return ft_format(arena, "has no clear effect on the %s", what);
    const char *verb = side(comparison) > 0 ? up : down;
    return ft_format(arena, ft_is_significant(comparison) ? "%ss the %s" : "may %s the %s", verb,
                     what);
}

static const char *accuracy_verdict(ft_arena *arena, const ft_arm_result *arm) {
    const ft_comparison *tail = &arm->versus[FT_MEASURE_TAIL],
                        *mean = &arm->versus[FT_MEASURE_MEAN];
    const char *on_tail = effect(arena, tail, "help", "hurt", "tail");
    if (is_unchanged(tail) && is_unchanged(mean))
        return "leaves the tail and the mean unchanged on every seed";
    if (side(tail) > 0 && mean->paired.ci_low >= 0)
        return ft_format(arena, "%s without hurting the mean", on_tail);
    if (side(mean) == 0 && mean->paired.ci_low < 0)
        return ft_format(arena, "%s; a fall in the mean of up to %.2f points is not ruled out",
                         on_tail, ceil(-1e4 * mean->paired.ci_low) / 100);
    return ft_format(arena, "%s, %s %s", on_tail, side(tail) * side(mean) < 0 ? "but" : "and",
                     effect(arena, mean, "raise", "lower", "mean"));
}

const char *ft_verdict(ft_arena *arena, const ft_setting_result *setting,
                       const ft_arm_result *arm) {
    const ft_comparison *deciding = &arm->versus[deciding_measure(setting)];
    if (setting->verdicts_withheld || deciding->paired.n < 2)
        return "";
    const char *verdict = setting->by_loss ? effect(arena, deciding, "raise", "lower", "loss")
                                           : accuracy_verdict(arena, arm);
    if (arm->diverged_pairs == 0)
        return ft_format(arena, "%s %s.", arm->name, verdict);
    return ft_format(arena, "%s, judged only on the %lld pairs in which neither run diverged, %s.",
                     arm->name, (long long)deciding->paired.n, verdict);
}

static void flag_levelling_down(ft_document *document, const ft_arm_result *arm) {
    if (arm->versus[FT_MEASURE_JAIN].paired.mean_diff >= VISIBLE_JAIN_RISE &&
        arm->versus[FT_MEASURE_MEAN].paired.mean_diff < 0 &&
        arm->versus[FT_MEASURE_TAIL].paired.mean_diff <= 0)
        FT_SAY(document, FT_BLOCK_NOTE,
               "%s has a higher Jain's index only by levelling down: the mean fell, and the tail "
               "did not rise.",
               arm->name);
}

bool ft_say_too_few_seeds(ft_document *document, int seeds, int comparisons) {
    const int fewest = ft_fewest_seeds(comparisons);
    if (comparisons == 0 || seeds >= fewest)
        return false;
    FT_SAY(document, FT_BLOCK_NOTE,
           "Too few seeds: with %d paired seed%s and %d comparison%s, no difference can reach an "
           "adjusted p below 0.05. That takes at least %d seeds.",
           seeds, ft_plural(seeds), comparisons, ft_plural(comparisons), fewest);
    return true;
}

static void say_seeds_needed(ft_document *document, const ft_manifest *manifest,
                             const ft_setting_result *setting) {
    const ft_measure_id measure = deciding_measure(setting);
    const char **items = FT_NEW(document->arena, const char *, manifest->arm_count);
    int count = 0;
    for (int a = 1; a < manifest->arm_count; a++) {
        const ft_comparison *comparison = &setting->arms[a].versus[measure];
        if (ft_is_significant(comparison) || isnan(comparison->paired.d_z))
            continue;
        const int needed = ft_seeds_needed(comparison->paired.d_z, manifest->arm_count - 1);
        if (needed > comparison->paired.n)
            items[count++] = ft_format(document->arena, "%s %d for %s",
                                       needed > FT_MAX_SEEDS_NEEDED ? "over" : "about",
                                       FT_MIN(needed, FT_MAX_SEEDS_NEEDED), setting->arms[a].name);
    }
    if (count > 0)
        FT_SAY(document, FT_BLOCK_NOTE,
               "Seeds needed to detect the observed difference in the %s, at the observed spread "
               "(80%% power): %s.",
               ft_measures[measure].heading, ft_join(document->arena, items, count, "; "));
}

void ft_say_verdicts(ft_document *document, const ft_manifest *manifest,
                     const ft_setting_result *setting) {
    int most_pairs = 0, comparisons = 0;
    for (int a = 1; a < manifest->arm_count; a++) {
        const ft_arm_result *arm = &setting->arms[a];
        const char *verdict = ft_verdict(document->arena, setting, arm);
        if (*verdict)
            FT_SAY(document, FT_BLOCK_NOTE, "%s", verdict);
        flag_levelling_down(document, arm);
        const int pairs = (int)arm->versus[deciding_measure(setting)].paired.n;
        most_pairs = FT_MAX(most_pairs, pairs);
        comparisons += pairs > 0;
    }
    // A study that was planned with too few seeds has been warned once already.
    if (manifest->seed_count >= ft_fewest_seeds(manifest->arm_count - 1))
        ft_say_too_few_seeds(document, most_pairs, comparisons);
    say_seeds_needed(document, manifest, setting);
}
