#include "study/report/report.h"

#include <errno.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "study/report/compose.h"
#include "study/report/results.h"

static void print(ft_arena *arena, const ft_analysis *analysis, ft_report_format format,
                  FILE *out) {
    // Labels are UTF-8 whatever the user's locale, and numbers keep their decimal point.
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t usual = uselocale(utf8);
    const ft_document document = ft_compose(arena, analysis);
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

static ft_status save(const char *folder, const ft_analysis *analysis, ft_error *error) {
    if (access(folder, W_OK) == 0)
        return ft_write_results(folder, analysis, error);
    if (errno != EACCES && errno != EPERM && errno != EROFS)
        return FT_FAIL(error, FT_FAILED, "%s: cannot write: %s", folder, strerror(errno));
    fprintf(stderr, "fedtrial: warning: %s/results.h5 was not written: %s\n", folder,
            strerror(errno));
    return FT_OK;
}

static ft_status report(ft_arena *arena, const char *folder, const ft_manifest *manifest,
                        ft_report_format format, FILE *out, ft_error *error) {
    ft_collection collection;
    FT_TRY(ft_collect(arena, folder, manifest, &collection, error));
    const ft_analysis analysis = ft_analyse(arena, &collection);
    // Saved first, since a closed pipe ends the process; and printed even if saving failed.
    const ft_status saved = save(folder, &analysis, error);
    print(arena, &analysis, format, out);
    if (fflush(out) != 0 || ferror(out))
        return FT_FAIL(error, FT_FAILED, "cannot write the report: %s", strerror(errno));
    return saved;
}

ft_status ft_report(const char *folder, const ft_manifest *manifest, ft_report_format format,
                    FILE *out, ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const ft_status status = report(arena, folder, manifest, format, out, error);
    ft_arena_destroy(arena);
    return status;
}
