// A method has forgotten when it is near the retrained model, in a measure that clearly tells the
// original from the retrained one. Each claim is a paired test of one contrast of the three.
#include "unlearning/verdict.h"

#include <math.h>

// A model is near another within this share of the gap between the original and the retrained.
static const double NEAR = 0.25;

// Each is higher in a model that remembers. The first that shows a gap is used.
static const ft_measure SIGNS[] = {
    {"backdoor_success", "its backdoor's success", .percent = true, .decimals = 2},
    {"forget_accuracy", "its accuracy on the rows that left", .percent = true, .decimals = 2},
    {"membership_auc", "the membership attack's AUC", .decimals = 3}};

// Of `own` times the arm's value, plus `original` times the original's, less the retrained model's
// times their sum.
static ft_paired contrast(ft_arena *arena, const ft_arm_result *arm, const char *column, double own,
                          double original) {
    const char *before = ft_format(arena, "%s_original", column),
               *after = ft_format(arena, "%s_retrained", column);
    double *values = FT_NEW(arena, double, arm->seeds);
    int count = 0;
    for (int seed = 0; seed < arm->seeds; seed++) {
        const ft_stored_run *run = arm->runs[seed];
        const double retrained = ft_stored_metric(run, after);
        values[count] = own * (ft_stored_metric(run, column) - retrained) +
                        original * (ft_stored_metric(run, before) - retrained);
        count += isfinite(values[count]) != 0;
    }
    return ft_paired_of(values, FT_NEW(arena, double, count), count);
}

static const ft_measure *telling_sign(ft_arena *arena, const ft_arm_result *arm) {
    for (int i = 0; i < FT_COUNT(SIGNS); i++)
        if (contrast(arena, arm, SIGNS[i].column, 0, 1).ci_low > 0)
            return &SIGNS[i];
    return NULL;
}

static const char *finding(ft_arena *arena, const ft_analysis *analysis, const ft_arm_result *arm,
                           const char *column) {
    // Each holds when both its contrasts are clearly above 0. The first that holds is said.
    const struct {
        const char *firm, *unsure;
        double contrasts[2][2];
    } claims[] = {
        {"overshoots, which itself marks the rows", "may overshoot", {{-1, -NEAR}, {-1, -NEAR}}},
        {"forgets", "may forget", {{-1, NEAR}, {-1, NEAR}}},
        {"does not forget", "may not forget", {{1, NEAR - 1}, {1, NEAR - 1}}},
        {"forgets only in part", "may forget only in part", {{1, 0}, {-1, 1}}},
    };
    const double level = FT_ALPHA / FT_MAX(analysis->manifest->arm_count - 1, 1);
    for (int i = 0; i < FT_COUNT(claims); i++) {
        bool holds = true, is_firm = arm->doubt == FT_NOTES;
        for (int k = 0; k < 2; k++) {
            const ft_paired test =
                contrast(arena, arm, column, claims[i].contrasts[k][0], claims[i].contrasts[k][1]);
            holds &= test.ci_low > 0;
            is_firm &= test.p < level;
        }
        if (holds)
            return is_firm ? claims[i].firm : claims[i].unsure;
    }
    return "is not shown to forget";
}

static const char *mean_text(ft_arena *arena, const ft_arm_result *arm, const ft_measure *sign,
                             const char *suffix) {
    const double mean = ft_over_seeds(arm, ft_format(arena, "%s%s", sign->column, suffix)).mean;
    return ft_format(arena, "%s%s", ft_number_text(arena, sign, mean, false),
                     sign->percent ? "%" : "");
}

const char *ft_forgetting_verdict(ft_arena *arena, const ft_analysis *analysis,
                                  const ft_arm_result *arm) {
    if (ft_over_seeds(arm, "forget_accuracy_retrained").n < 2)
        return NULL;
    const ft_measure *sign = telling_sign(arena, arm);
    if (!sign)
        return ft_format(arena, "Whether %s forgets cannot be told.", arm->name);
    return ft_format(arena,
                     "%s %s: %s is %s, against %s for the original and %s for the retrained model.",
                     arm->name, finding(arena, analysis, arm, sign->column), sign->label,
                     mean_text(arena, arm, sign, ""), mean_text(arena, arm, sign, "_original"),
                     mean_text(arena, arm, sign, "_retrained"));
}

static bool unlearns(const ft_arm_result *arm) {
    return ft_over_seeds(arm, "unlearn_seconds").n > 0;
}

void ft_judge_by_stayers(const ft_analysis *analysis, ft_setting_result *setting) {
    bool any = false, all_have_it = true;
    for (const ft_arm_result *arm = setting->arms;
         arm < setting->arms + analysis->manifest->arm_count; arm++) {
        any |= unlearns(arm);
        all_have_it &= ft_over_seeds(arm, "retained_client_mean").n == arm->done;
    }
    if (!any || !all_have_it || !ft_judge_by(analysis, setting, "retained_", "retained_accuracy"))
        return;
    setting->judged.metric = "accuracy";
    setting->judged.caption = "Accuracy of the clients who stay,";
    setting->judged.leaves_some_out = true;
}

void ft_caution_of_unlearning(ft_review *review) {
    for (int a = 0; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        if (unlearns(arm) && !review->setting->judged.leaves_some_out)
            ft_raise_caution(
                review, a, FT_WITHHOLDS,
                "The first tables count the leaver, who is meant to lose, so there is no verdict. "
                "A verdict needs every arm to be audited, by a fedtrial later than 0.1.0.");
        else if (ft_over_seeds(arm, "forget_accuracy_retrained").n > 1 &&
                 !telling_sign(review->arena, arm))
            ft_raise_caution(
                review, a, FT_NOTES,
                "No measure clearly tells the original model from the retrained one, so "
                "doing nothing looks as good as unlearning. A backdoor, a rarer leaver or "
                "more seeds would give the audit something to find.");
    }
}
