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

// What the HTML page needs to know of a block, beyond its type.
typedef enum { FT_PLAIN, FT_VERDICT, FT_CAUTION, FT_LEGEND, FT_PAGE_ONLY } ft_block_role;

typedef struct {
    ft_block_type type;
    ft_block_role role;
    const char *text;
    // Every cell is text. The headings and the first column may hold a user's text, and need
    // escaping. The other cells are numbers that this program formatted, and are safe as they are.
    ft_table table;
} ft_block;

typedef struct {
    ft_arena *arena;
    int count;
    ft_block *blocks;
    const char *legend; // explains the columns that have been shown; NULL if there are none
} ft_document;

void ft_document_add(ft_document *document, ft_block block);

// FT_SAY(document, FT_BLOCK_NOTE, "%d runs", count);
#define FT_SAY(document, kind, ...)                                                                \
    ft_document_add(document,                                                                      \
                    (ft_block){.type = (kind), .text = ft_format((document)->arena, __VA_ARGS__)})

// Adds a table under its caption.
void ft_show_table(ft_document *document, const char *caption, ft_table table);

// Adds sentences to the legend, unless it has them.
void ft_explain(ft_document *document, const char *text);

// A row for each block, with its `kind` and `text`. A table's text is its headings, and a `row`
// follows for each of its rows, with tabs between the cells.
ft_table ft_document_table(const ft_document *document);

// The first character's bytes. One that is not valid counts as a byte, and as a control character.
size_t ft_decode_character(const char *text, wchar_t *character);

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
