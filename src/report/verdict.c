// What may be said of each arm. An interval that includes 0 never counts as showing no harm.
#include <math.h>

#include "report/sections.h"

// A smaller rise in Jain's index would not show in the four decimals that are printed.
static const double VISIBLE_JAIN_RISE = 0.00005;

bool ft_is_marked(const ft_arm_result *arm, int measure) {
    return ft_is_significant(&arm->versus[measure]) && arm->doubt != FT_WITHHOLDS;
}

bool ft_is_decided(const ft_arm_result *arm, int measure) {
    return ft_is_firm(&arm->versus[measure]) && arm->doubt == FT_NOTES;
}

static bool is_unchanged(const ft_comparison *comparison) {
    return comparison->paired.above == 0 && comparison->paired.below == 0;
}

// `side` chooses the verb: 1 for `up`, and -1 for `down`.
static const char *effect(ft_arena *arena, const ft_arm_result *arm, int measure, int side,
                          const char *up, const char *down, const char *what) {
    if (is_unchanged(&arm->versus[measure]))
        return ft_format(arena, "leaves the %s unchanged on every seed", what);
    if (side == 0)
        return ft_format(arena, "has no clear effect on the %s", what);
    return ft_format(arena, ft_is_decided(arm, measure) ? "%ss the %s" : "may %s the %s",
                     side > 0 ? up : down, what);
}

static const char *change_in(ft_arena *arena, const ft_arm_result *arm, int measure,
                             const char *what) {
    return effect(arena, arm, measure, ft_side_of(&arm->versus[measure]), "raise", "lower", what);
}

// Rounded up, so that it is still a bound.
static const char *harm_text(ft_arena *arena, const ft_measure *measure, double harm) {
    const double unit =
        pow(10, -(measure->decimals ? measure->decimals : 4) - 2 * measure->percent);
    return ft_format(arena, "%s%s", ft_number_text(arena, measure, ceil(harm / unit) * unit, false),
                     measure->percent ? " points" : "");
}

static const char *on_tail_and_mean(ft_arena *arena, const ft_analysis *analysis,
                                    const ft_judged *judged, const ft_arm_result *arm) {
    const ft_measure *measure = &analysis->measures[judged->mean];
    const ft_comparison *mean = &arm->versus[judged->mean];
    const int tail_lead = ft_lead_of(analysis, arm, judged->tail);
    const int mean_lead = ft_lead_of(analysis, arm, judged->mean);
    const char *on_tail = effect(arena, arm, judged->tail, tail_lead, "help", "hurt", "tail");
    const double harm = measure->lower_is_better ? mean->wide.high : -mean->wide.low;
    if (is_unchanged(&arm->versus[judged->tail]) && is_unchanged(mean))
        return "leaves the tail and the mean unchanged on every seed";
    if (tail_lead > 0 && harm <= 0)
        return ft_format(arena, "%s without hurting the mean", on_tail);
    if (mean_lead == 0 && harm > 0)
        return ft_format(arena, "%s; a %s in the mean of up to %s is not ruled out", on_tail,
                         measure->lower_is_better ? "rise" : "fall",
                         harm_text(arena, measure, harm));
    return ft_format(arena, "%s, %s %s", on_tail, tail_lead * mean_lead < 0 ? "but" : "and",
                     change_in(arena, arm, judged->mean, "mean"));
}

static const char *against_baseline(ft_arena *arena, const ft_analysis *analysis,
                                    const ft_arm_result *arm) {
    const ft_setting_result *setting = arm->setting;
    const ft_judged *judged = &setting->judged;
    const long long pairs = arm->versus[judged->tail].paired.n;
    if (pairs < 2)
        return NULL;
    const char *noun = ft_noun_of(analysis, setting);
    const bool is_pooled = judged->mean == judged->pooled;
    const char *scope =
        judged->leaves_some_out
            ? ft_format(arena, "Among the clients who stay, and against %s, ", setting->arms->name)
        : is_pooled || judged->mean == FT_MEASURE_MEAN ? ""
                                                       : ft_format(arena, "In %s, ", noun);
    return ft_format(
        arena, "%s%s%s %s.", scope, arm->name,
        arm->diverged_pairs
            ? ft_format(arena, ", judged only on the %lld pairs in which neither run diverged,",
                        pairs)
            : "",
        is_pooled ? change_in(arena, arm, judged->pooled, noun)
                  : on_tail_and_mean(arena, analysis, judged, arm));
}

