// DIR/study.yaml: the study as it was run, with the names of its runs. Reading it needs neither the
// data nor the components.
#ifndef FT_REPORT_MANIFEST_H
#define FT_REPORT_MANIFEST_H

#include "base/node.h"

typedef struct {
    const char *name;    // "partition.alpha=0.1"; empty when nothing is swept
    const char **values; // one for each swept key
} ft_setting;

typedef struct {
    const char *name;
    int key_count, setting_count, arm_count, seed_count;
    const char **keys; // the swept ones
    ft_setting *settings;
    const char **arms; // the first is the baseline
    int64_t *seeds;
    const char **runs; // by setting, then arm, then seed; one run may stand in several places
    bool *paired_by_seed_alone; // for each arm: its data or partition is not the baseline's
    int data_count;
    const char **data; // "DIGEST NAME" for each data set that runs in this folder have read
} ft_manifest;

const char *ft_manifest_path(ft_arena *arena, const char *folder);

ft_status ft_manifest_write(ft_arena *arena, const char *folder, const ft_node *study,
                            const ft_manifest *manifest, ft_error *error);

// Reads the folder's manifest, or gives an empty one when it has none. A study.yaml that fedtrial
// wrote and that has been torn since fails with the error's `damaged` set.
ft_status ft_manifest_find(ft_arena *arena, const char *folder, ft_manifest *manifest,
                           ft_error *error);

// The same, but a folder without a manifest is refused.
ft_status ft_manifest_read(ft_arena *arena, const char *folder, ft_manifest *manifest,
                           ft_error *error);

#endif
