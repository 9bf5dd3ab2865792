#include "study/jobs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/chain.h"
#include "engine/engine.h"

static uint64_t with_number(uint64_t digest, uint64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return ft_digest_text(digest, text);
}

static uint64_t variant_digest(const ft_variant *variant) {
    const uint64_t start = variant->recipe.start_digest;
    const uint64_t digest = with_number(ft_recipe_identity(&variant->recipe),
                                        variant->dataset ? variant->dataset->digest : 0);
    return start ? with_number(digest, start) : digest;
}

uint64_t ft_run_digest(const ft_variant *variant, int64_t seed) {
    return with_number(variant_digest(variant), (uint64_t)seed);
}

static ft_parent place_of(ft_arena *arena, const ft_variant *relative, int64_t seed,
                          const char *study_folder) {
    if (relative->stored)
        return *relative->stored;
    const char *name = ft_digest_name(arena, ft_run_digest(relative, seed));
    return (ft_parent){.recipe = ft_recipe_on_seed(arena, relative, seed, study_folder),
                       .name = name,
                       .folder = ft_run_folder(arena, study_folder, name)};
}

const ft_recipe *ft_recipe_on_seed(ft_arena *arena, const ft_variant *variant, int64_t seed,
                                   const char *study_folder) {
    ft_recipe *recipe = FT_NEW(arena, ft_recipe, 1);
    *recipe = variant->recipe;
    if (variant->source) {
        recipe->parent = place_of(arena, variant->source, seed, study_folder);
        recipe->parent.round = variant->recipe.parent.round;
        recipe->parent.is_relative = true;
    }
    ft_parent *references = FT_NEW(arena, ft_parent, variant->reference_count);
    for (int i = 0; i < variant->reference_count; i++)
        references[i] = place_of(arena, variant->references[i], seed, study_folder);
    recipe->references = references;
    recipe->reference_count = variant->reference_count;
    return recipe;
}

// A tuned run is named by its whole grid and the trials that choose from it, so that its name is
// known before they have run.
static uint64_t cell_digest(const ft_study *study, const ft_cell *cell) {
    if (!cell->trials)
        return variant_digest(cell->variants);
    uint64_t digest = with_number(with_number(0, study->tune->metric), study->tune->seeds);
    for (int point = 0; point < cell->count; point++)
        digest = with_number(with_number(digest, variant_digest(&cell->variants[point])),
                             variant_digest(&cell->trials[point]));
    return digest;
}

static const char *add_job(ft_arena *arena, ft_jobs *jobs, ft_job job) {
    job.name = ft_digest_name(arena, job.digest);
    job.order = jobs->count;
    job.family = job.cell->trials ? job.family : job.digest;
    job.left = 1;
    jobs->items = ft_grow(arena, jobs->items, jobs->count, sizeof job);
    jobs->items[jobs->count++] = job;
    return job.name;
}

static void add_relatives(ft_arena *arena, ft_jobs *jobs, ft_job job) {
    const ft_variant *variant = job.variant;
    for (int i = 0; i < ft_relative_count(variant); i++) {
        job.variant = ft_relative(variant, i);
        if (!job.variant)
            continue;
        job.digest = ft_run_digest(job.variant, job.seed);
        job.stage = job.variant->source != NULL;
        add_job(arena, jobs, job);
    }
}

// Runs that may share a relative agree at least in these.
static uint64_t kin_digest(const ft_job *job) {
    ft_arena *arena = ft_arena_create();
    uint64_t digest = with_number(0, (uint64_t)job->seed);
    for (ft_section section = 0; section <= FT_METHOD; section++)
        if (section != FT_TRAINING)
            digest = ft_digest_text(
                digest, ft_choice_identity(arena, &job->variant->recipe.sections[section]));
    ft_arena_destroy(arena);
    return digest;
}

static void add_cell(ft_arena *arena, ft_study *study, int index, uint64_t digest, ft_jobs *jobs) {
    ft_manifest *manifest = &study->manifest;
    const ft_cell *cell = &study->cells[index];
    const ft_job base = {.cell = cell,
                         .setting = manifest->settings[index / manifest->arm_count].name,
                         .arm = manifest->arms[index % manifest->arm_count],
                         .variant = cell->variants,
                         .family = cell->trials ? ft_run_digest(cell->trials, 0) : 0};
    ft_job run = base, trial = base;
    trial.is_trial = true;
    run.stage = FT_LAST_STAGE;
    for (int point = 0; cell->trials && point < cell->count; point++) {
        if (cell->variants[point].estimate.operations > run.variant->estimate.operations)
            run.variant = &cell->variants[point];
        for (int64_t i = 0; i < study->tune->seeds; i++) {
            trial.variant = &cell->trials[point];
            trial.seed = FT_FIRST_TUNING_SEED + i;
            trial.digest = ft_run_digest(trial.variant, trial.seed);
            add_job(arena, jobs, trial);
        }
    }
    for (int i = 0; i < manifest->seed_count; i++) {
        run.seed = manifest->seeds[i];
        run.digest = with_number(digest, (uint64_t)run.seed);
        add_relatives(arena, jobs, run);
        manifest->runs[index * manifest->seed_count + i] = add_job(arena, jobs, run);
    }
}

static int by_order(const void *a, const void *b) {
    return ((const ft_job *)a)->order - ((const ft_job *)b)->order;
}

static int by_digest(const void *first, const void *second) {
    const ft_job *a = first, *b = second;
    return a->digest == b->digest ? by_order(a, b) : a->digest < b->digest ? -1 : 1;
}

