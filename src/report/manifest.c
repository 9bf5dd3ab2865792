#include "report/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "base/yaml.h"
#include "store/file.h"

const char *ft_manifest_path(ft_arena *arena, const char *folder) {
    return ft_format(arena, "%s/study.yaml", folder);
}

static ft_node list_of(ft_arena *arena, const char *const *texts, int count) {
    ft_node list = FT_EMPTY_LIST;
    for (int i = 0; i < count; i++)
        ft_node_append(arena, &list, ft_node_text(texts[i]));
    return list;
}

static ft_node resolved_node(ft_arena *arena, const ft_manifest *manifest) {
    ft_node settings = FT_EMPTY_LIST, arms = FT_EMPTY_LIST, seeds = FT_EMPTY_LIST;
    for (int i = 0; i < manifest->setting_count; i++) {
        ft_node setting = FT_EMPTY_MAP;
        ft_node_put(arena, &setting, "name", ft_node_text(manifest->settings[i].name));
        ft_node_put(arena, &setting, "values",
                    list_of(arena, manifest->settings[i].values, manifest->key_count));
        ft_node_append(arena, &settings, setting);
    }
    for (int i = 0; i < manifest->arm_count; i++) {
        ft_node arm = FT_EMPTY_MAP;
        ft_node_put(arena, &arm, "name", ft_node_text(manifest->arms[i]));
        ft_node_put(arena, &arm, "paired_by",
                    ft_node_text(manifest->paired_by_seed_alone[i] ? "seed" : "partition"));
        ft_node_append(arena, &arms, arm);
    }
    for (int i = 0; i < manifest->seed_count; i++)
        ft_node_append(arena, &seeds,
                       ft_node_text(ft_format(arena, "%" PRId64, manifest->seeds[i])));
    const int runs = manifest->setting_count * manifest->arm_count * manifest->seed_count;
    ft_node map = FT_EMPTY_MAP;
    ft_node_put(arena, &map, "format_version",
                ft_node_text(ft_real_text(arena, FT_FORMAT_VERSION)));
    ft_node_put(arena, &map, "data", list_of(arena, manifest->data, manifest->data_count));
    ft_node_put(arena, &map, "keys", list_of(arena, manifest->keys, manifest->key_count));
    ft_node_put(arena, &map, "settings", settings);
    ft_node_put(arena, &map, "arms", arms);
    ft_node_put(arena, &map, "seeds", seeds);
    ft_node_put(arena, &map, "runs", list_of(arena, manifest->runs, runs));
    return map;
}

ft_status ft_manifest_write(ft_arena *arena, const char *folder, const ft_node *study,
                            const ft_manifest *manifest, ft_error *error) {
    ft_node root = ft_node_copy(arena, study);
    ft_node_put(arena, &root, "resolved", resolved_node(arena, manifest));
    return ft_write_text(ft_manifest_path(arena, folder), ft_yaml_text(arena, &root), error);
}

// The texts of a list's items, or of one entry in each; NULL when any is missing.
static const char **texts_of(ft_arena *arena, const ft_node *map, const char *key,
                             const char *entry, int *count) {
    const ft_node *list = ft_node_find(map, key);
    *count = list ? list->count : 0;
    const char **texts = FT_NEW(arena, const char *, *count);
    for (int i = 0; i < *count; i++) {
        texts[i] = entry ? ft_node_find_text(&list->items[i], entry) : list->items[i].text;
        if (!texts[i])
            return NULL;
    }
    return list && list->type == FT_LIST ? texts : NULL;
}

