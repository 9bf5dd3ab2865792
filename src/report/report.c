#include "report/report.h"

#include <errno.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "report/compose.h"
#include "report/results.h"

static void print(ft_arena *arena, const ft_analysis *analysis, ft_part_list parts,
                  ft_report_format format, FILE *out) {
    // Labels are UTF-8 whatever the user's locale, and numbers keep their decimal point.
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t usual = uselocale(utf8);
    const ft_document document = ft_compose(arena, analysis, parts);
    if (format == FT_CSV) {
        const ft_table tidy = ft_tidy_table(arena, analysis);
        ft_print_notes(&document, stderr);
        ft_print_csv(&tidy, out);
    } else if (format == FT_MARKDOWN) {
        ft_print_markdown(&document, out);
    } else if (format == FT_LATEX) {
        ft_print_latex(&document, out);
    } else {
        ft_print_text(&document, out);
    }
    uselocale(usual);
    if (utf8)
        freelocale(utf8);
}

static ft_status save(const char *folder, const ft_analysis *analysis, ft_part_list parts,
                      ft_error *error) {
    if (access(folder, W_OK) == 0)
        return ft_write_results(folder, analysis, parts, error);
    if (errno != EACCES && errno != EPERM && errno != EROFS)
        return FT_FAIL(error, FT_FAILED, "%s: cannot write: %s", folder, strerror(errno));
    fprintf(stderr, "fedtrial: warning: %s/results.h5 was not written: %s\n", folder,
            strerror(errno));
    return FT_OK;
}

static ft_status collect(ft_arena *arena, const char *folder, ft_part_list parts,
                         ft_collection *collection, ft_error *error) {
    const char **names = ft_grow(arena, NULL, 0, sizeof *names);
    names[collection->table_count++] = "rounds";
    for (; *parts; parts++)
        if ((*parts)->run_table) {
            names = ft_grow(arena, names, (size_t)collection->table_count, sizeof *names);
            names[collection->table_count++] = (*parts)->run_table;
        }
    collection->table_names = names;
    return ft_collect(arena, folder, collection, error);
}

static ft_part_list parts_in_use(ft_arena *arena, ft_part_list parts,
                                 const ft_collection *collection) {
    int count = 0;
    while (parts[count])
        count++;
    const ft_report_part **used = FT_NEW(arena, const ft_report_part *, count + 1), **next = used;
    for (; *parts; parts++)
        if (ft_any_run_has(collection, (*parts)->marker))
            *next++ = *parts;
    return used;
}

static ft_measure *add_measures(ft_arena *arena, ft_measure *all, int *count,
                                const ft_measure *more) {
    for (; more && more->column; more++) {
        all = ft_grow(arena, all, (size_t)*count, sizeof *all);
        all[(*count)++] = *more;
    }
    return all;
}

static ft_status report(ft_arena *arena, const char *folder, const ft_manifest *manifest,
                        ft_part_list parts, ft_report_format format, FILE *out, ft_error *error) {
    ft_collection collection = {.manifest = manifest};
    FT_TRY(collect(arena, folder, parts, &collection, error));
    parts = parts_in_use(arena, parts, &collection);
    int count = 0;
    ft_measure *measures = add_measures(arena, NULL, &count, ft_measures);
    for (ft_part_list part = parts; *part; part++)
        measures = add_measures(arena, measures, &count, (*part)->measures);
    const ft_analysis analysis = ft_analyse(arena, &collection, measures, count);
    for (ft_part_list part = parts; *part; part++)
        for (int64_t place = 0; place < collection.place_count; place++)
            if ((*part)->withholds_verdicts &&
                ft_table_find(&collection.places[place]->summary, (*part)->marker))
                analysis.settings[place / manifest->seed_count / manifest->arm_count]
                    .verdicts_withheld = true;
    // Saved first, since a closed pipe ends the process; and printed even if saving failed.
    const ft_status saved = save(folder, &analysis, parts, error);
    print(arena, &analysis, parts, format, out);
    if (fflush(out) != 0 || ferror(out))
        return FT_FAIL(error, FT_FAILED, "cannot write the report: %s", strerror(errno));
    return saved;
}

ft_status ft_report(const char *folder, const ft_manifest *manifest, ft_part_list parts,
                    ft_report_format format, FILE *out, ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const ft_status status = report(arena, folder, manifest, parts, format, out, error);
    ft_arena_destroy(arena);
    return status;
}
