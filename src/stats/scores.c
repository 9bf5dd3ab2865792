#include "stats/scores.h"

#include <math.h>
#include <stdlib.h>

#include "fedtrial/elementary.h"

const char *const ft_score_names[FT_SCORE_KINDS] = {
    "accuracy", "loss", "balanced_accuracy", "macro_f1", "auc", "perplexity", "majority_accuracy"};

typedef struct {
    int64_t rows, predicted, hits;
} class_counts;

typedef struct {
    double chance;
    int64_t weight;
} positive;

struct ft_scorer {
    const ft_scored_row *rows;
    int64_t count;
    int classes;
    ft_arena *arena;
    const float *logits;
    int width;
    double *chances; // made for the first AUC: one class's for all rows, then the next class's

    // Of the rows being scored. The list of classes keeps the cost from growing with all classes.
    class_counts *counts;
    int32_t *seen;
    int seen_count;
    positive *positives;
};

static void fill_chances(ft_scorer *scorer, int64_t row, const float *logits, int width) {
    double top = -INFINITY, total = 0, *chances = scorer->chances + row;
    for (int c = 0; c < scorer->classes; c++) {
        chances[c * scorer->count] = width > 1 ? logits[c] : (float)c * logits[0];
        top = FT_MAX(top, chances[c * scorer->count]); // fmax here crashes GCC 12 for Arm
    }
    for (int c = 0; c < scorer->classes; c++)
        total += chances[c * scorer->count] = ft_exp(chances[c * scorer->count] - top);
    for (int c = 0; c < scorer->classes; c++)
        chances[c * scorer->count] /= total;
}

static void prepare_ranking(ft_scorer *scorer) {
    const int64_t cells = scorer->count * scorer->classes;
    scorer->chances = FT_NEW(scorer->arena, double, cells);
    scorer->positives = FT_NEW(scorer->arena, positive, scorer->count + 1);
    for (int64_t row = 0; row < scorer->count; row++)
        fill_chances(scorer, row, scorer->logits + row * scorer->width, scorer->width);
}

ft_scorer *ft_scorer_create(ft_arena *arena, const ft_scored_row *rows, int64_t count, int classes,
                            const float *logits, int width) {
    ft_scorer *scorer = FT_NEW(arena, ft_scorer, 1);
    *scorer = (ft_scorer){rows,
                          count,
                          classes,
                          arena,
                          logits,
                          width,
                          .counts = FT_NEW(arena, class_counts, classes),
                          .seen = FT_NEW(arena, int32_t, classes)};
    return scorer;
}

typedef struct {
    int64_t first, end;
    const uint8_t *weights;
} sample;

static int64_t weight_of(sample rows, int64_t row) {
    return rows.weights ? rows.weights[row] : 1;
}

static double mean_over_targets(const ft_scorer *scorer, ft_score_kind kind, sample rows) {
    int64_t hits = 0, targets = 0;
    double loss = 0;
    for (int64_t i = rows.first; i < rows.end; i++) {
        const int64_t weight = weight_of(rows, i), own = weight * scorer->rows[i].targets;
        hits += weight * scorer->rows[i].hits;
        targets += own;
        loss += (double)own * scorer->rows[i].loss;
    }
    return targets ? (kind == FT_SCORE_ACCURACY ? (double)hits : loss) / (double)targets : NAN;
}

static class_counts *counts_of(ft_scorer *scorer, int32_t class) {
    class_counts *counts = &scorer->counts[class];
    if (counts->rows == 0 && counts->predicted == 0)
        scorer->seen[scorer->seen_count++] = class;
    return counts;
}

// Returns the number of rows.
static int64_t count_classes(ft_scorer *scorer, sample rows) {
    while (scorer->seen_count > 0)
        scorer->counts[scorer->seen[--scorer->seen_count]] = (class_counts){0};
    int64_t total = 0;
    for (int64_t i = rows.first; i < rows.end; i++) {
        const ft_scored_row *row = &scorer->rows[i];
        const int64_t weight = weight_of(rows, i);
        if (weight == 0)
            continue;
        total += weight;
        counts_of(scorer, row->label)->rows += weight;
        counts_of(scorer, row->predicted)->predicted += weight;
        scorer->counts[row->label].hits += weight * row->hits;
    }
    return total;
}

static int by_chance(const void *a, const void *b) {
    const double x = ((const positive *)a)->chance, y = ((const positive *)b)->chance;
    return (x > y) - (x < y);
}

// The share of the pairs of a row of the class and another row that are ranked rightly. Ties count
// half.
static double area_under_curve(ft_scorer *scorer, int32_t class, sample rows, int64_t total) {
    if (!scorer->chances)
        prepare_ranking(scorer);
    const double *chances = scorer->chances + class * scorer->count;
    positive *sorted = scorer->positives;
    int64_t count = 0;
    for (int64_t i = rows.first; i < rows.end; i++)
        if (scorer->rows[i].label == class)
            sorted[count++] = (positive){chances[i], weight_of(rows, i)};
    qsort(sorted, (size_t)count, sizeof *sorted, by_chance);
    // Equal chances are merged, and each weight becomes that of this entry and all higher ones.
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++)
        if (distinct > 0 && sorted[distinct - 1].chance == sorted[i].chance)
            sorted[distinct - 1].weight += sorted[i].weight;
        else
            sorted[distinct++] = sorted[i];
    sorted[distinct] = (positive){INFINITY, 0};
    for (int64_t i = distinct - 1; i >= 0; i--)
        sorted[i].weight += sorted[i + 1].weight;
    int64_t halves = 0;
    for (int64_t i = rows.first; i < rows.end; i++) {
        if (scorer->rows[i].label == class || weight_of(rows, i) == 0)
            continue;
        const positive *at = sorted; // the first that is not lower
        for (int64_t left = distinct + 1; left > 1; left -= left / 2)
            at += at[left / 2 - 1].chance < chances[i] ? left / 2 : 0;
        halves += weight_of(rows, i) * (at->weight + at[at->chance == chances[i]].weight);
    }
    return (double)halves / (2 * (double)sorted->weight * (double)(total - sorted->weight));
}

double ft_score_of(ft_scorer *scorer, ft_score_kind kind, int64_t first, int64_t end,
                   const uint8_t *weights) {
    const sample rows = {first, end, weights};
    if (kind == FT_SCORE_ACCURACY || kind == FT_SCORE_LOSS)
        return mean_over_targets(scorer, kind, rows);
    if (kind == FT_SCORE_PERPLEXITY)
        return ft_exp(mean_over_targets(scorer, FT_SCORE_LOSS, rows));
    const int64_t total = count_classes(scorer, rows);
    double sum = 0, terms = 0, most = 0;
    for (int i = 0; i < scorer->seen_count; i++) {
        const int32_t class = scorer->seen[i];
        const class_counts own = scorer->counts[class];
        most = fmax(most, (double)own.rows);
        if (kind == FT_SCORE_MACRO_F1)
            sum += 2 * (double)own.hits / (double)(own.rows + own.predicted), terms++;
        else if (kind == FT_SCORE_BALANCED_ACCURACY && own.rows > 0)
            sum += (double)own.hits / (double)own.rows, terms++;
        else if (kind == FT_SCORE_AUC && scorer->logits && own.rows > 0 && own.rows < total &&
                 (scorer->classes > 2 || class == 1))
            sum += area_under_curve(scorer, class, rows, total), terms++;
    }
    if (kind == FT_SCORE_MAJORITY && total > 0)
        return most / (double)total;
    return terms > 0 ? sum / terms : NAN;
}
