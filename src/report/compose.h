// What the report says, and in which order.
#ifndef FT_REPORT_COMPOSE_H
#define FT_REPORT_COMPOSE_H

#include "report/part.h"

ft_document ft_compose(ft_arena *arena, const ft_analysis *analysis, ft_part_list parts);

#endif
