// What a suite adds to the report. A part reads stored columns alone, so that a folder reports
// without its study's components. Any run may have the columns of several parts, or of none.
#ifndef FT_REPORT_PART_H
#define FT_REPORT_PART_H

#include "report/cautions.h"
#include "report/document.h"
#include "store/file.h"

// Only `marker` is required.
struct ft_report_part {
    // A column of a run's summary. Unless some run has it, the rest of the part is not used.
    const char *marker;
    const ft_measure *measures; // ends with one that has no column
    const char *run_table;      // a table of run.h5, by round, to gather into results.h5
    // For each setting. The first may change what it is judged by. The second is called whatever
    // the marker, and in `plan` too.
    void (*judge)(const ft_analysis *analysis, ft_setting_result *setting);
    ft_caution_rule *caution;
    // Sentences that open an arm's verdict, or NULL.
    const char *(*verdict)(ft_arena *arena, const ft_analysis *analysis, const ft_arm_result *arm);
    const char *paper_metrics; // what a paper's table also shows by default, between commas
    // What that table's caption says of a column: "", or a sentence after a space.
    const char *(*paper_note)(ft_arena *arena, const ft_analysis *analysis,
                              const ft_measure *measure);
    void (*put_tables)(ft_arena *arena, ft_file *results, const ft_analysis *analysis);
    // Add blocks after each setting's common tables, and at the end of the report.
    void (*print_setting)(ft_document *document, const ft_analysis *analysis,
                          const ft_setting_result *setting);
    void (*print_study)(ft_document *document, const ft_analysis *analysis);
};

#endif
