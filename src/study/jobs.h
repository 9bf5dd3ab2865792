// The runs that a prepared study needs, each once.
#ifndef FT_STUDY_JOBS_H
#define FT_STUDY_JOBS_H

#include "study/study.h"

typedef struct {
    uint64_t digest;
    const char *name;
    const ft_cell *cell;
    const char *setting, *arm;
    int64_t seed;
    const ft_variant *variant; // in a tuned run, the costliest until tuning has chosen
    bool is_trial;
    int stage;       // every job of an earlier stage finishes first
    int order;       // in the study
    uint64_t family; // a run and the trials or relatives that it needs go to one shard
    double left;     // the share of its rounds still to play; 0 when it has a result
} ft_job;

enum { FT_LAST_STAGE = 2 };

typedef struct {
    int count;
    ft_job *items;
} ft_jobs;

// Names the study's runs, in its manifest too. Refuses two arms that are the same.
ft_status ft_jobs_list(ft_arena *arena, ft_study *study, ft_jobs *jobs, ft_error *error);

// The name of a variant's run on a seed.
uint64_t ft_run_digest(const ft_variant *variant, int64_t seed);

// A variant's recipe on a seed, with the names and folders of its relatives.
const ft_recipe *ft_recipe_on_seed(ft_arena *arena, const ft_variant *variant, int64_t seed,
                                   const char *study_folder);

// One of `shards` parts of about equal work, the same on every machine.
ft_jobs ft_jobs_shard(ft_arena *arena, const ft_jobs *jobs, int shard, int shards);

// Who gets an item when they are dealt back and forth: 0, 1, 2, 2, 1, 0, 0, ...
int ft_dealt_to(int item, int hands);

const char *ft_run_folder(ft_arena *arena, const char *study_folder, const char *run);

// Sets `left` from the names of the files in the study's folder.
ft_status ft_job_survey(ft_job *job, const char *study_folder, ft_error *error);

// "partition.alpha=0.1, ditto, seed 3"
const char *ft_job_title(ft_arena *arena, const ft_job *job);

#endif
