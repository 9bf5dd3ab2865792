// The report as a LaTeX fragment that needs no packages.
#include "report/latex.h"

// A table that is too wide or too long for the page is printed in pieces.
static void print_table(const ft_table *table, FILE *out) {
    for (ft_latex_piece piece = {.end = 1}; piece.end < table->count;) {
        piece = ft_latex_fit(table, piece.end);
        for (int64_t row = 0; row < table->rows;) {
            fputs("\\begin{center}\n", out);
            ft_latex_begin(piece, out);
            fputs("\\hline\n", out);
            ft_latex_row(table, piece, -1, out);
            fputs("\\hline\n", out);
            for (int64_t left = ft_latex_fitting_rows(table, row, table->rows); left > 0; left--)
                ft_latex_row(table, piece, row++, out);
            fputs("\\hline\n\\end{tabular}\n\\end{center}\n", out);
        }
    }
}

void ft_print_latex(const ft_document *document, FILE *out) {
    static const char *const openings[] = {[FT_BLOCK_TITLE] = "\\section*{\\raggedright",
                                           [FT_BLOCK_HEADING] = "\\subsection*{\\raggedright",
                                           [FT_BLOCK_PARAGRAPH] = "{\\raggedright",
                                           [FT_BLOCK_NOTE] = "{\\raggedright$\\bullet$~"};
    for (int b = 0; b < document->count; b++) {
        const ft_block *block = &document->blocks[b];
        if (block->type == FT_BLOCK_TABLE) {
            print_table(&block->table, out);
        } else {
            fputs(openings[block->type], out);
            ft_latex_text(block->text, out);
            fputs(block->type <= FT_BLOCK_HEADING ? "}\n" : "\\par}\n", out);
        }
        fputc('\n', out);
    }
}
