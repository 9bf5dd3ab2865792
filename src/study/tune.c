#include "study/tune.h"

#include <math.h>

#include "base/digest.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "store/file.h"
#include "study/run_list.h"

// Higher is better; NaN for a trial that diverged.
static ft_status read_trial_score(const ft_study *study, const char *study_folder, uint64_t run,
                                  double *merit, ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const char *folder = ft_run_folder(arena, study_folder, ft_digest_name(arena, run));
    ft_file *file = ft_file_open(arena, ft_format(arena, "%s/" FT_RESULT_FILE, folder));
    const ft_metric metrics[] = {FT_VALIDATION_ACCURACY, FT_VALIDATION_LOSS};
    double values[FT_COUNT(metrics)] = {0};
    for (int i = 0; i < FT_COUNT(metrics); i++)
        ft_get_rows(file, ft_format(arena, "summary/%s", ft_metric_names[metrics[i]]), FT_FLOAT64,
                    0, 1, 1, &values[i]);
    const bool by_accuracy = study->tune->metric == FT_TUNE_ACCURACY && !isnan(values[0]);
    *merit = by_accuracy ? values[0] : -values[1];
    const ft_status status = ft_file_status(file, error);
    ft_arena_destroy(arena);
    return status;
}

ft_status ft_tune_choose(const ft_study *study, const ft_cell *cell, const char *study_folder,
                         int *best, ft_error *error) {
    double best_total = -INFINITY;
    *best = -1;
    for (int point = 0; point < cell->count; point++) {
        double total = 0, merit = 0;
        for (int64_t i = 0; i < study->tune->seeds; i++) {
            const uint64_t run = ft_run_digest(&cell->trials[point], FT_FIRST_TUNING_SEED + i);
            FT_TRY(read_trial_score(study, study_folder, run, &merit, error));
            total += merit;
        }
        if (total > best_total)
            best_total = total, *best = point;
    }
    return FT_OK;
}
