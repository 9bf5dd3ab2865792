// The suites' parts of the report.
#ifndef FT_STUDY_REPORT_PARTS_H
#define FT_STUDY_REPORT_PARTS_H

#include "report/part.h"

// In the order in which they print, and then NULL.
extern const ft_report_part *const ft_report_parts[];

#endif
