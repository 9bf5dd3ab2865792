// The end of a study: its runs collected into DIR/results.h5, and the paired comparison printed.
#ifndef FT_REPORT_REPORT_H
#define FT_REPORT_REPORT_H

#include <stdio.h>

#include "report/part.h"

typedef enum { FT_TEXT, FT_CSV, FT_MARKDOWN, FT_LATEX } ft_report_format;

// Not collective. Unfinished and damaged runs are named in the report, and are no failure; nor is
// a read-only folder, which gets a warning on standard error.
ft_status ft_report(const char *folder, const ft_manifest *manifest, ft_part_list parts,
                    ft_report_format format, FILE *out, ft_error *error);

#endif
