// Cautions that follow from how a study is set up, and so can be known before it runs.
#include <math.h>
#include <string.h>

#include "report/cautions.h"

// Smaller ratios of clients' sizes or of arms' work, and smaller shares of the test rows, are let
// pass.
static const double UNEQUAL = 1.5, MANY_ROWS = 0.05;

static void raise_component_caution(ft_review *review, int a, int first_seed,
                                    const ft_column *column, ft_caution_effect effect) {
    const ft_arm_result *arm = &review->setting->arms[a];
    int seeds = 0, designed = 0;
    for (int seed = 0; seed < arm->seeds; seed++) {
        const bool has = ft_table_find(&arm->runs[seed]->design, column->name) != NULL;
        if (has && seed < first_seed)
            return;
        seeds += has;
        designed += arm->runs[seed]->design.rows > 0;
    }
    if (seeds == designed)
        ft_raise_caution(review, a, effect, column->texts[0]);
    else
        FT_RAISE(review, a, effect, "On %d of %d seeds: %s", seeds, designed, column->texts[0]);
}

static void from_components(ft_review *review) {
    for (int a = 0; a < review->arm_count; a++)
        for (int seed = 0; seed < review->setting->arms[a].seeds; seed++) {
            const ft_table *design = &review->setting->arms[a].runs[seed]->design;
            for (int i = 0; design->rows > 0 && i < design->count * FT_CAUTION_EFFECTS; i++) {
                const ft_column *column = &design->columns[i / FT_CAUTION_EFFECTS];
                const char *prefix = ft_caution_prefixes[i % FT_CAUTION_EFFECTS];
                if (column->type == FT_STRING && strncmp(column->name, prefix, strlen(prefix)) == 0)
                    raise_component_caution(review, a, seed, column, i % FT_CAUTION_EFFECTS);
            }
        }
}

static void unscored_rows(ft_review *review) {
    for (int a = 0; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        const double rows = ft_design_mean(arm, "unscored_rows");
        const double all = rows + ft_design_mean(arm, "scored_rows");
        const double classes = ft_design_mean(arm, "unscored_classes");
        if (classes > 0 || rows > MANY_ROWS * all)
            FT_RAISE(review, a, FT_NOTES,
                     "%.0f of the %.0f test rows%s belong to no client, and go unscored.", rows,
                     all,
                     classes > 0 ? ft_format(review->arena, ", with %.3g whole class%s,", classes,
                                             classes == 1 ? "" : "es")
                                 : "");
    }
}

static void scored_alike(ft_review *review) {
    const ft_arm_result *baseline = review->setting->arms;
    for (int a = 1; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        bool other_classes = false;
        for (int seed = 0; seed < arm->seeds; seed++) {
            const ft_stored_run *own = arm->runs[seed], *base = baseline->runs[seed];
            other_classes |= own->design.rows && base->design.rows &&
                             strcmp(ft_table_text(&own->design, "unscored_digest"),
                                    ft_table_text(&base->design, "unscored_digest")) != 0;
        }
        const double rows = ft_design_mean(arm, "scored_rows"),
                     base = ft_design_mean(baseline, "scored_rows");
        const double left_out =
            ft_design_mean(arm, "unscored_rows") - ft_design_mean(baseline, "unscored_rows");
        if (other_classes)
            FT_RAISE(review, a, FT_WITHHOLDS,
                     "Its scores are on other classes than those of %s, so it gets no verdict.",
                     baseline->name);
        else if (fabs(left_out) > MANY_ROWS * base)
            FT_RAISE(review, a, FT_QUALIFIES, "It is scored on %.0f test rows, and %s on %.0f.",
                     rows, baseline->name, base);
    }
}

static bool differ_in(const ft_stored_run *a, const ft_stored_run *b, const char *name) {
    const char *own = ft_table_text(&a->design, name), *other = ft_table_text(&b->design, name);
    return *own && *other && strcmp(own, other) != 0;
}

// A study that compares weightings under one method means them to differ.
static void weighted_alike(ft_review *review) {
    static const char UNIFORMLY[] = "without regard to their sizes", BY_ROWS[] = "by their rows";
    const ft_arm_result *baseline = review->setting->arms;
    for (int a = 1; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        const ft_stored_run *own = ft_designed_run(arm), *base = ft_designed_run(baseline);
        if (!differ_in(own, base, "weighting") || !(ft_design_mean(arm, "size_ratio") > UNEQUAL) ||
            (differ_in(own, base, "asked_weighting") && !differ_in(own, base, "method")))
            continue;
        const bool is_uniform = strcmp(ft_table_text(&own->design, "weighting"), "uniform") == 0;
        FT_RAISE(review, a, FT_QUALIFIES,
                 "Clients are weighted %s, but under %s %s. That alone may explain a difference. "
                 "Set train.weighting: uniform to compare like with like.",
                 is_uniform ? UNIFORMLY : BY_ROWS, baseline->name,
                 is_uniform ? BY_ROWS : UNIFORMLY);
    }
}

// What a method adds to the study's training, such as a second pass, is part of the method.
static void like_work(ft_review *review) {
    const ft_arm_result *baseline = review->setting->arms;
    for (int a = 1; a < review->arm_count; a++) {
        const ft_arm_result *arm = &review->setting->arms[a];
        const double ratio = ft_design_mean(arm, "work") / ft_design_mean(baseline, "work");
        const int busier = (ratio > UNEQUAL) - (ratio < 1 / UNEQUAL);
        if (busier && differ_in(ft_designed_run(arm), ft_designed_run(baseline), "method") &&
            (review->analysis->is_plan || ft_leads(review, a, busier)))
            FT_RAISE(review, a, FT_QUALIFIES,
                     "It is given %.2g times the training of %s, counted in rows, which alone may "
                     "explain a difference.",
                     ratio, baseline->name);
    }
}

// A better point beyond the edge would help only the arm that was tuned.
static void tuned_inside_grid(ft_review *review) {
    ft_arm_result *arms = review->setting->arms;
    const bool baseline_at_edge = *ft_table_text(&ft_designed_run(arms)->design, "grid_edges");
    for (int a = 0; a < review->arm_count; a++) {
        const char *edges = ft_table_text(&ft_designed_run(&arms[a])->design, "grid_edges");
        if (*edges)
            FT_RAISE(review, a, a > 0 && ft_leads(review, a, -1) ? FT_QUALIFIES : FT_NOTES,
                     "Tuning chose %s, at the edge of the grid. Widen the grid.", edges);
        if (a > 0 && baseline_at_edge && ft_leads(review, a, 1))
            arms[a].doubt = FT_MAX(arms[a].doubt, FT_QUALIFIES);
    }
}

static void enough_test_rows(ft_review *review) {
    const ft_setting_result *setting = review->setting;
    for (int a = 0; a < review->arm_count && review->arm_count > 1; a++) {
        const double clients = ft_design_mean(&setting->arms[a], "scored_clients");
        if (ft_design_mean(&setting->arms[a], "barely_scored_clients") > clients / 2 &&
            ft_design_mean(&setting->arms[a], "scored_classes") > 0)
            ft_raise_caution(
                review, a, FT_NOTES,
                "Most clients have fewer than 10 test rows, so the tail shows mostly who was "
                "unlucky in them.");
    }
}

ft_caution_rule *const ft_design_rules[] = {from_components,  unscored_rows, scored_alike,
                                            weighted_alike,   like_work,     tuned_inside_grid,
                                            enough_test_rows, NULL};
