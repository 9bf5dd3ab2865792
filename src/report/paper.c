// The table for a paper: a LaTeX float that needs the package booktabs.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "report/latex.h"
#include "report/sections.h"

static void add_column(ft_paper_columns *columns, int measure) {
    for (int i = 0; i < columns->count; i++)
        if (columns->measures[i] == measure)
            return;
    columns->measures[columns->count++] = measure;
}

static void choose_defaults(ft_arena *arena, const ft_analysis *analysis,
                            ft_paper_columns *columns) {
    for (int s = 0; s < analysis->manifest->setting_count; s++) {
        add_column(columns, analysis->settings[s].judged.mean);
        add_column(columns, analysis->settings[s].judged.tail);
    }
    for (ft_part_list part = analysis->parts; *part; part++) {
        int count = 0;
        const char **names =
            ft_split(arena, (*part)->paper_metrics ? (*part)->paper_metrics : "", ',', &count);
        for (int i = 0; i < count; i++) {
            const int measure = ft_measure_index(analysis, names[i]);
            if (measure >= 0 && ft_any_value(analysis->cells, analysis->cell_count, measure, 1))
                add_column(columns, measure);
        }
    }
}

ft_status ft_choose_paper_columns(ft_arena *arena, const ft_analysis *analysis, const char *metrics,
                                  ft_paper_columns *columns, ft_error *error) {
    *columns = (ft_paper_columns){0, FT_NEW(arena, int, analysis->measure_count)};
    if (!metrics) {
        choose_defaults(arena, analysis, columns);
        return FT_OK;
    }
    const char **known = FT_NEW(arena, const char *, analysis->measure_count);
    int known_count = 0, count = 0;
    for (int m = 0; m < analysis->measure_count; m++)
        if (ft_any_value(analysis->cells, analysis->cell_count, m, 1))
            known[known_count++] = analysis->measures[m].column;
    const char **names = ft_split(arena, metrics, ',', &count);
    for (int i = 0; i < count; i++) {
        const char *name = names[i] + strspn(names[i], " ");
        int k = 0;
        while (k < known_count && !ft_same_name(known[k], name))
            k++;
        if (k == known_count)
            return FT_FAIL(error, FT_BAD_INPUT, "--metrics: %s '%.100s'; %s",
                           ft_measure_index(analysis, name) < 0 &&
                                   ft_any_run_has(analysis->collection, name)
                               ? "a paper's table cannot show the stored column"
                               : "the study has no values of",
                           name, ft_suggest(arena, name, known, known_count));
        add_column(columns, ft_measure_index(analysis, known[k]));
    }
    return FT_OK;
}

// -1 where the arms cannot be ranked.
static int best_arm(const ft_analysis *analysis, const ft_setting_result *setting, int id) {
    const ft_measure *measure = &analysis->measures[id];
    const double sign = measure->lower_is_better ? -1 : 1;
    int best = -1;
    for (int a = 0; a < setting->arm_count; a++) {
        const ft_arm_result *arm = &setting->arms[a];
        if (arm->doubt == FT_WITHHOLDS)
            return -1;
        if (arm->moments[id].n > 0 && (best < 0 || sign * arm->moments[id].mean >
                                                       sign * setting->arms[best].moments[id].mean))
            best = a;
    }
    return measure->use == FT_COMPARED && !measure->is_unranked && setting->arm_count > 1 ? best
                                                                                          : -1;
}

static void fill_cells(ft_arena *arena, const ft_analysis *analysis,
                       const ft_setting_result *setting, int id, const char **cells) {
    const int best = best_arm(analysis, setting, id);
    const ft_comparison *versus =
        best < 0 ? NULL : ft_compare_with(arena, analysis, setting, best, id);
    for (int a = 0; a < setting->arm_count; a++) {
        const ft_moments moments = setting->arms[a].moments[id];
        const bool is_bold = versus && moments.n > 0 && !ft_is_firm(&versus[a]);
        cells[a] = ft_format(arena, "%s%s", is_bold ? FT_LATEX_BOLD : "",
                             ft_moments_text(arena, &analysis->measures[id], moments));
    }
}

