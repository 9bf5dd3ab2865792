// Text and tables as LaTeX that pdflatex compiles without packages, and that fits the page.
#ifndef FT_REPORT_LATEX_H
#define FT_REPORT_LATEX_H

#include "report/document.h"

// In points: the text of an article, and one of its two columns.
enum { FT_LATEX_PAGE = 345, FT_LATEX_COLUMN = 229 };

// Prints printable text in braces, escaped, with places to break long words.
void ft_latex_text(const char *text, FILE *out);

// An estimate, a little too large, of its width at \small.
double ft_latex_text_width(const char *text);

// That width, or if it is more than `wanted`, the nearest into which the text can be broken.
double ft_latex_wrapped_width(const char *text, double wanted);

// How many rows from `first` on, and before `end`, fit a page's height; at least one.
int64_t ft_latex_fitting_rows(const ft_table *table, int64_t first, int64_t end);

// Columns `first` up to `end` of a table, beside its labels.
typedef struct {
    int first, end;
    double label_width, width;
} ft_latex_piece;

// The most columns from `first` on that fit the page; at least one. A cell that starts with
// FT_LATEX_BOLD is bold.
#define FT_LATEX_BOLD "!"
ft_latex_piece ft_latex_fit(const ft_table *table, int first);

void ft_latex_begin(ft_latex_piece piece, FILE *out); // up to the tabular's first rule
void ft_latex_row(const ft_table *table, ft_latex_piece piece, int64_t row,
                  FILE *out); // -1: headings

#endif
