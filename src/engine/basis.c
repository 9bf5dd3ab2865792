#include "engine/basis.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"

static uint64_t with_file(uint64_t digest, const char *path) {
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return digest;
    char block[1 << 14];
    for (size_t size = sizeof block; size == sizeof block;) {
        size = fread(block, 1, sizeof block, file);
        digest = ft_digest(digest, block, size);
    }
    fclose(file);
    return digest;
}

uint64_t ft_plugin_files_digest(const ft_recipe *recipe) {
    uint64_t digest = 0;
    for (const ft_choice *each = recipe->sections; each < recipe->sections + recipe->section_count;
         each++) {
        if (!each->component || !each->component->plugin)
            continue;
        for (const ft_option *option = each->component->options; option && option->name; option++)
            if (option->type == FT_PATH)
                digest = with_file(
                    digest, *(const char *const *)((const char *)each->options + option->offset));
    }
    return digest;
}

static void put_digest(ft_arena *arena, ft_file *file, const char *name, uint64_t digest) {
    const char *text = ft_digest_name(arena, digest);
    ft_put_array(file, name, FT_STRING, 1, (int64_t[]){1}, &text);
}

void ft_basis_write(ft_arena *arena, ft_file *file, const ft_run *run) {
    put_digest(arena, file, "partition_digest", run->partition.digest);
    if (run->plugin_files)
        put_digest(arena, file, "plugin_files_digest", run->plugin_files);
}

static const char *get_digest(ft_arena *arena, ft_file *file, const char *name) {
    int64_t count = 0;
    const char **texts = ft_has(file, name) ? ft_get_strings(file, name, arena, &count) : NULL;
    return count == 1 ? texts[0] : NULL;
}

ft_basis ft_basis_read(ft_arena *arena, ft_file *file) {
    const char *name = ft_has(file, "summary") ? "summary/partition_digest" : "partition_digest";
    return (ft_basis){get_digest(arena, file, name),
                      get_digest(arena, file, "plugin_files_digest")};
}

ft_status ft_basis_check(ft_run *run, const ft_parent *stored, ft_basis basis, ft_error *error) {
    const char *partition = ft_digest_name(run->arena, run->partition.digest);
    if (basis.partition && strcmp(basis.partition, partition) != 0)
        return FT_FAIL(error, FT_FAILED,
                       "%s: this build deals the rows to the clients in another way (partition "
                       "digest %s, now %s); use the build and the GSL that started the run, or run "
                       "the study in another folder",
                       stored->folder, basis.partition, partition);
    // This is no refusal, because the file may be one that the plug-in writes.
    if (basis.plugin_files && !run->warned_of_files &&
        strcmp(basis.plugin_files,
               ft_digest_name(run->arena, ft_plugin_files_digest(stored->recipe))) != 0) {
        fprintf(stderr,
                "fedtrial: warning: the file that a plug-in's `path` names has changed since run "
                "%s was stored; if the plug-in reads it, the rounds from here on are not that "
                "run's\n",
                stored->name);
        run->warned_of_files = true;
    }
    return FT_OK;
}
