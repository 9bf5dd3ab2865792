// What a suite adds to the report. A part reads stored columns alone, so that a folder reports
// without its study's components. Any run may have the columns of several parts, or of none.
#ifndef FT_REPORT_PART_H
#define FT_REPORT_PART_H

#include "report/analysis.h"
#include "report/document.h"
#include "store/file.h"

// Only `marker` is required.
typedef struct {
    // A column of a run's summary. Unless some run has it, the rest of the part is not used.
    const char *marker;
    const ft_measure *measures; // ends with one that has no column
    const char *run_table;      // a table of run.h5, by round, to gather into results.h5
    bool withholds_verdicts;    // in each setting in which some run has the marker
    void (*put_tables)(ft_arena *arena, ft_file *results, const ft_analysis *analysis);
    // Add blocks after each setting's common tables, and at the end of the report.
    void (*print_setting)(ft_document *document, const ft_analysis *analysis,
                          const ft_setting_result *setting);
    void (*print_study)(ft_document *document, const ft_analysis *analysis);
} ft_report_part;

// Ends with NULL.
typedef const ft_report_part *const *ft_part_list;

#endif
