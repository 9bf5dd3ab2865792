// The privacy suite's part in a run.
#include "privacy/privacy.h"

#include "privacy/describe.h"
#include "privacy/estimate.h"
#include "privacy/mechanism.h"
#include "privacy/records.h"

// Under a method that is not private, the suite only records that nothing is claimed.
static bool applies(const ft_recipe *recipe) {
    return ft_recipe_method(recipe)->budgets != FT_NOT_PRIVATE ||
           !ft_choice_is_default(ft_recipe_section(recipe, "privacy")) ||
           ft_choice_is(ft_recipe_section(recipe, "game"), ft_privacy_game.component.name) ||
           ft_choice_is(ft_recipe_section(recipe, "audit"), ft_canary_audit.name);
}

static void estimate(void *context, ft_workload *work) {
    const ft_mechanism *self = context;
    ft_estimate_privacy(&self->terms, self->canaries ? ft_canary_count(self->canaries) : 0, work);
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    static const ft_stage stage = FT_STAGE(.estimate = estimate);
    const ft_setup *setup = &declaration->setup;
    ft_arena *arena = declaration->arena;
    ft_mechanism *self = *context = FT_NEW(arena, ft_mechanism, 1);
    ft_terms *terms = &self->terms;
    self->round = declaration->round;
    if (ft_recipe_method(setup->recipe)->budgets == FT_NOT_PRIVATE)
        return FT_OK;
    FT_TRY(ft_check_accountant_covers(declaration, error));
    FT_TRY(ft_terms_init(declaration, terms, error));
    ft_choose_clipping(arena, terms);
    FT_TRY(ft_blame(ft_choose_budgets(terms, error), ft_recipe_section(setup->recipe, "privacy"),
                    error));
    ft_terms_add_departure(arena, terms);
    if (!declaration->is_plan) {
        ft_store_solver_output(self->round, terms->solved, FT_SOLVED_NUMBERS);
        ft_set_budgets(terms);
        ft_clip_and_noise_records(declaration, terms);
    }
    self->canaries = ft_canaries_create(declaration, terms);
    ft_add_mechanism(self);
    ft_add_stage(self->round, ft_recipe_section(setup->recipe, "privacy"), &stage, self);
    return FT_OK;
}

static ft_status describe(void *context, const ft_results *results, ft_error *error) {
    (void)error;
    const ft_mechanism *self = context;
    if (!self->terms.options) {
        *ft_table_add_texts(results->summary, "neighbours") = "none";
    } else if (ft_comm_rank(ft_round_comm(self->round)) == 0) {
        ft_describe_accounts(&self->terms, results);
        if (self->canaries)
            ft_canaries_describe(self->canaries, results->diverged, results->summary);
    }
    return FT_OK;
}

const ft_suite ft_privacy_suite = {
    .name = "privacy", .applies = applies, .declare = declare, .describe = describe};
