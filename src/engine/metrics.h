// Which metrics suit a data set, and a finished run's columns for them.
#ifndef FT_ENGINE_METRICS_H
#define FT_ENGINE_METRICS_H

#include "engine/run.h"

// AUC keeps a number for each row and class, and is left out past this many.
enum { FT_MAX_CHANCES = 1 << 24 };

static inline bool ft_has_row_labels(const ft_samples *samples) {
    return samples->labels && !samples->position_labels;
}

static inline bool ft_can_rank(const ft_samples *samples, int64_t rows) {
    return ft_has_row_labels(samples) && rows * samples->outputs <= FT_MAX_CHANCES;
}

// Where a round's record holds the pooled value of a metric that a study can choose.
static inline ft_metric ft_history_metric(ft_score_kind kind) {
    static const ft_metric places[] = {FT_ACCURACY, FT_TEST_LOSS, FT_BALANCED_ACCURACY,
                                       FT_MACRO_F1, FT_AUC,       FT_PERPLEXITY};
    return places[kind];
}

// Refuses options of `evaluate` that do not suit the data.
ft_status ft_check_metric(const ft_setup *setup, ft_error *error);

// On the leader. Adds the metrics to the summary and the clients; the scorers are NULL if the run
// diverged. Returns the chosen metric on bootstrap samples of the test rows, or no columns.
ft_table ft_describe_metrics(const ft_run *run, ft_scorer *test, ft_scorer *validation,
                             const ft_results *results);

#endif
