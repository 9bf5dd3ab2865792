// A method has forgotten when it is near the retrained model, in a measure that clearly tells the
// original from the retrained one. Each claim is a paired test of one contrast of the three.
#include "unlearning/verdict.h"

#include <math.h>
#include <string.h>

// A model is near another within this share of the gap between the original and the retrained.
static const double NEAR = 0.25;

// An AUC this close to 0.5 misleads nobody, however sure the difference is.
static const double CONTROL_SLACK = 0.02;

// Each is higher in a model that remembers. The first that shows a gap is used.
static const ft_measure SIGNS[] = {
    {"deployed_backdoor_success", "its backdoor's success in the clients' models", .percent = true,
     .decimals = 2},
    {"backdoor_success", "its backdoor's success", .percent = true, .decimals = 2},
    {"forget_accuracy", "its accuracy on the rows that left", .percent = true, .decimals = 2},
    {"membership_auc", "the membership attack's AUC", .decimals = 3}};

// A sign's columns: the arm's, and those of the models that it is judged against.
typedef struct {
    const ft_measure *sign; // NULL when none shows a gap
    const char *own, *original, *retrained;
} evidence;

typedef struct {
    const double *values; // by seed
    int count;
} contrast;

// `own` times the arm's value, plus `original` times the original's, less the retrained model's
// times their sum.
static contrast contrast_of(ft_arena *arena, const ft_arm_result *arm, evidence columns, double own,
                            double original) {
    double *values = FT_NEW(arena, double, arm->seeds);
    int count = 0;
    for (int seed = 0; seed < arm->seeds; seed++) {
        const ft_stored_run *run = arm->runs[seed];
        const double retrained = ft_stored_metric(run, columns.retrained);
        values[count] = own * (ft_stored_metric(run, columns.own) - retrained) +
                        original * (ft_stored_metric(run, columns.original) - retrained);
        count += isfinite(values[count]) != 0;
    }
    return (contrast){values, count};
}

static bool is_clearly_positive(contrast of) {
    const ft_moments moments = ft_moments_of(of.values, of.count);
    return moments.mean - ft_margin_of(moments) > 0;
}

// The columns of a request of a list have a `prefix`, and `when` may be "_then".
static evidence telling_sign(ft_arena *arena, const ft_arm_result *arm, const char *prefix,
                             const char *when) {
    for (const ft_measure *sign = SIGNS; sign < SIGNS + FT_COUNT(SIGNS); sign++) {
        const evidence columns = {sign, ft_format(arena, "%s%s%s", prefix, sign->column, when),
                                  ft_format(arena, "%s%s_original", prefix, sign->column),
                                  ft_format(arena, "%s%s%s_retrained", prefix, sign->column, when)};
        if (is_clearly_positive(contrast_of(arena, arm, columns, 0, 1)))
            return columns;
    }
    return (evidence){0};
}

static const char *finding(ft_arena *arena, const ft_arm_result *arm, evidence columns,
                           double level) {
    // Each holds when both its contrasts are clearly above 0. The first that holds is said.
    const struct {
        const char *firm, *unsure;
        double contrasts[2][2];
    } claims[] = {
        {"overshoots, so an attacker could pick out the rows",
         "may overshoot",
         {{-1, -NEAR}, {-1, -NEAR}}},
        {"forgets", "may forget", {{-1, NEAR}, {-1, NEAR}}},
        {"does not forget", "may fail to forget", {{1, NEAR - 1}, {1, NEAR - 1}}},
        {"forgets only in part", "may forget only in part", {{1, 0}, {-1, 1}}},
    };
    for (int i = 0; i < FT_COUNT(claims); i++) {
        contrast both[2];
        for (int k = 0; k < 2; k++)
            both[k] = contrast_of(arena, arm, columns, claims[i].contrasts[k][0],
                                  claims[i].contrasts[k][1]);
        if (!is_clearly_positive(both[0]) || !is_clearly_positive(both[1]))
            continue;
        const bool is_firm = arm->doubt == FT_NOTES &&
                             ft_sign_flip_p(both[0].values, both[0].count) < level &&
                             ft_sign_flip_p(both[1].values, both[1].count) < level;
        return is_firm ? claims[i].firm : claims[i].unsure;
    }
    return "is not shown to forget";
}