static bool read_resolved(ft_arena *arena, const ft_node *map, ft_manifest *manifest) {
    int run_count = 0, count = 0;
    manifest->data = texts_of(arena, map, "data", NULL, &manifest->data_count);
    manifest->keys = texts_of(arena, map, "keys", NULL, &manifest->key_count);
    manifest->arms = texts_of(arena, map, "arms", "name", &manifest->arm_count);
    manifest->runs = texts_of(arena, map, "runs", NULL, &run_count);
    const char **pairing = texts_of(arena, map, "arms", "paired_by", &count);
    const char **seeds = texts_of(arena, map, "seeds", NULL, &manifest->seed_count);
    const char **settings = texts_of(arena, map, "settings", "name", &manifest->setting_count);
    if (!manifest->data || !manifest->keys || !manifest->arms || !manifest->runs || !pairing ||
        !seeds || !settings || run_count == 0 ||
        run_count != (double)manifest->setting_count * manifest->arm_count * manifest->seed_count)
        return false;

    manifest->paired_by_seed_alone = FT_NEW(arena, bool, count);
    for (int i = 0; i < count; i++)
        manifest->paired_by_seed_alone[i] = strcmp(pairing[i], "seed") == 0;
    manifest->seeds = FT_NEW(arena, int64_t, manifest->seed_count);
    for (int i = 0; i < manifest->seed_count; i++)
        manifest->seeds[i] = strtoll(seeds[i], NULL, 10);
    manifest->settings = FT_NEW(arena, ft_setting, manifest->setting_count);
    for (int i = 0; i < manifest->setting_count; i++) {
        const ft_node *setting = &ft_node_find(map, "settings")->items[i];
        manifest->settings[i] =
            (ft_setting){settings[i], texts_of(arena, setting, "values", NULL, &count)};
        if (!manifest->settings[i].values || count != manifest->key_count)
            return false;
    }
    return true;
}

#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

// Whether fedtrial has started a run here, which makes the folder's study.yaml its own.
static ft_status holds_runs(ft_arena *arena, const char *folder, bool *holds, ft_error *error) {
    const char *pattern = FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS;
    ft_listing runs;
    FT_TRY(ft_list_folder(arena, ft_format(arena, "%s/runs", folder), pattern, &runs, error));
    *holds = runs.count > 0;
    return FT_OK;
}

ft_status ft_manifest_find(ft_arena *arena, const char *folder, ft_manifest *manifest,
                           ft_error *error) {
    const char *path = ft_manifest_path(arena, folder);
    *manifest = (ft_manifest){0};
    ft_path_kind kind;
    FT_TRY(ft_path_find(path, &kind, error));
    if (kind == FT_PATH_ABSENT)
        return FT_OK;
    ft_node root;
    const ft_status parsed = ft_yaml_read(arena, path, &root, error);
    if (parsed == FT_FAILED || kind == FT_PATH_FOLDER)
        return parsed;
    const ft_node *map = parsed == FT_OK ? ft_node_find(&root, "resolved") : NULL;
    const char *version = map ? ft_node_find_text(map, "format_version") : NULL;
    if (version && strtol(version, NULL, 10) > FT_FORMAT_VERSION)
        return FT_REFUSE_AT(error, map, "format version %s needs a newer fedtrial", version);
    if (version && read_resolved(arena, map, manifest)) {
        const char *name = ft_node_find_text(&root, "name");
        manifest->name = name ? name : "";
        return FT_OK;
    }
    *manifest = (ft_manifest){0};
    bool ours = version != NULL;
    if (!ours)
        FT_TRY(holds_runs(arena, folder, &ours, error));
    if (!ours)
        return FT_FAIL(error, FT_BAD_INPUT,
                       "%s was not written by `fedtrial run`; results need a folder of their own",
                       path);
    ft_error_set(error, FT_BAD_INPUT, "",
                 "%s: is damaged; running the study's own file again replaces it", path);
    error->damaged = true;
    return FT_BAD_INPUT;
}

ft_status ft_manifest_read(ft_arena *arena, const char *folder, ft_manifest *manifest,
                           ft_error *error) {
    FT_TRY(ft_manifest_find(arena, folder, manifest, error));
    if (!manifest->runs)
        return FT_FAIL(error, FT_BAD_INPUT,
                       "%s: not a study's folder, which `fedtrial run` gives a study.yaml", folder);
    return FT_OK;
}
