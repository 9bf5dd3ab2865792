#include "report/measures.h"

#include <math.h>
#include <string.h>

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
    [FT_MEASURE_ACCURACY] = COMPARED("accuracy", "Pooled accuracy", "pooled", true, 2, false),
    [FT_MEASURE_LOSS] = COMPARED("loss", "Loss", "loss", false, 0, true),
    [FT_MEASURE_MEAN] = COMPARED("client_mean", "Mean accuracy", "mean", true, 2, false),
    [FT_MEASURE_P10] = COMPARED("client_p10", "10th percentile of accuracy", "p10", true, 2, false),
    [FT_MEASURE_TAIL] = COMPARED("client_tail", "Tail accuracy", "tail", true, 2, false),
    [FT_MEASURE_WORST] = COMPARED("client_worst", "Worst accuracy", "worst", true, 2, false),
    [FT_MEASURE_STD] = COMPARED("client_std", "Deviation of accuracy", "std", true, 2, true),
    [FT_MEASURE_JAIN] = COMPARED("jain", "Jain's index", "Jain", false, 4, false),
    [FT_MEASURE_GLOBAL] =
        COMPARED("global_accuracy", "Global model's accuracy", "global", true, 2, false),
    [FT_MEASURE_GLOBAL_LOSS] = {"global_loss", "Global model's loss", "global", FT_SUMMARISED,
                                false, 0, .lower_is_better = true},
    [FT_MEASURE_HARMED] = {"harmed", "Clients harmed", "harmed", FT_SUMMARISED, true, 1,
                           .lower_is_better = true},
    {"validation_accuracy", "Validation accuracy", .percent = true, .decimals = 2},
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

// "of request 2" for the item request_2 of a list, and "by sex" for a grouping of the rows. The
// Python package words the same labels for results that were stored without them.
static const char *label_for(ft_arena *arena, const char *label, const char *prefix) {
    static const char *const lists[] = {"request_", "backdoor_"};
    for (int i = 0; i < FT_COUNT(lists); i++) {
        const int length = (int)strlen(lists[i]);
        if (strncmp(prefix, lists[i], length) != 0)
            continue;
        const char *number = prefix + length;
        if (*number && number[strspn(number, "0123456789")] == '\0')
            return ft_format(arena, "%s of %.*s %s", label, length - 1, prefix, number);
    }
    return ft_format(arena, "%s by %s", label, prefix);
}

void ft_add_measure(ft_arena *arena, const ft_collection *collection, const ft_measure *measure,
                    ft_measure **measures, int *count) {
    FT_APPEND(arena, *measures, *count, *measure);
    const int first = *count;
    for (int64_t r = 0; *measure->column == '.' && r < collection->run_count; r++) {
        const ft_table *summary = &collection->runs[r].summary;
        for (int c = 0; c < summary->count; c++) {
            const char *name = summary->columns[c].name, *dot = strrchr(name, '.');
            bool is_new = dot && strcmp(dot, measure->column) == 0;
            for (int m = first; is_new && m < *count; m++)
                is_new = strcmp((*measures)[m].column, name) != 0;
            if (!is_new)
                continue;
            ft_measure own = *measure;
            own.column = name;
            own.label =
                label_for(arena, own.label, ft_format(arena, "%.*s", (int)(dot - name), name));
            FT_APPEND(arena, *measures, *count, own);
        }
    }
}

// Losses have no natural scale, so very large and very small ones get an exponent.
const char *ft_number_text(ft_arena *arena, const ft_measure *measure, double value, bool sign) {
    if (isnan(value))
        return "-";
    if (!measure->decimals && value != 0 && (fabs(value) >= 1e5 || fabs(value) < 1e-3))
        return ft_format(arena, sign ? "%+.2e" : "%.2e", value);
    return ft_format(arena, sign ? "%+.*f" : "%.*f", measure->decimals ? measure->decimals : 4,
                     measure->percent ? 100 * value : value);
}