const char *ft_verdict(ft_arena *arena, const ft_analysis *analysis, const ft_arm_result *arm) {
    const char *verdict = "";
    if (arm->doubt == FT_WITHHOLDS)
        return verdict;
    for (ft_part_list part = analysis->parts; *part; part++)
        if ((*part)->verdict)
            verdict = ft_extend(arena, verdict, " ", (*part)->verdict(arena, analysis, arm));
    verdict = ft_extend(arena, verdict, " ", against_baseline(arena, analysis, arm));
    return *verdict && arm->doubt ? ft_extend(arena, verdict, " ", "See the cautions.") : verdict;
}

// This goes by the means over seeds and tests nothing, so it only warns.
static void flag_levelling_down(ft_document *document, const ft_arm_result *arm) {
    if (arm->versus[FT_MEASURE_JAIN].paired.mean_diff >= VISIBLE_JAIN_RISE &&
        arm->versus[FT_MEASURE_MEAN].paired.mean_diff < 0 &&
        arm->versus[FT_MEASURE_TAIL].paired.mean_diff <= 0)
        FT_SAY(document, FT_BLOCK_NOTE,
               "%s may be levelling down: on average Jain's index rose, but the mean fell and the "
               "tail did not rise.",
               arm->name);
}

// Whether the choice of test rows alone leaves a margin as large as the difference.
static bool needs_more_rows(const ft_comparison *comparison) {
    const double difference = comparison->paired.mean_diff;
    return pow(comparison->wide.high - difference, 2) -
               pow(comparison->paired.ci_high - difference, 2) >
           pow(difference, 2);
}

static void say_seeds_needed(ft_document *document, const ft_analysis *analysis,
                             const ft_setting_result *setting) {
    const int arms = setting->arm_count, measure = setting->judged.tail;
    const char *items = NULL;
    for (int a = 1; a < arms; a++) {
        const ft_comparison *comparison = &setting->arms[a].versus[measure];
        if (ft_is_significant(comparison) || needs_more_rows(comparison) ||
            isnan(comparison->paired.d_z) || setting->arms[a].doubt == FT_WITHHOLDS)
            continue;
        const int needed = ft_seeds_needed(comparison->paired.d_z, arms - 1);
        if (needed > comparison->paired.n)
            items =
                ft_extend(document->arena, items, "; ",
                          ft_format(document->arena, "%s %d for %s",
                                    needed > FT_MAX_SEEDS_NEEDED ? "over" : "about",
                                    FT_MIN(needed, FT_MAX_SEEDS_NEEDED), setting->arms[a].name));
    }
    if (items)
        FT_SAY(document, FT_BLOCK_NOTE,
               "Seeds needed to detect the observed difference in the %s, at the observed spread "
               "(80%% power): %s.",
               measure == setting->judged.pooled ? ft_noun_of(analysis, setting) : "tail", items);
}

void ft_say_verdicts(ft_document *document, const ft_analysis *analysis,
                     const ft_setting_result *setting) {
    for (int a = 0; a < setting->arm_count; a++) {
        const ft_arm_result *arm = &setting->arms[a];
        const char *verdict = ft_verdict(document->arena, analysis, arm);
        if (!*verdict)
            continue;
        ft_document_add(document, (ft_block){FT_BLOCK_NOTE, FT_VERDICT, .text = verdict});
        if (setting->judged.mean == FT_MEASURE_MEAN)
            flag_levelling_down(document, arm);
    }
    say_seeds_needed(document, analysis, setting);
}
