#include "unlearning/unlearning.h"

#include <string.h>

#include "engine/clients.h"
#include "robustness/backdoor.h"
#include "unlearning/audit.h"
#include "unlearning/relatives.h"

static void estimate(void *context, ft_workload *work) {
    const ft_unlearner *self = context;
    const ft_recipe *recipe = self->setup->recipe;
    work->forgotten_rows = self->split.forgotten.start[self->round->clients];
    if (!ft_ignores_request(self->method) && !ft_recipe_train(recipe)->steps)
        work->units[FT_TRAINED_ROWS] *= 1 - work->forgotten_rows / work->train_rows;
    if (!ft_recipe_forget(recipe)->audited)
        return;
    const double models = FT_FIRST_SHADOW + 1, candidates = (double)self->split.candidates.count;
    const int test_passes = ft_suite_context(self->round, "backdoor") ? 2 : 1;
    work->units[FT_SCORED_ROWS] +=
        models * (test_passes * work->test_rows + work->forgotten_rows + candidates) +
        2 * ft_recipe_shadows(recipe) * candidates;
    work->table_cells += 4 * work->clients;
    work->rank_bytes += 8 * work->parameters * sizeof(float);
}

static ft_status split_rows(ft_declaration *declaration, ft_forget_split *split, ft_error *error) {
    if (strcmp(ft_model_loss(declaration->setup.model), "cross-entropy") != 0)
        return FT_REFUSE(error, "", "unlearning needs classes and the loss cross-entropy");
    const ft_backdoor *backdoor = ft_suite_context(declaration->round, "backdoor");
    return ft_split_rows(declaration->arena, &declaration->setup,
                         backdoor ? ft_backdoor_stamps(backdoor) : NULL, split, error);
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    static const ft_stage stage = FT_STAGE(.estimate = estimate);
    const ft_recipe *recipe = declaration->setup.recipe;
    const ft_choice *forget = ft_recipe_section(recipe, "forget");
    ft_unlearner *self = *context = FT_NEW(declaration->arena, ft_unlearner, 1);
    *self = (ft_unlearner){.setup = &declaration->setup,
                           .round = declaration->round,
                           .choice = ft_recipe_section(recipe, "unlearn"),
                           .method = ft_recipe_unlearning(recipe),
                           .costs = FT_NEW(declaration->arena, double, FT_COSTS)};
    FT_TRY(ft_blame(split_rows(declaration, &self->split, error), forget, error));
    ft_add_stage(self->round, forget, &stage, self);
    declaration->training =
        ft_ignores_request(self->method) ? &self->split.all : &self->split.retained;
    if (!ft_ignores_request(self->method))
        ft_add_departure(declaration, self);
    return FT_OK;
}

static void design(void *context, const ft_setup *setup, ft_table *table) {
    const ft_unlearner *self = context;
    ft_arena *scratch = ft_arena_create();
    bool *leaves = FT_NEW(scratch, bool, setup->partition->clients);
    for (int64_t client = 0; client < setup->partition->clients; client++)
        leaves[client] = ft_rows_held(&self->split.forgotten, client) > 0;
    if (!ft_any_is_drawn(setup, leaves, ft_recipe_departure(setup->recipe)))
        ft_add_caution(table, FT_QUALIFIES, "leaver",
                       "The leaver never trains before it leaves, so doing nothing counts as "
                       "perfect unlearning. Draw larger cohorts, or train for longer.");
    ft_arena_destroy(scratch);
}

static ft_status describe(void *context, const ft_results *results, ft_error *error) {
    const ft_unlearner *self = context;
    if (ft_recipe_forget(self->setup->recipe)->audited)
        return ft_audit(self, results, error);
    *ft_table_add_reals(results->summary, "unlearn_seconds") = self->costs[FT_CORE_SECONDS];
    *ft_table_add_reals(results->summary, "bytes_sent") = self->costs[FT_BYTES_SENT];
    return FT_OK;
}

const ft_suite ft_unlearning_suite = {
    .name = "unlearning",
    .applies = ft_recipe_forgets,
    .derive = ft_derive_relatives,
    .arm_key = "unlearn",
    .why_not_tuned = "tune the training in a study without forget, then fix its options",
    .declare = declare,
    .design = design,
    .describe = describe};
