// The study as tables: results.h5, and the tidy table that CSV prints.
#ifndef FT_REPORT_RESULTS_H
#define FT_REPORT_RESULTS_H

#include "report/part.h"

ft_status ft_write_results(const char *folder, const ft_analysis *analysis, ft_part_list parts,
                           const ft_document *document, ft_error *error);

// One row for each setting, arm and measure: its moments, then its comparison if it has one.
ft_table ft_tidy_table(ft_arena *arena, const ft_analysis *analysis);

#endif