// A row for each setting and arm.
static ft_table whole_table(ft_arena *arena, const ft_analysis *analysis,
                            ft_paper_columns columns) {
    const ft_manifest *manifest = analysis->manifest;
    const int arms = manifest->arm_count;
    ft_table table = {.arena = arena, .rows = analysis->cell_count};
    const char **labels = ft_table_add_texts(&table, "");
    for (int64_t row = 0; row < table.rows; row++) {
        const ft_arm_result *arm = &analysis->cells[row];
        labels[row] = ft_printable(
            arena, arm->done == arm->seeds
                       ? arm->name
                       : ft_format(arena, "%s (%d of %d seeds)", arm->name, arm->done, arm->seeds));
    }
    for (int c = 0; c < columns.count; c++) {
        const ft_measure *measure = &analysis->measures[columns.measures[c]];
        const char **cells = FT_NEW(arena, const char *, table.rows);
        for (int s = 0; s < manifest->setting_count; s++)
            fill_cells(arena, analysis, &analysis->settings[s], columns.measures[c],
                       cells + (size_t)s * arms);
        // The report's own column "AUC" is the clients' mean, so a bare label would mislead.
        const bool hides_pooling = measure->heading && strcmp(measure->heading, "pooled") == 0 &&
                                   !strstr(measure->label, "ooled");
        const char *heading =
            ft_format(arena, "%s%s%s", ft_printable(arena, measure->label),
                      hides_pooling ? ", pooled" : "", measure->percent ? " (%)" : "");
        ft_table_add(&table, (ft_column){heading, FT_STRING, .texts = cells});
    }
    return table;
}

static bool any_bold(const ft_table *table) {
    for (int c = 1; c < table->count; c++)
        for (int64_t row = 0; row < table->rows; row++)
            if (*table->columns[c].texts[row] == *FT_LATEX_BOLD)
                return true;
    return false;
}

static const char *meaning_of_bold(ft_arena *arena, const ft_analysis *analysis,
                                   ft_paper_columns columns) {
    const ft_manifest *manifest = analysis->manifest;
    if (ft_too_few_seeds(arena, manifest->seed_count, manifest->arm_count - 1))
        return " Bold: the best, and those not clearly worse. The seeds are too few to tell any "
               "apart.";
    const ft_arm_result *last = &analysis->settings->arms[manifest->arm_count - 1];
    const char *covered = NULL;
    for (int c = 0; c < columns.count; c++)
        if (last->versus[columns.measures[c]].covers_rows)
            covered =
                ft_extend(arena, covered, ", ", analysis->measures[columns.measures[c]].label);
    return ft_format(arena,
                     " Bold: the best, and those not clearly worse (paired tests over seeds, "
                     "Holm-adjusted, at the 5%% level). %s",
                     covered ? ft_format(arena,
                                         "The tests allow for the choice of test rows in these "
                                         "columns only: %s.",
                                         covered)
                             : "The tests do not allow for the choice of test rows.");
}

static bool shows(const ft_analysis *analysis, ft_paper_columns columns, const char *family) {
    for (int c = 0; c < columns.count; c++)
        if (strstr(analysis->measures[columns.measures[c]].column, family))
            return true;
    return false;
}

// The study's cautions speak only of its main metric, but the table may show any.
static const char *on_clients_of_one_class(ft_arena *arena, const ft_analysis *analysis,
                                           ft_paper_columns columns) {
    static const char *const notes[][2] = {
        {"auc_client_", " Clients whose test rows have one class are left out of AUC."},
        {"balanced_accuracy_client_", " Where a client's test rows have one class, always "
                                      "answering it gives a perfect balanced accuracy."},
        {"macro_f1_client_", " Where a client's test rows have one class, always answering it "
                             "gives a perfect macro-F1."}};
    bool any = false;
    for (int a = 0; a < analysis->cell_count; a++)
        any |= ft_over_seeds(&analysis->cells[a], "auc_undefined").mean > 0;
    const char *text = "";
    for (int i = 0; any && i < FT_COUNT(notes); i++)
        if (shows(analysis, columns, notes[i][0]))
            text = ft_format(arena, "%s%s", text, notes[i][1]);
    return text;
}

