#include "report/analysis.h"

#include <math.h>
#include <string.h>

const ft_measure ft_measures[] = {
    [FT_MEASURE_ACCURACY] = {"accuracy", "Pooled accuracy", "pooled", FT_COMPARED, true, 2, false,
                             NULL},
    [FT_MEASURE_LOSS] = {"loss", "Loss", "loss", FT_COMPARED, false, 0, true, NULL},
    [FT_MEASURE_MEAN] = {"client_mean", "Mean accuracy", "mean", FT_COMPARED, true, 2, false, NULL},
    [FT_MEASURE_P10] = {"client_p10", "10th percentile of accuracy", "p10", FT_COMPARED, true, 2,
                        false, NULL},
    [FT_MEASURE_TAIL] = {"client_tail", "Tail accuracy", "tail", FT_COMPARED, true, 2, false, NULL},
    [FT_MEASURE_WORST] = {"client_worst", "Worst accuracy", "worst", FT_COMPARED, true, 2, false,
                          NULL},
    [FT_MEASURE_STD] = {"client_std", "Deviation of accuracy", "std", FT_COMPARED, true, 2, true,
                        NULL},
    [FT_MEASURE_JAIN] = {"jain", "Jain's index", "Jain", FT_COMPARED, false, 4, false, NULL},
    [FT_MEASURE_GLOBAL] = {"global_accuracy", "Global model's accuracy", "global", FT_COMPARED,
                           true, 2, false, NULL},
    [FT_MEASURE_GLOBAL_LOSS] = {"global_loss", "Global model's loss", "global", FT_SUMMARISED,
                                false, 0, true, NULL},
    [FT_MEASURE_HARMED] = {"harmed", "Clients harmed", "harmed", FT_SUMMARISED, true, 1, true,
                           NULL},
    {"validation_accuracy", "Validation accuracy", .percent = true},
    {"validation_loss", .label = "Validation loss"},
    {"train_loss", .label = "Training loss"},
    {0},
};

bool ft_is_significant(const ft_comparison *comparison) {
    return comparison->p_holm < FT_ALPHA;
}

static bool both_done(const ft_stored_run *a, const ft_stored_run *b) {
    return a->state == FT_RUN_DONE && b->state == FT_RUN_DONE;
}

static bool share_partition(const ft_stored_run *a, const ft_stored_run *b) {
    return both_done(a, b) && strcmp(*ft_table_texts(&a->summary, "partition_digest"),
                                     *ft_table_texts(&b->summary, "partition_digest")) == 0;
}

// Among the clients that both runs scored. Each table lists its clients in ascending order.
static double share_harmed(const ft_table *arm, const ft_table *baseline) {
    const int64_t *ids = ft_table_integers(arm, "client");
    const int64_t *baseline_ids = ft_table_integers(baseline, "client");
    const double *now = ft_table_reals(arm, "accuracy");
    const double *before = ft_table_reals(baseline, "accuracy");
    if (!ids || !baseline_ids || !now || !before)
        return NAN;
    int64_t scored = 0, harmed = 0;
    for (int64_t a = 0, b = 0; a < arm->rows; a++) {
        while (b < baseline->rows && baseline_ids[b] < ids[a])
            b++;
        if (b == baseline->rows || baseline_ids[b] != ids[a] || isnan(now[a]) || isnan(before[b]))
            continue;
        scored++;
        harmed += now[a] < before[b];
    }
    return scored ? (double)harmed / (double)scored : NAN;
}

static ft_moments summarise(const ft_arm_result *arm, const ft_measure *measure) {
    ft_arena *arena = ft_arena_create();
    double *values = FT_NEW(arena, double, arm->seeds);
    const bool is_harmed = strcmp(measure->column, ft_measures[FT_MEASURE_HARMED].column) == 0;
    int count = 0;
    for (int s = 0; s < arm->seeds; s++) {
        values[count] = is_harmed       ? arm->harmed[s]
                        : measure->read ? measure->read(arm->runs[s])
                                        : ft_stored_metric(arm->runs[s], measure->column);
        count += isfinite(values[count]) != 0;
    }
    const ft_moments moments = ft_moments_of(values, count);
    ft_arena_destroy(arena);
    return moments;
}

ft_moments ft_over_seeds(const ft_arm_result *arm, const char *column) {
    return summarise(arm, &(ft_measure){.column = column});
}

const char *ft_arm_text(const ft_arm_result *arm, const char *column) {
    const char *const *texts = NULL;
    for (int seed = 0; seed < arm->seeds && !texts; seed++)
        texts = ft_table_texts(&arm->runs[seed]->summary, column);
    return texts ? texts[0] : NULL;
}

