// The report for a terminal.
#include <string.h>

#include "report/document.h"

enum { PAGE_WIDTH = 100, GAP = 2, SHORT_LABEL = 16 };

// Breaks at spaces where it can. Later lines are indented as far as the prefix is long.
static void print_wrapped(const char *prefix, const char *text, FILE *out) {
    const int indent = (int)strlen(prefix);
    do {
        size_t bytes = ft_fitting_bytes(text, PAGE_WIDTH - indent), space = bytes;
        while (text[bytes] && space > 0 && text[space] != ' ')
            space--;
        bytes = space > 0 ? space : bytes;
        fprintf(out, "%*s%.*s\n", indent, prefix, (int)bytes, text);
        prefix = "";
        text += bytes + strspn(text + bytes, " ");
    } while (*text);
}

// Row -1 is the heading.
static const char *cell(const ft_table *table, int column, int64_t row) {
    return row < 0 ? table->columns[column].name : table->columns[column].texts[row];
}

// The width of the column's widest cell, ignoring cells wider than the limit.
static int column_width(const ft_table *table, int column, int limit) {
    int widest = 0;
    for (int64_t row = -1; row < table->rows; row++) {
        const int width = ft_display_width(cell(table, column, row));
        if (width <= limit)
            widest = FT_MAX(widest, width);
    }
    return widest;
}

// A label that is too long for its column gets a line of its own.
static void print_row(const ft_table *table, int64_t row, const int *widths, FILE *out) {
    const char *label = cell(table, 0, row);
    int blanks = widths[0] - ft_display_width(label);
    if (blanks >= 0) {
        fputs(label, out);
    } else {
        print_wrapped("", label, out);
        blanks = widths[0];
    }
    for (int c = 1; c < table->count; c++) {
        const char *text = cell(table, c, row);
        const int length = (int)strlen(text), padding = length > 0 && text[length - 1] == ' ';
        blanks += GAP + FT_MAX(widths[c] - ft_display_width(text), 0);
        fprintf(out, "%*s%.*s", blanks, "", length - padding, text);
        blanks = padding;
    }
    fputc('\n', out);
}

static void print_table(const ft_table *table, FILE *out) {
    int *widths = FT_NEW(table->arena, int, table->count), room = PAGE_WIDTH;
    for (int c = 1; c < table->count; c++) {
        widths[c] = column_width(table, c, PAGE_WIDTH);
        room -= GAP + widths[c];
    }
    widths[0] = column_width(table, 0, FT_MAX(room, SHORT_LABEL));
    for (int64_t row = -1; row < table->rows; row++)
        print_row(table, row, widths, out);
}

static void print_underlined(const char *text, char line, FILE *out) {
    print_wrapped("", text, out);
    for (int left = FT_MIN(ft_display_width(text), PAGE_WIDTH); left > 0; left--)
        fputc(line, out);
    fputc('\n', out);
}

// No blank line comes between a caption and its table, or between two notes.
static bool follows_closely(ft_block_type before, ft_block_type type) {
    return type == FT_BLOCK_TABLE || (type == before && type != FT_BLOCK_HEADING) ||
           before == FT_BLOCK_TITLE || before == FT_BLOCK_HEADING;
}

void ft_print_text(const ft_document *document, FILE *out) {
    for (int b = 0; b < document->count; b++) {
        const ft_block *block = &document->blocks[b];
        if (b > 0 && !follows_closely(block[-1].type, block->type))
            fputc('\n', out);
        if (block->type == FT_BLOCK_TABLE)
            print_table(&block->table, out);
        else if (block->type == FT_BLOCK_TITLE || block->type == FT_BLOCK_HEADING)
            print_underlined(block->text, block->type == FT_BLOCK_TITLE ? '=' : '-', out);
        else
            print_wrapped(block->type == FT_BLOCK_NOTE ? "- " : "", block->text, out);
    }
}

void ft_print_notes(const ft_document *document, FILE *out) {
    const char *heading = NULL;
    for (int b = 0; b < document->count; b++) {
        const ft_block *block = &document->blocks[b];
        if (block->type == FT_BLOCK_HEADING)
            heading = block->text;
        if (block->type != FT_BLOCK_NOTE)
            continue;
        if (heading)
            print_wrapped("", heading, out);
        heading = NULL;
        print_wrapped("- ", block->text, out);
    }
}