static const char *caption_notes(ft_arena *arena, const ft_analysis *analysis,
                                 const ft_table *table, ft_paper_columns columns) {
    const char *notes =
        ft_format(arena, "%s%s", any_bold(table) ? meaning_of_bold(arena, analysis, columns) : "",
                  on_clients_of_one_class(arena, analysis, columns));
    for (ft_part_list part = analysis->parts; *part; part++)
        for (int c = 0; (*part)->paper_note && c < columns.count; c++)
            notes = ft_format(
                arena, "%s%s", notes,
                (*part)->paper_note(arena, analysis, &analysis->measures[columns.measures[c]]));
    return notes;
}

static void print_caption(ft_arena *arena, const ft_manifest *manifest, const char *notes,
                          int number, FILE *out) {
    fputs("\\caption{\\protect\\raggedright", out);
    ft_latex_text(
        ft_printable(arena,
                     ft_format(arena, "%s%s%s%s%s", manifest->name, *manifest->name ? ". " : "",
                               manifest->seed_count > 1
                                   ? ft_format(arena, "Mean (standard deviation) over %d seeds.",
                                               manifest->seed_count)
                                   : "One seed.",
                               notes, number > 1 ? " Continued." : "")),
        out);
    fputs("}\n\\smallskip\n\\label{tab:", out);
    for (const char *at = *manifest->name ? manifest->name : "results"; *at; at++)
        fputc(isascii(*at) && isalnum(*at) ? tolower(*at) : '-', out);
    fprintf(out, number > 1 ? "-%d}\n" : "}\n", number);
}

static void print_rows(ft_arena *arena, const ft_analysis *analysis, const ft_table *table,
                       ft_latex_piece piece, int64_t first, int64_t end, FILE *out) {
    const int arms = analysis->manifest->arm_count;
    for (int64_t row = first; row < end; row++) {
        const char *setting = analysis->settings[row / arms].name;
        if (row == first || row % arms == 0) {
            fputs("\\midrule\n", out);
            if (*setting) {
                fprintf(out, "\\multicolumn{%d}{@{}p{%gpt}@{}}{\\raggedright\\itshape",
                        1 + piece.end - piece.first, floor(0.85 * piece.width));
                ft_latex_text(ft_printable(arena, setting), out);
                fputs("} \\\\\n", out);
            }
        }
        ft_latex_row(table, piece, row, out);
    }
}

// Whole settings where they fit. Each one's title takes room too.
static int64_t end_of_float(const ft_table *table, int64_t first, int arms) {
    const int64_t fitting = ft_latex_fitting_rows(table, first, table->rows);
    const int64_t most = FT_MAX(FT_MIN(fitting, 34 * (int64_t)arms / (arms + 3)), 1);
    return first + most == table->rows || most < arms ? first + most : (first + most) / arms * arms;
}

void ft_print_paper(ft_arena *arena, const ft_analysis *analysis, ft_paper_columns columns,
                    FILE *out) {
    const ft_table table = whole_table(arena, analysis, columns);
    fputs("% Needs \\usepackage{booktabs}.\n", out);
    for (const ft_caution *caution = analysis->cautions;
         caution && caution < analysis->cautions + analysis->caution_count; caution++) {
        const char *setting = caution->setting < 0 ? "" : analysis->settings[caution->setting].name;
        fprintf(out, "%% Caution: %s\n",
                ft_printable(arena, ft_extend(arena, setting, ": ", caution->text)));
    }
    const char *notes = caption_notes(arena, analysis, &table, columns);
    int number = 0;
    for (ft_latex_piece piece = {.end = 1}; piece.end < table.count;) {
        piece = ft_latex_fit(&table, piece.end);
        const char *environment = piece.width <= FT_LATEX_COLUMN ? "table" : "table*";
        for (int64_t first = 0, end = 0; first < table.rows; first = end) {
            end = end_of_float(&table, first, analysis->manifest->arm_count);
            fprintf(out, "\\begin{%s}[tp]\n\\centering\n", environment);
            print_caption(arena, analysis->manifest, notes, ++number, out);
            ft_latex_begin(piece, out);
            fputs("\\toprule\n", out);
            ft_latex_row(&table, piece, -1, out);
            print_rows(arena, analysis, &table, piece, first, end, out);
            fprintf(out, "\\bottomrule\n\\end{tabular}\n\\end{%s}\n", environment);
        }
    }
}
