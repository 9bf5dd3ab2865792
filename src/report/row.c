#include "report/row.h"

void ft_row_text(ft_row row, const char *name, const char *text) {
    const ft_column *column = ft_table_find(row.table, name);
    (column ? column->texts : ft_table_add_texts(row.table, name))[row.index] = text;
}

void ft_row_real(ft_row row, const char *name, double value) {
    const ft_column *column = ft_table_find(row.table, name);
    (column ? column->reals : ft_table_add_reals(row.table, name))[row.index] = value;
}

void ft_row_integer(ft_row row, const char *name, int64_t value) {
    const ft_column *column = ft_table_find(row.table, name);
    (column ? column->integers : ft_table_add_integers(row.table, name))[row.index] = value;
}

void ft_row_moments(ft_row row, ft_moments moments) {
    ft_row_integer(row, "n", moments.n);
    ft_row_real(row, "mean", moments.mean);
    ft_row_real(row, "std", moments.std);
}
