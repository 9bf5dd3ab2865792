#include <string.h>

#include "engine/provenance.h"
#include "report/sections.h"

static const char *mixed_numerics(ft_arena *arena, const ft_collection *collection) {
    const char **kinds = FT_NEW(arena, const char *, collection->run_count);
    int *runs = FT_NEW(arena, int, collection->run_count), count = 0;
    for (int64_t r = 0; r < collection->run_count; r++) {
        const char *const *own = ft_table_texts(&collection->runs[r].summary, "numerics");
        if (!own)
            continue;
        int k = 0;
        while (k < count && strcmp(kinds[k], *own) != 0)
            k++;
        kinds[k] = *own;
        count += runs[k]++ == 0;
    }
    if (count == 0 || (count == 1 && !strstr(kinds[0], FT_NUMERICS_JOINT)))
        return NULL;
    for (int k = 0; k < count; k++)
        kinds[k] =
            ft_format(arena, "%d run%s with version %s", runs[k], ft_plural(runs[k]), kinds[k]);
    return ft_format(
        arena,
        "Mixed numerics: %s. Rounding alone can make such runs differ, even significantly. To "
        "compare like with like, run the study into a new folder.",
        ft_join(arena, kinds, count, "; "));
}

ft_table ft_cautions(ft_arena *arena, const ft_collection *collection) {
    const ft_manifest *manifest = collection->manifest;
    ft_table table = {.arena = arena, .rows = manifest->arm_count};
    const char **texts = ft_table_add_texts(&table, "text");
    texts[0] = mixed_numerics(arena, collection);
    table.rows = texts[0] != NULL;
    for (int a = 1; a < manifest->arm_count; a++)
        if (manifest->paired_by_seed_alone[a])
            texts[table.rows++] = ft_format(
                arena, "%s is paired by seed alone: its data or partition is not the baseline's.",
                manifest->arms[a]);
    return table;
}
