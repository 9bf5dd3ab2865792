// The end of a study: its runs collected into DIR/results.h5, and the paired comparison printed.
#ifndef FT_REPORT_REPORT_H
#define FT_REPORT_REPORT_H

#include <stdio.h>

#include "report/part.h"

typedef enum { FT_TEXT, FT_CSV, FT_MARKDOWN, FT_LATEX, FT_PAPER } ft_report_format;

typedef struct {
    ft_report_format format;
    const char *metrics; // for FT_PAPER: columns of /runs between commas, or NULL
} ft_report_style;

// Not collective. Unfinished and damaged runs are named in the report, and are no failure; nor is
// a read-only folder, which gets a warning on standard error.
ft_status ft_report(const char *folder, const ft_manifest *manifest, ft_part_list parts,
                    ft_report_style style, FILE *out, ft_error *error);

// Prints the cautions that follow from the runs' designs: one for each setting, arm and seed, with
// seeds fastest. A design may be empty.
void ft_report_planned(const ft_manifest *manifest, const ft_table *designs, ft_part_list parts,
                       FILE *out);

#endif
