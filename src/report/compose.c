#include "report/compose.h"

#include <string.h>

#include "report/sections.h"

// A setting counts for an arm when it has verdicts and pairs, and has lost no pair to divergence.
static void add_win_count(ft_table *table, const ft_analysis *analysis, ft_measure_id id) {
    const bool by_loss = id == FT_MEASURE_LOSS;
    const char **cells = FT_NEW(table->arena, const char *, table->rows);
    bool any = false;
    for (int a = 0; a < table->rows; a++) {
        int wins = 0, ties = 0, losses = 0;
        for (int s = 0; s < analysis->manifest->setting_count; s++) {
            const ft_arm_result *arm = &analysis->settings[s].arms[a + 1];
            const ft_comparison *comparison = &arm->versus[id];
            if (analysis->settings[s].by_loss != by_loss ||
                analysis->settings[s].verdicts_withheld || comparison->paired.n == 0)
                continue;
            any = true;
            if (arm->diverged_pairs > 0)
                continue;
            if (!ft_is_significant(comparison))
                ties++;
            else if ((comparison->paired.mean_diff < 0) == ft_measures[id].lower_is_better)
                wins++;
            else
                losses++;
        }
        cells[a] = ft_format(table->arena, "%d / %d / %d", wins, ties, losses);
    }
    if (any)
        ft_table_add(table, (ft_column){ft_measures[id].heading, FT_STRING, .texts = cells});
}

static void add_divergence(ft_table *table, const ft_analysis *analysis) {
    const char **cells = FT_NEW(table->arena, const char *, table->rows);
    int total = 0;
    for (int a = 0; a < table->rows; a++) {
        int settings = 0;
        for (int s = 0; s < analysis->manifest->setting_count; s++)
            settings += !analysis->settings[s].verdicts_withheld &&
                        analysis->settings[s].arms[a + 1].diverged_pairs > 0;
        cells[a] = ft_format(table->arena, "%d", settings);
        total += settings;
    }
    if (total > 0)
        ft_table_add(table, (ft_column){"not counted (divergence)", FT_STRING, .texts = cells});
}

static void add_win_counts(ft_document *document, const ft_analysis *analysis) {
    ft_table table = ft_arm_table(document->arena, analysis->manifest, 1);
    add_win_count(&table, analysis, FT_MEASURE_MEAN);
    add_win_count(&table, analysis, FT_MEASURE_TAIL);
    add_win_count(&table, analysis, FT_MEASURE_WORST);
    add_win_count(&table, analysis, FT_MEASURE_LOSS);
    if (table.count == 1)
        return;
    add_divergence(&table, analysis);
    FT_SAY(document, FT_BLOCK_HEADING, "Across settings");
    for (int s = 0; s < analysis->manifest->setting_count; s++)
        if (analysis->settings[s].verdicts_withheld) {
            FT_SAY(document, FT_BLOCK_PARAGRAPH, "Settings without verdicts are not counted.");
            break;
        }
    FT_SAY(document, FT_BLOCK_PARAGRAPH,
           "Wins / ties / losses against %s, where a tie is any difference that is not "
           "significant:",
           analysis->manifest->arms[0]);
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
}

static void say_tuned(ft_document *document, const ft_manifest *manifest,
                      const ft_setting_result *setting) {
    const char **items = FT_NEW(document->arena, const char *, manifest->arm_count);
    int count = 0;
    for (const ft_arm_result *arm = setting->arms; arm < setting->arms + manifest->arm_count;
         arm++) {
        const char *tuned = ft_arm_text(arm, "tuned");
        if (tuned)
            items[count++] = ft_format(document->arena, "%s for %s", tuned, arm->name);
    }
    if (count > 0)
        FT_SAY(document, FT_BLOCK_NOTE, "Chosen on validation data: %s.",
               ft_join(document->arena, items, count, "; "));
}

