// The privacy suite's part in a run.
#include "privacy/privacy.h"

#include "privacy/records.h"
#include "privacy/state.h"

// Under another method it only records that nothing is claimed.
static bool applies(const ft_recipe *recipe) {
    return ft_is_private(recipe) || !ft_choice_is_default(&recipe->sections[FT_PRIVACY]) ||
           recipe->sections[FT_GAME].component == &ft_privacy_game.component ||
           recipe->sections[FT_AUDIT].component == &ft_canary_audit;
}

static ft_status draw_up(ft_arena *arena, const ft_setup *setup, ft_terms *terms, ft_error *error) {
    FT_TRY(ft_check_coverage(arena, setup, error));
    return ft_terms_draw_up(arena, setup, terms, error);
}

static ft_status check(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    ft_terms terms;
    return ft_is_private(setup->recipe) ? draw_up(scratch, setup, &terms, error) : FT_OK;
}

static void adopt(ft_run *run, ft_role *role) {
    if (!ft_is_private(run->recipe)) {
        *role = (ft_role){.suite = role->suite};
        return;
    }
    ft_privacy_state *state = role->state = FT_NEW(run->arena, ft_privacy_state, 1);
    const ft_setup setup = ft_run_setup(run);
    state->status = draw_up(run->arena, &setup, &state->terms, &state->error);
    if (state->status != FT_OK)
        return;
    ft_keep_solved(run, state->terms.solved, FT_SOLVED_NUMBERS);
    ft_set_budgets(&state->terms);
    ft_guard_records(run, &state->terms);
    state->canaries = ft_canaries_create(run, role, &state->terms);
    state->mask = ft_model_mask(run->arena, run->model);
    state->batch = FT_NEW(run->arena, int32_t, run->training.start[run->partition.clients]);
}

static ft_status begin(ft_run *run, ft_role *role, ft_error *error) {
    (void)run;
    const ft_privacy_state *state = role->state;
    if (!state || state->status == FT_OK)
        return FT_OK;
    *error = state->error;
    return state->status;
}

static void weigh(ft_run *run, ft_role *role, ft_member *members, int64_t count) {
    (void)run;
    const ft_privacy_state *state = role->state;
    double total = 0;
    for (int64_t i = 0; state && i < count; i++)
        total += ft_budget_of(&state->terms, members[i].client);
    for (int64_t i = 0; state && i < count; i++)
        members[i].weight = ft_budget_of(&state->terms, members[i].client) / total;
}

static void observe(ft_run *run, ft_role *role) {
    const ft_privacy_state *state = role->state;
    if (state && state->canaries)
        ft_canaries_collect(state->canaries, run->comm);
}

static ft_status describe(ft_run *run, ft_role *role, const ft_results *results, ft_error *error) {
    const ft_privacy_state *state = role->state;
    FT_TRY(begin(run, role, error));
    if (!state) {
        *ft_table_add_texts(results->summary, "neighbours") = "none";
    } else if (run->leads) {
        ft_describe_accounts(&state->terms, run->diverged, results);
        if (state->canaries)
            ft_canaries_describe(state->canaries, run->diverged, results->summary);
    }
    return FT_OK;
}

const ft_suite ft_privacy_suite = {.name = "privacy",
                                   .applies = applies,
                                   .check = check,
                                   .estimate = ft_estimate_privacy,
                                   .adopt = adopt,
                                   .begin = begin,
                                   .weigh = weigh,
                                   .observe = observe,
                                   .describe = describe};
