// The two tables of a setting: where each arm stands, and how it differs from the baseline.
#include <math.h>
#include <string.h>

#include "report/sections.h"

// What a setting's tables show side by side.
typedef struct {
    int count;
    ft_measure_id measures[3];
    const char *mean_caption, *difference_unit;
} shown_measures;

static const shown_measures ON_ACCURACY = {3,
                                           {FT_MEASURE_MEAN, FT_MEASURE_TAIL, FT_MEASURE_WORST},
                                           "Client accuracy in percent",
                                           " in points"};
static const shown_measures ON_LOSS = {1, {FT_MEASURE_LOSS}, "Test loss", ""};

static const shown_measures *shown_in(const ft_setting_result *setting) {
    return setting->by_loss ? &ON_LOSS : &ON_ACCURACY;
}

// Losses have no natural scale, so very large and very small ones get an exponent.
static const char *number_text(ft_arena *arena, const ft_measure *measure, double value,
                               bool sign) {
    if (isnan(value))
        return "-";
    if (!measure->decimals && value != 0 && (fabs(value) >= 1e5 || fabs(value) < 1e-3))
        return ft_format(arena, sign ? "%+.2e" : "%.2e", value);
    return ft_format(arena, sign ? "%+.*f" : "%.*f", measure->decimals ? measure->decimals : 4,
                     measure->percent ? 100 * value : value);
}

const char *ft_margin_text(ft_arena *arena, ft_moments moments, double scale, int decimals) {
    if (moments.n < 2)
        return moments.n ? ft_format(arena, "%.*f", decimals, moments.mean * scale) : "-";
    return ft_format(arena, "%.*f (%.*f)", decimals, moments.mean * scale, decimals,
                     ft_margin_of(moments) * scale);
}

ft_table ft_arm_table(ft_arena *arena, const ft_manifest *manifest, int first) {
    ft_table table = {.arena = arena, .rows = manifest->arm_count - first};
    memcpy(ft_table_add_texts(&table, "arm"), manifest->arms + first,
           (size_t)table.rows * sizeof *manifest->arms);
    return table;
}

// Pads the texts on the left to one length, so that the parts of a column's cells line up.
static void align(ft_arena *arena, const char **texts, int64_t count) {
    int widest = 0;
    for (int64_t i = 0; i < count; i++)
        widest = FT_MAX(widest, (int)strlen(texts[i]));
    for (int64_t i = 0; i < count; i++)
        texts[i] = ft_format(arena, "%*s", widest, texts[i]);
}

static void add_mean(ft_table *table, const ft_measure *measures, const ft_arm_result *arms, int id,
                     bool with_std) {
    ft_arena *arena = table->arena;
    const char **cells = ft_table_add_texts(table, measures[id].heading);
    for (int a = 0; a < table->rows; a++) {
        const double std = arms[a].moments[id].std;
        if (with_std && !isnan(std))
            cells[a] = ft_format(arena, " (%s)", number_text(arena, &measures[id], std, false));
    }
    align(arena, cells, table->rows);
    for (int a = 0; a < table->rows; a++)
        cells[a] =
            ft_format(arena, "%s%s",
                      number_text(arena, &measures[id], arms[a].moments[id].mean, false), cells[a]);
}

static bool any_value(const ft_arm_result *arms, int count, ft_measure_id id, int least) {
    for (int a = 0; a < count; a++)
        if (arms[a].moments[id].n >= least)
            return true;
    return false;
}

static bool any_differs(const ft_arm_result *arms, int count, ft_measure_id id,
                        ft_measure_id other) {
    for (int a = 0; a < count; a++)
        if (fabs(arms[a].moments[id].mean - arms[a].moments[other].mean) > 0)
            return true;
    return false;
}

