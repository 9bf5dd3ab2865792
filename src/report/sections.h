// The tables and notes that every report has, whatever its suites.
#ifndef FT_REPORT_SECTIONS_H
#define FT_REPORT_SECTIONS_H

#include "report/analysis.h"
#include "report/document.h"

// Which optional columns have been printed, so that the legend explains only those.
typedef struct {
    bool accuracy, harmed, global, differences;
} ft_shown;

// A setting's two tables: each arm's means over the seeds, and its differences from the baseline.
void ft_show_means(ft_document *document, const ft_manifest *manifest,
                   const ft_setting_result *setting, ft_shown *seen);
void ft_show_differences(ft_document *document, const ft_manifest *manifest,
                         const ft_setting_result *setting, ft_shown *seen);

// The same two for any of the analysis's measures, given by their indexes.
void ft_show_measures(ft_document *document, const ft_analysis *analysis,
                      const ft_setting_result *setting, const char *caption, const int *measures,
                      int count);

// Starts a table with a row for each arm from `first`.
ft_table ft_arm_table(ft_arena *arena, const ft_manifest *manifest, int first);

// "81.2 (1.3)": the mean and its 95% margin, both times `scale`. "-" when there is no value.
const char *ft_margin_text(ft_arena *arena, ft_moments moments, double scale, int decimals);

// Warnings about the whole study, in the column `text`. The report prints them first, and stores
// them in results.h5.
ft_table ft_cautions(ft_arena *arena, const ft_collection *collection);

// One sentence on how the arm differs from the baseline; "" if withheld, or with under two pairs.
const char *ft_verdict(ft_arena *arena, const ft_setting_result *setting, const ft_arm_result *arm);

// Notes on what a setting's comparisons show, and on how many seeds they would need.
void ft_say_verdicts(ft_document *document, const ft_manifest *manifest,
                     const ft_setting_result *setting);

// Warns when no result could be significant, whatever the data. True if it did.
bool ft_say_too_few_seeds(ft_document *document, int seeds, int comparisons);

// Notes on the runs that are not in the tables: counts for the study, and seeds for an arm.
void ft_say_progress(ft_document *document, const ft_collection *collection);
void ft_say_absent_seeds(ft_document *document, const ft_manifest *manifest,
                         const ft_arm_result *arm);

#endif
