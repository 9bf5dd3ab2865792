// The suite's hooks into a run.
#include "incentives/incentives.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "incentives/contest.h"

static bool applies(const ft_recipe *recipe) {
    const ft_contest_terms terms = ft_contest_terms_of(recipe);
    return terms.keeps_accounts || terms.rule->combine;
}

static void estimate(const ft_setup *setup, ft_workload *work) {
    const ft_contest_terms terms = ft_contest_terms_of(setup->recipe);
    const double floats = (double)ft_model_span(setup->model, FT_WHOLE).size;
    const double sent = work->rounds * work->cohort * floats, depth = ft_log(work->cohort) / M_LN2;
    const int64_t attackers = terms.attack.client.count
                                  ? terms.attack.client.count
                                  : ft_amount_of(terms.attack.attackers, setup->partition->clients);
    const double attacking = terms.attack.strength > 0 ? (double)attackers / work->clients : 0;
    double *units = work->units;
    units[FT_TRAINED_ROWS] *= terms.attack.private_copy ? 1 + attacking : 1;
    units[FT_STREAMED_FLOATS] += sent * (5 + 8 * terms.has_own_models);
    units[FT_NOISED_FLOATS] += sent * (attacking + (terms.mechanism_type == FT_NOISY_REPLY));
    units[FT_COMPARED_FLOATS] += terms.rule->combine ? sent * depth * depth / 4 : 0;
    if (terms.keeps_accounts) {
        work->ledger_numbers += work->clients * sizeof(ft_account) / sizeof(double);
        work->table_cells += 5 * work->clients;
    }
    work->client_floats += terms.has_own_models * work->parameters;
    // Each message lies where it was made and, in slices, where it is combined.
    work->spread_bytes += 2 * work->cohort * floats * sizeof(float);
    work->rank_bytes += (6 * floats + work->cohort * FT_BLOCK_WIDTH) * sizeof(float);
}

static void adopt(ft_run *run, ft_role *role) {
    ft_arena *arena = run->arena;
    const int64_t clients = run->partition.clients;
    const int64_t cohort = ft_amount_of(ft_recipe_train(run->recipe)->cohort, clients);
    ft_contest *contest = role->state = FT_NEW(arena, ft_contest, 1);
    *contest = (ft_contest){.terms = ft_contest_terms_of(run->recipe),
                            .spare = FT_NEW(arena, float, run->size),
                            .slice = FT_NEW(arena, float, 2 * run->messages.width),
                            .weights = FT_NEW(arena, double, cohort),
                            .deviations = FT_NEW(arena, double, cohort),
                            .exact_deviations = FT_NEW(arena, ft_wide, cohort),
                            .block = ft_alloc(arena, (size_t)cohort, sizeof *contest->block)};
    contest->mask = ft_model_mask(run->arena, run->model);
    run->keeps_messages = true;
    const int64_t numbers = sizeof(ft_account) / sizeof(double);
    ft_keep_ledger(run, role, contest->terms.keeps_accounts ? numbers * clients : 0);
    contest->accounts = (ft_account *)role->ledger;
    ft_choose_attackers(run, contest);
    if (contest->terms.has_own_models)
        ft_wrap_method(run, contest);
}

static void aggregate_by_rule(ft_run *run, ft_contest *contest) {
    const ft_messages *messages = &run->messages;
    const ft_message_block block = {run->recipe->sections[FT_AGGREGATE].options, run->member_count,
                                    contest->weights, contest->block};
    for (int64_t i = 0; i < block.count; i++)
        contest->weights[i] = run->members[i].weight;
    for (size_t at = 0; at < messages->width; at += FT_BLOCK_WIDTH) {
        for (int64_t i = 0; i < block.count; i++)
            memcpy(block.values[i], messages->values + (size_t)i * messages->width + at,
                   sizeof block.values[i]);
        contest->terms.rule->combine(&block, contest->slice + at);
    }
    ft_messages_join(messages, contest->slice, run->means);
    for (size_t i = 0; i < run->size; i++)
        run->means[i] = contest->mask[i] != 0 ? run->means[i] : 0;
}

static void send(ft_worker *worker, ft_role *role) {
    ft_corrupt_message(worker, role->state);
}

static void aggregate(ft_run *run, ft_role *role) {
    ft_contest *contest = role->state;
    if (contest->terms.rule->combine)
        aggregate_by_rule(run, contest);
    if (contest->terms.has_own_models)
        ft_vector_copy(contest->step, run->global, run->size);
}

static void observe(ft_run *run, ft_role *role) {
    ft_contest *contest = role->state;
    if (contest->terms.keeps_accounts)
        run->diverged |= !ft_book_deviations(run, contest);
    if (contest->terms.has_own_models)
        ft_send_replies(run, contest);
}

static ft_status describe(ft_run *run, ft_role *role, const ft_results *results, ft_error *error) {
    (void)error;
    const ft_contest *contest = role->state;
    if (contest->terms.keeps_accounts)
        ft_describe_rewards(run, contest, results);
    return FT_OK;
}

const ft_suite ft_incentives_suite = {.name = "incentives",
                                      .applies = applies,
                                      .check = ft_contest_check,
                                      .estimate = estimate,
                                      .adopt = adopt,
                                      .send = send,
                                      .aggregate = aggregate,
                                      .observe = observe,
                                      .describe = describe};