static void drop_repeats(ft_jobs *jobs) {
    if (!jobs->items)
        return;
    qsort(jobs->items, jobs->count, sizeof *jobs->items, by_digest);
    int count = 0;
    for (int i = 0; i < jobs->count; i++)
        if (count == 0 || jobs->items[i].digest != jobs->items[count - 1].digest)
            jobs->items[count++] = jobs->items[i];
        else if (jobs->items[i].stage < jobs->items[count - 1].stage)
            jobs->items[count - 1] = jobs->items[i];
    jobs->count = count;
    qsort(jobs->items, count, sizeof *jobs->items, by_order);
}

// Arms may coincide in some settings, as when the compared option belongs to one swept method.
static ft_status check_arms_differ(const ft_study *study, const uint64_t *digests,
                                   ft_error *error) {
    const ft_manifest *manifest = &study->manifest;
    const int arms = manifest->arm_count;
    for (int arm = 1; arm < arms; arm++)
        for (int other = 0; other < arm; other++) {
            int same = 0;
            while (same < manifest->setting_count &&
                   digests[same * arms + arm] == digests[same * arms + other])
                same++;
            if (same == manifest->setting_count)
                return FT_REFUSE_AT(error,
                                    &ft_node_find(&study->source, "compare")->items->items[arm],
                                    "the arms '%s' and '%s' are the same run",
                                    manifest->arms[other], manifest->arms[arm]);
        }
    return FT_OK;
}

ft_status ft_jobs_list(ft_arena *arena, ft_study *study, ft_jobs *jobs, ft_error *error) {
    ft_manifest *manifest = &study->manifest;
    const int cells = manifest->setting_count * manifest->arm_count;
    uint64_t *digests = FT_NEW(arena, uint64_t, cells);
    manifest->runs = FT_NEW(arena, const char *, cells * manifest->seed_count);
    *jobs = (ft_jobs){0};
    for (int i = 0; i < cells; i++) {
        digests[i] = cell_digest(study, &study->cells[i]);
        add_cell(arena, study, i, digests[i], jobs);
    }
    drop_repeats(jobs);
    bool has_relatives = false;
    for (int i = 0; i < jobs->count; i++)
        has_relatives |= jobs->items[i].variant->title != NULL;
    for (int i = 0; i < jobs->count && has_relatives; i++)
        jobs->items[i].family = kin_digest(&jobs->items[i]);
    return check_arms_differ(study, digests, error);
}

typedef struct {
    double operations;
    const ft_job *jobs;
    int count;
} family;

static int by_family(const void *first, const void *second) {
    const ft_job *a = first, *b = second;
    return a->family == b->family ? by_order(a, b) : a->family < b->family ? -1 : 1;
}

static int larger_first(const void *first, const void *second) {
    const family *a = first, *b = second;
    return a->operations == b->operations  ? by_order(a->jobs, b->jobs)
           : a->operations > b->operations ? -1
                                           : 1;
}

// Families are dealt largest first, back and forth.
ft_jobs ft_jobs_shard(ft_arena *arena, const ft_jobs *jobs, int shard, int shards) {
    ft_job *sorted = FT_NEW(arena, ft_job, jobs->count);
    memcpy(sorted, jobs->items, jobs->count * sizeof *sorted);
    qsort(sorted, jobs->count, sizeof *sorted, by_family);
    family *families = FT_NEW(arena, family, jobs->count);
    int count = 0;
    for (int i = 0; i < jobs->count; i++) {
        if (i == 0 || sorted[i].family != sorted[i - 1].family)
            families[count++].jobs = &sorted[i];
        families[count - 1].count++;
        families[count - 1].operations += sorted[i].variant->estimate.operations;
    }
    qsort(families, count, sizeof *families, larger_first);
    ft_jobs mine = {.items = FT_NEW(arena, ft_job, jobs->count)};
    for (int i = 0; i < count; i++)
        for (int j = 0; ft_dealt_to(i, shards) == shard && j < families[i].count; j++)
            mine.items[mine.count++] = families[i].jobs[j];
    qsort(mine.items, mine.count, sizeof *mine.items, by_order);
    return mine;
}

int ft_dealt_to(int item, int hands) {
    return item / hands % 2 ? hands - 1 - item % hands : item % hands;
}

const char *ft_run_folder(ft_arena *arena, const char *study_folder, const char *run) {
    return ft_format(arena, "%s/runs/%s", study_folder, run);
}

static ft_status survey(ft_arena *arena, ft_job *job, const char *folder, ft_error *error) {
    job->left = 0;
    ft_path_kind result;
    FT_TRY(ft_path_find(ft_format(arena, "%s/" FT_RESULT_FILE, folder), &result, error));
    if (result != FT_PATH_ABSENT)
        return FT_OK;
    const ft_recipe *recipe = &job->variant->recipe;
    const int64_t rounds = ft_recipe_rounds(recipe);
    ft_chain all;
    FT_TRY(ft_segments_in(arena, folder, &all, error));
    int64_t reached = recipe->parent.round;
    for (int i = 0; i < all.count; i++)
        reached = FT_MAX(reached, all.segments[i].last);
    job->left = (double)FT_MAX(rounds - reached, 1) / FT_MAX(rounds - recipe->parent.round, 1);
    return FT_OK;
}

ft_status ft_job_survey(ft_job *job, const char *study_folder, ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const ft_status status =
        survey(arena, job, ft_run_folder(arena, study_folder, job->name), error);
    ft_arena_destroy(arena);
    return status;
}

const char *ft_job_title(ft_arena *arena, const ft_job *job) {
    const char *cell = ft_format(arena, "%s%s%s", job->setting, job->setting[0] ? ", " : "",
                                 job->variant->title ? job->variant->title : job->arm);
    if (job->is_trial)
        return ft_format(arena, "%s, trying %s", cell, job->variant->tuned);
    return ft_format(arena, "%s, seed %" PRId64, cell, job->seed);
}