static void say_batchnorm(ft_document *document, const ft_manifest *manifest,
                          const ft_setting_result *setting) {
    static const char *const policies[][2] = {
        {"averaged", "are averaged by the server"},
        {"local", "stay with each client, so no global model is scored"},
        {"frozen", "are frozen"}};
    for (int p = 0; p < FT_COUNT(policies); p++) {
        const char **names = FT_NEW(document->arena, const char *, manifest->arm_count);
        int count = 0;
        for (int a = 0; a < manifest->arm_count; a++) {
            const char *policy = ft_arm_text(&setting->arms[a], "batchnorm");
            if (policy && strcmp(policy, policies[p][0]) == 0)
                names[count++] = setting->arms[a].name;
        }
        if (count > 0)
            FT_SAY(document, FT_BLOCK_NOTE, "BatchNorm's statistics %s: %s.", policies[p][1],
                   count == manifest->arm_count ? "all arms"
                                                : ft_join(document->arena, names, count, ", "));
    }
}

static void add_opening(ft_document *document, const ft_analysis *analysis) {
    const ft_manifest *manifest = analysis->manifest;
    FT_SAY(document, FT_BLOCK_TITLE, "%s%s%d setting%s, %d arm%s, %d seed%s", manifest->name,
           *manifest->name ? ": " : "", manifest->setting_count, ft_plural(manifest->setting_count),
           manifest->arm_count, ft_plural(manifest->arm_count), manifest->seed_count,
           ft_plural(manifest->seed_count));
    ft_say_progress(document, analysis->collection);
    const ft_table cautions = ft_cautions(document->arena, analysis->collection);
    for (int64_t row = 0; row < cautions.rows; row++)
        FT_SAY(document, FT_BLOCK_NOTE, "%s", ft_table_texts(&cautions, "text")[row]);
    ft_say_too_few_seeds(document, manifest->seed_count, manifest->arm_count - 1);
}

static void add_legend(ft_document *document, ft_shown seen) {
    const char *parts[4];
    int count = 0;
    if (seen.accuracy)
        parts[count++] = "mean: over clients, each with the model it would deploy. tail: the worst "
                         "tenth. worst: the worst client. Jain: 1 when all are equal. pooled: over "
                         "all test rows.";
    if (seen.global)
        parts[count++] = "global: the global model, over all test rows.";
    if (seen.harmed)
        parts[count++] = "harmed: percent of clients who do worse than under the baseline.";
    if (seen.differences)
        parts[count++] = "*: significant (sign-flip test, Holm-adjusted p < 0.05). A verdict says "
                         "\"may\" where the interval excludes 0 but there is no *.";
    if (count > 0)
        FT_SAY(document, FT_BLOCK_PARAGRAPH, "%s", ft_join(document->arena, parts, count, " "));
}

ft_document ft_compose(ft_arena *arena, const ft_analysis *analysis, ft_part_list parts) {
    const ft_manifest *manifest = analysis->manifest;
    ft_document document = {.arena = arena};
    ft_shown seen = {0};
    add_opening(&document, analysis);
    for (int s = 0; s < manifest->setting_count; s++) {
        const ft_setting_result *setting = &analysis->settings[s];
        if (*setting->name)
            FT_SAY(&document, FT_BLOCK_HEADING, "%s", setting->name);
        ft_show_means(&document, manifest, setting, &seen);
        ft_show_differences(&document, manifest, setting, &seen);
        if (!setting->verdicts_withheld)
            ft_say_verdicts(&document, manifest, setting);
        for (ft_part_list part = parts; *part; part++)
            if ((*part)->print_setting)
                (*part)->print_setting(&document, analysis, setting);
        say_tuned(&document, manifest, setting);
        say_batchnorm(&document, manifest, setting);
        for (int a = 0; a < manifest->arm_count; a++)
            ft_say_absent_seeds(&document, manifest, &setting->arms[a]);
    }
    if (manifest->setting_count > 1)
        add_win_counts(&document, analysis);
    add_legend(&document, seen);
    for (ft_part_list part = parts; *part; part++)
        if ((*part)->print_study)
            (*part)->print_study(&document, analysis);
    return document;
}
