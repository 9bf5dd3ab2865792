// The input is a study file. It is refused with a place, or it expands into runs whose stored
// options read back as the same runs.
#include <stdlib.h>
#include <string.h>

#include "base/yaml.h"
#include "fuzz/harness.h"
#include "study/source.h"
#include "study/study.h"

static ft_status read_study(ft_arena *arena, const char *text, size_t size, ft_study *study,
                            ft_error *error) {
    ft_node root;
    FT_TRY(ft_yaml_parse(arena, text, size, (ft_place){"study.yaml", "/", 1, 1}, &root, error));
    // A replay would open whatever folder the input names.
    ft_node_remove(&root, "replay");
    FT_TRY(ft_study_read_source(arena, &root, NULL, 0, study, error));
    return ft_study_expand(arena, study, error);
}

static void check_same_first_run(ft_arena *arena, const char *text, const ft_recipe *recipe) {
    ft_study again;
    ft_error error;
    if (read_study(arena, text, strlen(text), &again, &error) != FT_OK ||
        ft_recipe_identity(&again.cells->variants->recipe) != ft_recipe_identity(recipe))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ft_arena *arena = ft_arena_create();
    ft_study study;
    ft_error error;
    const ft_status status = read_study(arena, (const char *)data, size, &study, &error);
    if (status == FT_OK) {
        const ft_recipe *recipe = &study.cells->variants->recipe;
        const ft_node resolved = ft_source_resolved(arena, &study.source, false);
        check_same_first_run(arena, ft_recipe_text(arena, recipe, 0), recipe);
        check_same_first_run(arena, ft_yaml_text(arena, &resolved), recipe);
    } else if (status != FT_BAD_INPUT || strncmp(error.message, "study.yaml:", 11) != 0) {
        abort();
    }
    ft_arena_destroy(arena);
    return 0;
}
