#include <math.h>
#include <string.h>

#include "report/latex.h"

// In points. Wider labels and headings are broken into lines.
static const double GAP = 8, WIDEST_LABEL = 110, WIDEST_HEADING = 62, BOLD = 1.17;

static bool is_bold(const char *cell) {
    return *cell == *FT_LATEX_BOLD;
}

// Of the cells that the program writes, "nan", "inf" and words have one of these letters. A number
// has none.
static bool is_word(const char *cell) {
    return strpbrk(cell, "adinv") != NULL;
}

// Padding takes no room, and a minus or a plus is wider than in text.
static double number_width(const char *cell) {
    if (is_word(cell))
        return ft_latex_text_width(cell);
    double width = 0;
    for (const char *at = cell + is_bold(cell); *at; at++)
        width += *at == ' '          ? 0
                 : strchr("+-", *at) ? (at > cell && at[-1] == 'e' ? 11.5 : 7.3)
                 : *at == '.'        ? 2.7
                 : strchr("([", *at) ? 6.8
                                     : 4.7;
    return width * (is_bold(cell) ? BOLD : 1);
}

static double cells_width(const ft_table *table, int column) {
    double width = 0;
    for (int64_t row = 0; row < table->rows; row++)
        width = fmax(width, number_width(table->columns[column].texts[row]));
    return width;
}

static double column_width(const ft_table *table, int column) {
    return fmax(cells_width(table, column),
                ft_latex_wrapped_width(table->columns[column].name, WIDEST_HEADING));
}

int64_t ft_latex_fitting_rows(const ft_table *table, int64_t first, int64_t end) {
    enum { MOST_LINES = 36 };
    int64_t row = first;
    for (double lines = 0; row < end; row++) {
        const double width = ft_latex_text_width(table->columns[0].texts[row]);
        lines += width > WIDEST_LABEL ? ceil(1.5 * width / WIDEST_LABEL) : 1;
        if (lines > MOST_LINES && row > first)
            break;
    }
    return row - first;
}

ft_latex_piece ft_latex_fit(const ft_table *table, int first) {
    double labels = ft_latex_text_width(table->columns[0].name);
    for (int64_t row = 0; row < table->rows; row++)
        labels = fmax(labels, ft_latex_wrapped_width(table->columns[0].texts[row], WIDEST_LABEL));
    ft_latex_piece piece = {first, first, labels, labels};
    while (
        piece.end < table->count &&
        (piece.end == first || piece.width + GAP + column_width(table, piece.end) <= FT_LATEX_PAGE))
        piece.width += GAP + column_width(table, piece.end++);
    return piece;
}

void ft_latex_begin(ft_latex_piece piece, FILE *out) {
    fprintf(out, "\\small\n\\setlength{\\tabcolsep}{%gpt}\n\\begin{tabular}{@{}l*{%d}{r}@{}}\n",
            GAP / 2, piece.end - piece.first);
}

// Numbers are set in math mode, which gives true minus signs and ignores the padding.
static void print_number(const char *cell, FILE *out) {
    if (is_word(cell)) {
        ft_latex_text(cell, out);
        return;
    }
    fputs(is_bold(cell) ? "$\\mathbf{" : "$", out);
    for (const char *at = cell + is_bold(cell); *at; at++) {
        if (*at == '*')
            fputs("^{*}", out);
        else if (*at == '(' || *at == '[')
            fprintf(out, "\\ %c", *at);
        else if (*at != ' ')
            fputc(*at, out);
    }
    fputs(is_bold(cell) ? "}$" : "$", out);
}

static void print_within(const char *text, double width, const char *box, FILE *out) {
    const bool wraps = ft_latex_text_width(text) > width;
    if (wraps)
        fprintf(out, box, floor(width));
    ft_latex_text(text, out);
    fputs(wraps ? "\\strut}" : "", out);
}

void ft_latex_row(const ft_table *table, ft_latex_piece piece, int64_t row, FILE *out) {
    print_within(row < 0 ? table->columns[0].name : table->columns[0].texts[row], piece.label_width,
                 "\\parbox[t]{%gpt}{\\raggedright", out);
    for (int c = piece.first; c < piece.end; c++) {
        fputs(" & ", out);
        if (row < 0)
            print_within(table->columns[c].name, column_width(table, c),
                         "\\parbox[b]{%gpt}{\\raggedleft", out);
        else
            print_number(table->columns[c].texts[row], out);
    }
    fputs(" \\\\\n", out);
}