void ft_show_means(ft_document *document, const ft_manifest *manifest,
                   const ft_setting_result *setting, ft_shown *seen) {
    const ft_arm_result *arms = setting->arms;
    const int count = manifest->arm_count;
    const shown_measures *on = shown_in(setting);
    if (!any_value(arms, count, on->measures[0], 1))
        return;
    ft_table table = ft_arm_table(document->arena, manifest, 0);
    const char **seeds = ft_table_add_texts(&table, "seeds");
    for (int a = 0; a < count; a++)
        seeds[a] = ft_format(document->arena, "%d", arms[a].done);
    for (int m = 0; m < on->count; m++)
        add_mean(&table, ft_measures, arms, on->measures[m], true);
    if (!setting->by_loss) {
        add_mean(&table, ft_measures, arms, FT_MEASURE_JAIN, false);
        seen->accuracy = true;
    }
    if (any_value(arms, count, FT_MEASURE_HARMED, 1)) {
        add_mean(&table, ft_measures, arms, FT_MEASURE_HARMED, false);
        seen->harmed = true;
    }
    const ft_measure_id pooled = setting->by_loss ? FT_MEASURE_LOSS : FT_MEASURE_ACCURACY;
    const ft_measure_id global = setting->by_loss ? FT_MEASURE_GLOBAL_LOSS : FT_MEASURE_GLOBAL;
    if (!setting->by_loss)
        add_mean(&table, ft_measures, arms, pooled, false);
    if (any_differs(arms, count, global, pooled)) {
        add_mean(&table, ft_measures, arms, global, false);
        seen->global = true;
    }
    FT_SAY(document, FT_BLOCK_PARAGRAPH, "%s%s:", on->mean_caption,
           any_value(arms, count, on->measures[0], 2) ? ", mean (standard deviation) over seeds"
                                                      : "");
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
}

static void add_difference(ft_table *table, const ft_measure *measures, const ft_arm_result *arms,
                           int id) {
    ft_arena *arena = table->arena;
    const char **cells = ft_table_add_texts(table, ft_format(arena, "%s ", measures[id].heading));
    for (int a = 0; a < table->rows; a++) {
        const ft_paired *d = &arms[a].versus[id].paired;
        if (!isnan(d->ci_low))
            cells[a] =
                ft_format(arena, " [%s, %s]", number_text(arena, &measures[id], d->ci_low, true),
                          number_text(arena, &measures[id], d->ci_high, true));
    }
    align(arena, cells, table->rows);
    for (int a = 0; a < table->rows; a++) {
        const ft_comparison *comparison = &arms[a].versus[id];
        cells[a] = ft_format(arena, "%s%s%c",
                             number_text(arena, &measures[id], comparison->paired.mean_diff, true),
                             cells[a], ft_is_significant(comparison) ? '*' : ' ');
    }
}

void ft_show_differences(ft_document *document, const ft_manifest *manifest,
                         const ft_setting_result *setting, ft_shown *seen) {
    const shown_measures *on = shown_in(setting);
    ft_table table = ft_arm_table(document->arena, manifest, 1);
    const char **counts = FT_NEW(document->arena, const char *, table.rows);
    int fewest = manifest->seed_count, most = 0;
    for (int a = 0; a < table.rows; a++) {
        const int pairs = (int)setting->arms[a + 1].versus[on->measures[0]].paired.n;
        counts[a] = ft_format(document->arena, "%d", pairs);
        fewest = FT_MIN(fewest, pairs);
        most = FT_MAX(most, pairs);
    }
    if (most == 0)
        return;
    if (fewest < manifest->seed_count)
        ft_table_add(&table, (ft_column){"pairs", FT_STRING, .texts = counts});
    for (int m = 0; m < on->count; m++)
        add_difference(&table, ft_measures, setting->arms + 1, on->measures[m]);
    FT_SAY(document, FT_BLOCK_PARAGRAPH, "Paired difference from %s%s%s:", manifest->arms[0],
           on->difference_unit,
           most > 1 ? " [95% interval]" : " (one seed gives no interval and no verdict)");
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
    seen->differences |= most > 1;
}

void ft_show_measures(ft_document *document, const ft_analysis *analysis,
                      const ft_setting_result *setting, const char *caption, const int *measures,
                      int count) {
    const ft_manifest *manifest = analysis->manifest;
    ft_table means = ft_arm_table(document->arena, manifest, 0);
    ft_table differences = ft_arm_table(document->arena, manifest, 1);
    bool any_pairs = false;
    for (int m = 0; m < count; m++) {
        add_mean(&means, analysis->measures, setting->arms, measures[m], true);
        add_difference(&differences, analysis->measures, setting->arms + 1, measures[m]);
        for (int a = 1; a < manifest->arm_count; a++)
            any_pairs |= setting->arms[a].versus[measures[m]].paired.n > 1;
    }
    FT_SAY(document, FT_BLOCK_PARAGRAPH, "%s, mean (standard deviation) over seeds:", caption);
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = means});
    if (!any_pairs)
        return;
    FT_SAY(document, FT_BLOCK_PARAGRAPH,
           "Their paired difference from %s [95%% interval]:", manifest->arms[0]);
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = differences});
}
