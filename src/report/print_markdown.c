// The report in GitHub's Markdown.
#include <string.h>

#include "report/document.h"

// At the start of a line, "-", "+", "1." and "1)" would open a list.
static bool opens_list(const char *text, const char *at) {
    if (at == text)
        return *at == '-' || *at == '+';
    return (*at == '.' || *at == ')') && at == text + strspn(text, "0123456789");
}

static void print_escaped(const char *text, FILE *out) {
    text += strspn(text, " ");
    for (const char *at = text; *at; at++) {
        if (strchr("\\`*_[]<>|#&~$", *at) || opens_list(text, at))
            fputc('\\', out);
        fputc(*at, out);
    }
}

static void print_table(const ft_table *table, FILE *out) {
    for (int c = 0; c < table->count; c++) {
        fputs("| ", out);
        print_escaped(table->columns[c].name, out);
        fputc(' ', out);
    }
    fputs("|\n|:--", out);
    for (int c = 1; c < table->count; c++)
        fputs("|--:", out);
    fputc('|', out);
    for (int64_t row = 0; row < table->rows; row++) {
        fputs("\n| ", out);
        print_escaped(table->columns[0].texts[row], out);
        for (int c = 1; c < table->count; c++)
            fprintf(out, " | %s", table->columns[c].texts[row]);
        fputs(" |", out);
    }
}

void ft_print_markdown(const ft_document *document, FILE *out) {
    static const char *const marks[] = {[FT_BLOCK_TITLE] = "# ",
                                        [FT_BLOCK_HEADING] = "## ",
                                        [FT_BLOCK_PARAGRAPH] = "",
                                        [FT_BLOCK_NOTE] = "- "};
    for (int b = 0; b < document->count; b++) {
        const ft_block *block = &document->blocks[b];
        if (b > 0 && !(block->type == FT_BLOCK_NOTE && block[-1].type == FT_BLOCK_NOTE))
            fputc('\n', out);
        if (block->type == FT_BLOCK_TABLE) {
            print_table(&block->table, out);
        } else {
            fputs(marks[block->type], out);
            print_escaped(block->text, out);
        }
        fputc('\n', out);
    }
}