static const char *mean_text(ft_arena *arena, const ft_arm_result *arm, const ft_measure *sign,
                             const char *column) {
    return ft_format(arena, "%s%s",
                     ft_number_text(arena, sign, ft_over_seeds(arm, column).mean, false),
                     sign->percent ? "%" : "");
}

static const char *on_single_request(ft_arena *arena, const ft_arm_result *arm, double level) {
    const evidence e = telling_sign(arena, arm, "", "");
    if (!e.sign)
        return ft_format(arena, "Whether %s forgets cannot be told.", arm->name);
    return ft_format(
        arena, "%s %s: %s is %s, against %s for the original and %s for the retrained model.",
        arm->name, finding(arena, arm, e, level), e.sign->label,
        mean_text(arena, arm, e.sign, e.own), mean_text(arena, arm, e.sign, e.original),
        mean_text(arena, arm, e.sign, e.retrained));
}

const char *ft_request_prefix(ft_arena *arena, const ft_arm_result *arm, int number) {
    const char *prefix = ft_format(arena, "request_%d.", number);
    return ft_over_seeds(arm, ft_format(arena, "%sforget_rows", prefix)).n > 0 ? prefix : NULL;
}

const char *ft_request_name(ft_arena *arena, const ft_arm_result *arm, int number) {
    const char *column = ft_format(arena, "request_%d.client_name", number);
    const char *client = ft_arm_text(arm, column);
    for (int seed = 0; client && seed < arm->seeds; seed++) {
        const char *const *own = ft_table_texts(&arm->runs[seed]->summary, column);
        if (own && strcmp(*own, client) != 0)
            client = NULL;
    }
    return client && *client ? ft_format(arena, "request %d (%s)", number, client)
                             : ft_format(arena, "request %d", number);
}

static int request_count(ft_arena *arena, const ft_arm_result *arm) {
    int requests = 0;
    while (ft_request_prefix(arena, arm, requests + 1))
        requests++;
    return requests;
}

// Each request of a list is judged when it is served, and all but the last again at the end.
static int verdict_count(ft_arena *arena, const ft_arm_result *arm) {
    return FT_MAX(arm->setting->arm_count - 1, 1) * FT_MAX(2 * request_count(arena, arm) - 1, 1);
}

// The numbers would swamp so many findings, and each request's table has them.
static const char *on_list(ft_arena *arena, const ft_arm_result *arm, int requests, double level) {
    const char *text = "", *signs = NULL;
    bool is_used[FT_COUNT(SIGNS)] = {0};
    for (int number = 1; number <= requests; number++) {
        const char *prefix = ft_request_prefix(arena, arm, number), *found[2];
        const int times = number < requests ? 2 : 1;
        for (int i = 0; i < times; i++) {
            const evidence e = telling_sign(arena, arm, prefix, i + 1 < times ? "_then" : "");
            found[i] = e.sign ? finding(arena, arm, e, level) : "cannot be judged";
            if (e.sign)
                is_used[e.sign - SIGNS] = true;
        }
        const char *later = times == 1 ? ""
                            : strcmp(found[0], found[1]) == 0
                                ? ", both then and at the end"
                                : ft_format(arena, "; at the end it %s", found[1]);
        text = ft_extend(arena, text, " ",
                         ft_format(arena, "On %s, %s %s%s.", ft_request_name(arena, arm, number),
                                   arm->name, found[0], later));
    }
    for (int i = 0; i < FT_COUNT(SIGNS); i++)
        if (is_used[i])
            signs = ft_extend(arena, signs, " or ", SIGNS[i].label);
    return signs ? ft_format(arena, "%s This goes by %s.", text, signs) : text;
}

const char *ft_forgetting_verdict(ft_arena *arena, const ft_analysis *analysis,
                                  const ft_arm_result *arm) {
    (void)analysis;
    if (ft_over_seeds(arm, "forget_accuracy_retrained").n < 2)
        return NULL;
    const int requests = request_count(arena, arm);
    const double level = FT_ALPHA / verdict_count(arena, arm);
    return requests ? on_list(arena, arm, requests, level) : on_single_request(arena, arm, level);
}

