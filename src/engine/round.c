#include "engine/round.h"

#include <math.h>
#include <string.h>

#include "base/digest.h"
#include "comm/wide.h"
#include "engine/evaluate.h"
#include "engine/journal.h"
#include "engine/worker.h"
#include "nn/vector.h"

// What the cohort adds up besides its vectors. The first three are plain counts.
enum { SAMPLES, LOSS_ROWS, DIVERGED, LOSS, NUMBERS, TALLIES = NUMBERS + FT_MAX_NUMBERS };

static void tally(ft_wide *tallies, const ft_worker *worker) {
    bool sound = !worker->diverged && ft_wide_add(&tallies[LOSS], worker->loss);
    for (int i = 0; i < FT_MAX_NUMBERS; i++)
        sound &=
            ft_wide_add(&tallies[NUMBERS + i], worker->member.weight * worker->client.numbers[i]);
    tallies[SAMPLES] += worker->samples;
    tallies[LOSS_ROWS] += worker->loss_rows;
    tallies[DIVERGED] += !sound;
}

static void measure_losses(ft_run *run, const ft_member *members, int64_t count) {
    double largest = 0;
    for (const ft_member *member = members; member < members + count; member++) {
        if (member->rank != ft_comm_rank(run->comm))
            continue;
        run->losses[member->client] = ft_worker_loss(run->worker, member);
        largest = fmax(largest, run->losses[member->client]);
    }
    // Doubles from 0 up are ordered as their bits are.
    int64_t bits = 0;
    memcpy(&bits, &largest, sizeof bits);
    ft_comm_max(run->comm, &bits, 1);
    memcpy(&run->largest_loss, &bits, sizeof bits);
}

static void train_cohort(ft_run *run, const ft_member *members, int64_t count, ft_wide *tallies,
                         ft_journal *journal) {
    ft_run_enter(run, FT_REDUCE_PHASE);
    for (int64_t i = 0; i < count; i++)
        run->newcomers[i] = ft_state_host(&run->state, members[i].client, members[i].rank);
    ft_run_enter(run, FT_TRAIN_PHASE);
    if (run->keeps_messages)
        ft_messages_open(&run->messages, members, count);
    if (run->method->needs_losses)
        measure_losses(run, members, count);
    for (int64_t i = 0; i < count; i++) {
        if (members[i].rank == ft_comm_rank(run->comm)) {
            ft_worker_train(run->worker, &members[i], run->newcomers[i]);
            tally(tallies, run->worker);
        }
        if (journal)
            ft_journal_update(journal, &members[i], run->worker->model);
    }
}

static void reduce(ft_run *run, ft_wide *tallies) {
    ft_run_enter(run, FT_WAIT_PHASE);
    ft_comm_barrier(run->comm);
    ft_run_enter(run, FT_REDUCE_PHASE);
    const size_t count = run->size * (run->method->reports_change ? 2 : 1);
    ft_comm_sum(run->comm, run->sums, count);
    ft_comm_sum_wide(run->comm, tallies, TALLIES);
    ft_fixed_take(run->sums, run->means, count);
    if (run->keeps_messages)
        ft_messages_exchange(&run->messages, run->members, run->member_count);
}

static bool step_server(ft_run *run, const ft_wide *tallies) {
    FT_EACH_ROLE (run, role, aggregate)
        role->suite->aggregate(run, role);
    ft_server server = ft_run_server(run, run->turn);
    for (int i = 0; i < FT_MAX_NUMBERS; i++)
        server.numbers[i] = ft_wide_value(tallies[NUMBERS + i]);
    if (run->method->combine)
        run->method->combine(&server);
    else
        ft_vector_combine(run->global, 1, run->global, 1, server.update, run->size);
    return isfinite(ft_vector_dot(run->global, run->global, run->size));
}

static ft_status begin(ft_run *run, ft_error *error) {
    ft_run_enter(run, FT_TRAIN_PHASE);
    run->turn = run->round + 1;
    run->extra_samples = 0;
    FT_EACH_ROLE (run, role, begin)
        FT_TRY(role->suite->begin(run, role, error));
    ft_member *members =
        ft_cohort_draw(run->cohort, run->request->seed, run->turn, &run->member_count);
    FT_EACH_ROLE (run, role, weigh)
        role->suite->weigh(run, role, members, run->member_count);
    run->members = members;
    return FT_OK;
}

static bool conclude(ft_run *run, const ft_wide *tallies) {
    if (run->diverged || tallies[DIVERGED] > 0 ||
        (run->member_count > 0 && !step_server(run, tallies)))
        return false;
    FT_EACH_ROLE (run, role, observe)
        role->suite->observe(run, role);
    const int64_t round = run->round + 1;
    return !run->diverged && (!ft_recipe_evaluates(run->recipe, round) || ft_evaluate(run, round));
}

ft_status ft_play_round(ft_run *run, ft_journal *journal, ft_error *error) {
    FT_TRY(begin(run, error));
    ft_wide tallies[TALLIES] = {[SAMPLES] = run->extra_samples};
    train_cohort(run, run->members, run->member_count, tallies, journal);
    reduce(run, tallies);

    ft_record *record = &run->history[run->round + 1];
    *record = ft_record_blank();
    record->train_samples = run->history[run->round].train_samples + (int64_t)tallies[SAMPLES];
    if (tallies[LOSS_ROWS] > 0)
        record->metrics[FT_TRAIN_LOSS] = ft_wide_value(tallies[LOSS]) / (double)tallies[LOSS_ROWS];

    run->diverged = !conclude(run, tallies);
    FT_EACH_ROLE (run, role, end)
        FT_TRY(role->suite->end(run, role, error));
    ft_run_enter(run, FT_CHECKPOINT_PHASE);
    if (run->diverged)
        return FT_OK;
    run->round++;
    if (run->leads) {
        ft_model_export(run->model, FT_WHOLE, run->global, run->portable);
        record->model_digest = ft_digest(0, run->portable, run->parameters * sizeof(float));
    }
    return FT_OK;
}

ft_status ft_play_until(ft_run *run, int64_t last, ft_journal *journal, ft_error *error) {
    const ft_request *request = run->request;
    while (run->round < last && !run->diverged) {
        FT_TRY(ft_play_round(run, journal, error));
        if (!journal)
            continue;
        enum { STOP, COMMIT, WISHES };
        int64_t wishes[WISHES] = {[STOP] = request->after_round &&
                                           request->after_round(request->watcher, run->round),
                                  [COMMIT] = ft_journal_is_due(journal)};
        ft_comm_max(run->comm, wishes, WISHES);
        const bool ends = run->diverged || run->round == last;
        FT_TRY(ft_journal_round(journal, ends || wishes[STOP] || wishes[COMMIT], error));
        if (wishes[STOP] && !ends)
            return FT_STOPPED;
    }
    return FT_OK;
}
