#include "report/measures.h"

#include <math.h>

#include "base/text.h"

#define COMPARED(column, label, heading, percent, decimals, lower)                                 \
    { column, label, heading, FT_COMPARED, percent, decimals, .lower_is_better = (lower) }
#define OVER_CLIENTS(column, noun, ...)                                                            \
    COMPARED(column "_client_mean", "Mean " noun, "mean", __VA_ARGS__),                            \
        COMPARED(column "_client_tail", "Tail " noun, "tail", __VA_ARGS__),                        \
        COMPARED(column "_client_worst", "Worst " noun, "worst", __VA_ARGS__)
#define FAMILY(column, label, noun, ...)                                                           \
    COMPARED(column, label, "pooled", __VA_ARGS__), OVER_CLIENTS(column, noun, __VA_ARGS__)

const ft_measure ft_measures[] = {
    [FT_MEASURE_ACCURACY] = {"accuracy", "Pooled accuracy", "pooled", FT_COMPARED, true, 2,
                             .lower_is_better = false},
    [FT_MEASURE_LOSS] = {"loss", "Loss", "loss", FT_COMPARED, false, 0, .lower_is_better = true},
    [FT_MEASURE_MEAN] = {"client_mean", "Mean accuracy", "mean", FT_COMPARED, true, 2,
                         .lower_is_better = false},
    [FT_MEASURE_P10] = {"client_p10", "10th percentile of accuracy", "p10", FT_COMPARED, true, 2,
                        .lower_is_better = false},
    [FT_MEASURE_TAIL] = {"client_tail", "Tail accuracy", "tail", FT_COMPARED, true, 2,
                         .lower_is_better = false},
    [FT_MEASURE_WORST] = {"client_worst", "Worst accuracy", "worst", FT_COMPARED, true, 2,
                          .lower_is_better = false},
    [FT_MEASURE_STD] = {"client_std", "Deviation of accuracy", "std", FT_COMPARED, true, 2,
                        .lower_is_better = true},
    [FT_MEASURE_JAIN] = {"jain", "Jain's index", "Jain", FT_COMPARED, false, 4,
                         .lower_is_better = false},
    [FT_MEASURE_GLOBAL] = {"global_accuracy", "Global model's accuracy", "global", FT_COMPARED,
                           true, 2, .lower_is_better = false},
    [FT_MEASURE_GLOBAL_LOSS] = {"global_loss", "Global model's loss", "global", FT_SUMMARISED,
                                false, 0, .lower_is_better = true},
    [FT_MEASURE_HARMED] = {"harmed", "Clients harmed", "harmed", FT_SUMMARISED, true, 1,
                           .lower_is_better = true},
    {"validation_accuracy", "Validation accuracy", .percent = true},
    {"validation_loss", .label = "Validation loss"},
    {"train_loss", .label = "Training loss"},
    FAMILY("balanced_accuracy", "Balanced accuracy", "balanced accuracy", true, 2, false),
    FAMILY("macro_f1", "Macro-F1", "macro-F1", true, 2, false),
    FAMILY("auc", "AUC", "AUC", false, 3, false),
    FAMILY("perplexity", "Perplexity", "perplexity", false, 0, true),
    OVER_CLIENTS("loss", "loss", false, 0, true),
    {"majority_accuracy", "Majority class's accuracy", "majority", FT_SUMMARISED, true, 2,
     .is_unranked = true},
    {"majority_accuracy_client_mean", "Mean accuracy of the majority class", "majority",
     FT_SUMMARISED, true, 2, .is_unranked = true},
    {"rounds_to_target", "Rounds to the target", "rounds", FT_COMPARED, false, 1,
     .lower_is_better = true},
    {0},
};

// Losses have no natural scale, so very large and very small ones get an exponent.
const char *ft_number_text(ft_arena *arena, const ft_measure *measure, double value, bool sign) {
    if (isnan(value))
        return "-";
    if (!measure->decimals && value != 0 && (fabs(value) >= 1e5 || fabs(value) < 1e-3))
        return ft_format(arena, sign ? "%+.2e" : "%.2e", value);
    return ft_format(arena, sign ? "%+.*f" : "%.*f", measure->decimals ? measure->decimals : 4,
                     measure->percent ? 100 * value : value);
}
