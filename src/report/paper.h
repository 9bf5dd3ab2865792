// The table for a paper: a LaTeX float that needs the package booktabs.
#ifndef FT_REPORT_PAPER_H
#define FT_REPORT_PAPER_H

#include "report/part.h"

typedef struct {
    int count;
    int *measures; // of the analysis
} ft_paper_columns;

// `metrics` are names between commas, or NULL for those that the study is judged by.
ft_status ft_choose_paper_columns(ft_arena *arena, const ft_analysis *analysis, ft_part_list parts,
                                  const char *metrics, ft_paper_columns *columns, ft_error *error);

void ft_print_paper(ft_arena *arena, const ft_analysis *analysis, ft_paper_columns columns,
                    FILE *out);

#endif
