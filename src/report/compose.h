// What the report says, and in which order.
#ifndef FT_REPORT_COMPOSE_H
#define FT_REPORT_COMPOSE_H

#include "report/part.h"

ft_document ft_compose(ft_arena *arena, const ft_analysis *analysis, ft_part_list parts);

// Those of one setting, or with -1 those of the whole study.
void ft_say_cautions(ft_document *document, const ft_analysis *analysis, int setting);

#endif