int ft_measure_index(const ft_analysis *analysis, const char *column) {
    for (int m = 0; m < analysis->measure_count; m++)
        if (strcmp(analysis->measures[m].column, column) == 0)
            return m;
    return -1;
}

ft_moments ft_summary_of(const ft_analysis *analysis, const ft_arm_result *arm,
                         const char *column) {
    const int measure = ft_measure_index(analysis, column);
    return measure < 0 ? ft_over_seeds(arm, column) : arm->moments[measure];
}

static void compare(ft_arena *arena, const ft_analysis *analysis, ft_arm_result *arm,
                    const ft_arm_result *baseline, bool by_seed_alone) {
    for (int s = 0; s < arm->seeds; s++) {
        const ft_stored_run *run = arm->runs[s], *other = baseline->runs[s];
        arm->diverged_pairs += run->state == FT_RUN_DIVERGED || other->state == FT_RUN_DIVERGED;
        if (share_partition(run, other))
            arm->harmed[s] = share_harmed(&run->clients, &other->clients);
        else
            arm->mismatched_pairs += both_done(run, other) && !by_seed_alone;
    }
    double *own = FT_NEW(arena, double, arm->seeds), *base = FT_NEW(arena, double, arm->seeds);
    for (int m = 0; m < analysis->measure_count; m++) {
        const ft_measure *measure = &analysis->measures[m];
        int count = 0;
        for (int s = 0; s < arm->seeds && measure->use == FT_COMPARED; s++) {
            if (!by_seed_alone && !share_partition(arm->runs[s], baseline->runs[s]))
                continue;
            own[count] = ft_stored_metric(arm->runs[s], measure->column);
            base[count] = ft_stored_metric(baseline->runs[s], measure->column);
            count += isfinite(own[count] - base[count]) != 0;
        }
        arm->versus[m].paired = ft_paired_of(own, base, count);
    }
}

static void adjust_across_arms(ft_arena *arena, ft_arm_result *arms, int count, int measure) {
    double *p = FT_NEW(arena, double, count);
    for (int a = 0; a < count; a++)
        p[a] = arms[a].versus[measure].paired.p;
    ft_holm(p, count);
    for (int a = 0; a < count; a++)
        arms[a].versus[measure].p_holm = p[a];
}

static ft_setting_result analyse_setting(ft_arena *arena, const ft_analysis *analysis,
                                         int setting) {
    const ft_manifest *manifest = analysis->manifest;
    const int seeds = manifest->seed_count, measures = analysis->measure_count;
    ft_arm_result *arms = FT_NEW(arena, ft_arm_result, manifest->arm_count);
    bool any_done = false, any_accuracy = false;
    for (int a = 0; a < manifest->arm_count; a++) {
        ft_arm_result *arm = &arms[a];
        *arm = (ft_arm_result){
            .name = manifest->arms[a],
            .seeds = seeds,
            .runs =
                analysis->collection->places + ((int64_t)setting * manifest->arm_count + a) * seeds,
            .harmed = FT_NEW(arena, double, seeds),
            .moments = FT_NEW(arena, ft_moments, measures),
            .versus = FT_NEW(arena, ft_comparison, measures),
        };
        for (int s = 0; s < seeds; s++) {
            arm->harmed[s] = NAN;
            arm->done += arm->runs[s]->state == FT_RUN_DONE;
        }
        if (a > 0)
            compare(arena, analysis, arm, arms, manifest->paired_by_seed_alone[a]);
        for (int m = 0; m < measures; m++) {
            arm->moments[m] = summarise(arm, &analysis->measures[m]);
            if (a == 0)
                arm->versus[m].paired = ft_paired_of(NULL, NULL, 0);
        }
        any_done |= arm->done > 0;
        any_accuracy |= arm->moments[FT_MEASURE_MEAN].n > 0;
    }
    for (int m = 0; m < measures; m++)
        adjust_across_arms(arena, arms, manifest->arm_count, m);
    return (ft_setting_result){manifest->settings[setting].name, arms,
                               .by_loss = any_done && !any_accuracy};
}

ft_analysis ft_analyse(ft_arena *arena, const ft_collection *collection, const ft_measure *measures,
                       int measure_count) {
    const ft_manifest *manifest = collection->manifest;
    const ft_analysis analysis = {manifest, collection, measure_count, measures,
                                  FT_NEW(arena, ft_setting_result, manifest->setting_count)};
    for (int s = 0; s < manifest->setting_count; s++)
        analysis.settings[s] = analyse_setting(arena, &analysis, s);
    return analysis;
}
