// Fills a table one row at a time. A column is made when it is first named. Start the table with
// room for the most rows that it could need, and then set its `rows` to the number filled.
#ifndef FT_REPORT_ROW_H
#define FT_REPORT_ROW_H

#include "stats/paired.h"
#include "store/table.h"

typedef struct {
    ft_table *table;
    int64_t index;
} ft_row;

void ft_row_text(ft_row row, const char *name, const char *text);
void ft_row_real(ft_row row, const char *name, double value);
void ft_row_integer(ft_row row, const char *name, int64_t value);
void ft_row_moments(ft_row row, ft_moments moments); // as `n`, `mean` and `std`

#endif
