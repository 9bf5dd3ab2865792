// Cautions that follow from a study's results.
#include <string.h>

#include "report/cautions.h"

// By how much the most common class's share must exceed an even one.
static const double IMBALANCE = 0.15;

bool ft_is_imbalanced(const ft_setting_result *setting) {
    // Runs of fedtrial 0.1.0 lack the other metrics, which would then be over fewer seeds.
    for (int a = 0; a < setting->arm_count; a++)
        if (ft_over_seeds(&setting->arms[a], "majority_accuracy").n < setting->arms[a].done)
            return false;
    for (int a = 0; a < setting->arm_count; a++) {
        const ft_arm_result *arm = &setting->arms[a];
        const double even = 1 / ft_design_mean(arm, "scored_classes");
        if (ft_over_seeds(arm, "majority_accuracy_client_mean").mean > even + IMBALANCE ||
            ft_over_seeds(arm, "majority_accuracy").mean > even + IMBALANCE)
            return true;
    }
    return false;
}

// Whether the judged metric favours one side, and `metric` the other, in the tail or in the mean.
static bool disagrees(const ft_review *review, const ft_arm_result *arm, const char *metric) {
    const int judged[] = {review->setting->judged.tail, review->setting->judged.mean};
    const char *const statistics[] = {"tail", "mean"};
    const ft_analysis *analysis = review->analysis;
    for (int i = 0; i < FT_COUNT(judged); i++) {
        const int other = ft_measure_index(
            analysis, ft_format(review->arena, "%s_client_%s", metric, statistics[i]));
        if (other >= 0 &&
            ft_lead_of(analysis, arm, judged[i]) * ft_lead_of(analysis, arm, other) < 0)
            return true;
    }
    return false;
}

static void accuracy_misleads(ft_review *review) {
    const ft_setting_result *setting = review->setting;
    if (setting->judged.mean != FT_MEASURE_MEAN || !ft_is_imbalanced(setting))
        return;
    for (int a = 1; a < review->arm_count; a++) {
        const bool balanced = disagrees(review, &setting->arms[a], "balanced_accuracy");
        const bool ranked = disagrees(review, &setting->arms[a], "auc");
        if (balanced || ranked)
            FT_RAISE(review, a, FT_QUALIFIES,
                     "Accuracy disagrees with %s on whether this beats %s. Clients' classes are "
                     "imbalanced, so accuracy rewards guessing the common ones. evaluate.metric "
                     "chooses what verdicts go by.",
                     balanced && ranked ? "balanced accuracy and AUC"
                     : balanced         ? "balanced accuracy"
                                        : "AUC",
                     setting->arms->name);
    }
}

static void beats_majority(ft_review *review) {
    for (int a = 0; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        const double majority = ft_over_seeds(arm, "majority_accuracy").mean;
        if (arm->moments[FT_MEASURE_ACCURACY].mean <= majority)
            FT_RAISE(review, a, FT_NOTES,
                     "Pooled accuracy is no better than the %.2f%% of always answering the most "
                     "common class.",
                     100 * majority);
    }
}

static void metric_is_defined(ft_review *review) {
    for (int a = 0; a < review->arm_count && strcmp(review->setting->judged.metric, "auc") == 0;
         a++) {
        const double undefined = ft_over_seeds(&review->setting->arms[a], "auc_undefined").mean;
        if (undefined > 0)
            FT_RAISE(review, a, FT_NOTES,
                     "On average %.3g of the clients have test rows of one class alone. They have "
                     "no AUC, and are left out of the mean and the tail.",
                     undefined);
    }
}

static void one_class_misleads(ft_review *review) {
    const ft_setting_result *setting = review->setting;
    if (strcmp(setting->judged.metric, "balanced_accuracy") != 0 &&
        strcmp(setting->judged.metric, "macro_f1") != 0)
        return;
    const double one_class = ft_over_seeds(setting->arms, "auc_undefined").mean;
    if (!(one_class > 0))
        return;
    const char *noun = ft_noun_of(review->analysis, setting);
    FT_RAISE(review, FT_ALL_ARMS, FT_NOTES,
             "On average %.3g of the clients have test rows of one class alone. Always answering "
             "that class gives them a perfect %s.",
             one_class, noun);
    for (int a = 1; a < review->arm_count; a++)
        if (disagrees(review, &setting->arms[a], "auc"))
            FT_RAISE(review, a, FT_QUALIFIES,
                     "AUC, which leaves out clients of one class, disagrees with %s on whether "
                     "this beats %s.",
                     noun, setting->arms->name);
}

static void marks_agree_with_intervals(ft_review *review) {
    const ft_judged *judged = &review->setting->judged;
    for (int a = 1; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        bool depends_on_rows = false, has_outliers = false;
        for (int i = 0; i < 2; i++) {
            const ft_comparison *comparison = &arm->versus[i ? judged->mean : judged->tail];
            if (!ft_is_significant(comparison))
                continue;
            if (ft_side_of(comparison) == 0)
                has_outliers = true;
            else
                depends_on_rows |= comparison->covers_rows && comparison->wide.low <= 0 &&
                                   comparison->wide.high >= 0;
        }
        if (has_outliers)
            ft_raise_caution(review, a, FT_NOTES,
                             "A difference is marked * though its interval includes 0. The seeds "
                             "agree on its sign, but outlying seeds leave its size unclear.");
        if (depends_on_rows)
            FT_RAISE(review, a, FT_NOTES,
                     "A difference marked * holds on these %.0f test rows, but other rows could "
                     "reverse it. More seeds will not settle that.",
                     ft_design_mean(arm, "scored_rows"));
    }
}

// A study that was planned with too few seeds has its caution already.
static void enough_pairs(ft_review *review) {
    int most = 0, comparisons = 0;
    for (int a = 1; a < review->arm_count; a++) {
        const int pairs =
            (int)review->setting->arms[a].versus[review->setting->judged.tail].paired.n;
        most = FT_MAX(most, pairs);
        comparisons += pairs > 0;
    }
    const char *text = ft_too_few_seeds(review->arena, most, comparisons);
    if (text && review->analysis->manifest->seed_count >= ft_fewest_seeds(review->arm_count - 1))
        ft_raise_caution(review, FT_ALL_ARMS, FT_NOTES, text);
}

ft_caution_rule *const ft_outcome_rules[] = {accuracy_misleads,
                                             beats_majority,
                                             metric_is_defined,
                                             one_class_misleads,
                                             marks_agree_with_intervals,
                                             enough_pairs,
                                             NULL};
