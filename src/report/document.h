// The report as blocks of plain text, before it takes a format.
#ifndef FT_REPORT_DOCUMENT_H
#define FT_REPORT_DOCUMENT_H

#include <stdio.h>

#include "base/text.h"
#include "store/table.h"

typedef enum {
    FT_BLOCK_TITLE,
    FT_BLOCK_HEADING,
    FT_BLOCK_PARAGRAPH, // says how to read the tables
    FT_BLOCK_NOTE,      // a finding or a warning, which goes with CSV too
    FT_BLOCK_TABLE,
} ft_block_type;

typedef struct {
    ft_block_type type;
    const char *text;
    // Every cell is text. The headings and the first column may hold a user's text, and need
    // escaping. The other cells are numbers that this program formatted, and are safe as they are.
    ft_table table;
} ft_block;

typedef struct {
    ft_arena *arena;
    int count;
    ft_block *blocks;
} ft_document;

void ft_document_add(ft_document *document, ft_block block);

// FT_SAY(document, FT_BLOCK_NOTE, "%d runs", count);
#define FT_SAY(document, kind, ...)                                                                \
    ft_document_add(document,                                                                      \
                    (ft_block){.type = (kind), .text = ft_format((document)->arena, __VA_ARGS__)})

// Replaces whatever could steer a terminal or break a line, and bytes that are not UTF-8.
const char *ft_printable(ft_arena *arena, const char *text);

// The columns that printable text takes in a terminal.
int ft_display_width(const char *text);

// The bytes of the longest start of printable text that fits in `width` columns.
size_t ft_fitting_bytes(const char *text, int width);

void ft_print_text(const ft_document *document, FILE *out);
void ft_print_markdown(const ft_document *document, FILE *out);
void ft_print_latex(const ft_document *document, FILE *out);

// The notes alone, each under its heading.
void ft_print_notes(const ft_document *document, FILE *out);

// At full precision. NaN is an empty field.
void ft_print_csv(const ft_table *table, FILE *out);

#endif