static bool has_telling_sign(ft_arena *arena, const ft_arm_result *arm) {
    bool any = telling_sign(arena, arm, "", "").sign;
    const char *prefix = NULL;
    for (int number = 1; !any && (prefix = ft_request_prefix(arena, arm, number)); number++)
        any = telling_sign(arena, arm, prefix, "").sign ||
              telling_sign(arena, arm, prefix, "_then").sign;
    return any;
}

// The retrained model saw neither kind of row, so an attack that measures only membership scores
// 0.5 on it.
static void check_control(ft_review *review, int arm) {
    const ft_moments control = ft_over_seeds(&review->setting->arms[arm], "lira_auc_retrained");
    if (fabs(control.mean - 0.5) > fmax(ft_margin_of(control), CONTROL_SLACK) && control.n > 1)
        ft_raise_caution(review, arm, FT_NOTES,
                         "U-LiRA's control is clearly off 0.5. That happens when the leaver's rows "
                         "differ from the test rows that they "
                         "are paired with, as one hospital's do from the others'. The attack then "
                         "also detects whether a model "
                         "knows that kind of row, so its AUC is too high for a model that does, "
                         "and too low for one that does not.");
}

static void check_seeds(ft_review *review, int a) {
    const ft_arm_result *arm = &review->setting->arms[a];
    const int verdicts = verdict_count(review->arena, arm), fewest = ft_fewest_seeds(verdicts);
    if (request_count(review->arena, arm) > 0 && arm->seeds < fewest)
        FT_RAISE(review, a, FT_NOTES,
                 "These requests need %d tests of forgetting, so with fewer than %d seeds every "
                 "verdict on forgetting says \"may\".",
                 verdicts, fewest);
}

static void check_metric(ft_review *review, int a) {
    const char *metric = ft_arm_text(&review->setting->arms[a], "verdict_metric");
    if (review->setting->judged.leaves_some_out && metric && *metric &&
        strcmp(metric, "accuracy") != 0)
        FT_RAISE(review, a, FT_NOTES,
                 "evaluate.metric is %s, but the tables and verdicts of unlearning go by accuracy. "
                 "The table of clients in results.h5 has each client's %s.",
                 metric, metric);
}

static int64_t rounds_played(const ft_arm_result *arm) {
    for (int seed = 0; seed < arm->seeds; seed++)
        if (arm->runs[seed]->state == FT_RUN_DONE)
            return arm->runs[seed]->by_round[0].rows;
    return 0;
}

// A model that is still improving gains from any round, whether or not that round unlearns.
static void check_rounds(ft_review *review, int a) {
    const ft_setting_result *setting = review->setting;
    if (setting->judged.leaves_some_out && ft_leads(review, a, 1) &&
        rounds_played(&setting->arms[a]) > rounds_played(setting->arms))
        FT_RAISE(review, a, FT_NOTES,
                 "It plays more rounds than %s. If training had not levelled off, that alone may "
                 "explain its lead among the clients who stay.",
                 setting->arms->name);
}

static bool unlearns(const ft_arm_result *arm) {
    return ft_over_seeds(arm, "unlearn_seconds").n > 0;
}

void ft_judge_by_stayers(const ft_analysis *analysis, ft_setting_result *setting) {
    bool any = false, all_have_it = true;
    for (const ft_arm_result *arm = setting->arms; arm < setting->arms + setting->arm_count;
         arm++) {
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
        check_control(review, a);
        check_seeds(review, a);
        check_metric(review, a);
        check_rounds(review, a);
        if (unlearns(arm) && !review->setting->judged.leaves_some_out)
            ft_raise_caution(
                review, a, FT_WITHHOLDS,
                "The first tables count the leaver, who is meant to lose, so there is no verdict. "
                "A verdict needs every arm to be audited, by a fedtrial later than 0.1.0.");
        else if (ft_over_seeds(arm, "forget_accuracy_retrained").n > 1 &&
                 !has_telling_sign(review->arena, arm))
            ft_raise_caution(
                review, a, FT_NOTES,
                "No measure clearly tells the original model from the retrained one, so "
                "doing nothing looks as good as unlearning. A backdoor, a rarer leaver or "
                "more seeds would give the audit something to find.");
    }
}
