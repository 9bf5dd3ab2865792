// The report as a LaTeX fragment that needs no packages.
#include <string.h>

#include "report/document.h"

static const char *command_for(char character) {
    switch (character) {
    case '\\':
        return "textbackslash";
    case '^':
        return "textasciicircum";
    case '~':
        return "textasciitilde";
    case '<':
        return "textless";
    case '>':
        return "textgreater";
    case '|':
        return "textbar";
    case '`':
        return "textasciigrave";
    default:
        return NULL;
    }
}

static void print_characters(const char *text, FILE *out) {
    for (; *text; text++) {
        if (command_for(*text))
            fprintf(out, "\\%s{}", command_for(*text));
        else if (strchr("{}$&#_%", *text))
            fprintf(out, "\\%c", *text);
        else if (text[0] == '-' && text[1] == '-')
            fputs("-{}", out);
        else
            fputc(*text, out);
    }
}

// In braces, so that a leading [ or * is not taken for an argument of the command before it.
static void print_escaped(const char *text, FILE *out) {
    fputc('{', out);
    print_characters(text, out);
    fputc('}', out);
}

// Numbers are set in math mode, which gives true minus signs and ignores the padding.
static void print_number(const char *text, FILE *out) {
    fputc('$', out);
    for (; *text; text++) {
        if (*text == '*')
            fputs("^{*}", out);
        else if (*text == '(' || *text == '[')
            fprintf(out, "\\ %c", *text);
        else if (*text != ' ')
            fputc(*text, out);
    }
    fputc('$', out);
}

static void print_table(const ft_table *table, FILE *out) {
    fprintf(out, "\\begin{center}\n\\small\n\\begin{tabular}{l*{%d}{r}}\n\\hline\n",
            table->count - 1);
    for (int c = 0; c < table->count; c++) {
        fputs(c ? " & " : "", out);
        print_characters(table->columns[c].name, out);
    }
    fputs(" \\\\\n\\hline\n", out);
    for (int64_t row = 0; row < table->rows; row++) {
        print_escaped(table->columns[0].texts[row], out);
        for (int c = 1; c < table->count; c++) {
            fputs(" & ", out);
            print_number(table->columns[c].texts[row], out);
        }
        fputs(" \\\\\n", out);
    }
    fputs("\\hline\n\\end{tabular}\n\\end{center}", out);
}

void ft_print_latex(const ft_document *document, FILE *out) {
    static const char *const commands[] = {[FT_BLOCK_TITLE] = "\\section*",
                                           [FT_BLOCK_HEADING] = "\\subsection*",
                                           [FT_BLOCK_PARAGRAPH] = "\\noindent",
                                           [FT_BLOCK_NOTE] = "\\noindent\\textbullet~"};
    for (int b = 0; b < document->count; b++) {
        const ft_block *block = &document->blocks[b];
        if (block->type == FT_BLOCK_TABLE) {
            print_table(&block->table, out);
        } else {
            fputs(commands[block->type], out);
            print_escaped(block->text, out);
        }
        fputs("\n\n", out);
    }
}
