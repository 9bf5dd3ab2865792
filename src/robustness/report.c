// The backdoor's part of the report: how often the trigger works in each arm.
#include <math.h>

#include "report/part.h"
#include "report/sections.h"

static void print_setting(ft_document *document, const ft_analysis *analysis,
                          const ft_setting_result *setting) {
    ft_table table = ft_arm_table(document->arena, analysis->manifest, 0);
    const char **cells = ft_table_add_texts(&table, "backdoor");
    bool is_needed = false;
    for (int a = 0; a < table.rows; a++) {
        const ft_arm_result *arm = &setting->arms[a];
        const ft_moments success = ft_over_seeds(arm, "backdoor_success");
        cells[a] = ft_margin_text(document->arena, success, 100, 1);
        // An audit measures the original model's success too, and prints both in its own table.
        for (int seed = 0; seed < arm->seeds; seed++)
            is_needed |= isfinite(ft_stored_metric(arm->runs[seed], "backdoor_success")) &&
                         !ft_table_find(&arm->runs[seed]->summary, "backdoor_success_original");
    }
    if (!is_needed)
        return;
    FT_SAY(document, FT_BLOCK_PARAGRAPH, "Backdoor success in percent, mean (95%% margin):");
    ft_document_add(document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
}

static const ft_measure MEASURES[] = {
    {"backdoor_success", "Backdoor success", "backdoor", FT_COMPARED, true, 2, true, NULL},
    {0},
};

const ft_report_part ft_backdoor_report = {
    .marker = "backdoor_success", .measures = MEASURES, .print_setting = print_setting};
