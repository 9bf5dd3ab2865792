#include "unlearning/backdoor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "unlearning/leavers.h"
#include "unlearning/marks.h"
#include "unlearning/unlearning.h"

typedef struct {
    ft_integers client;
    double share;
    int64_t target;
} options;

static const ft_option option_table[] = {
    FT_OPTION(options, client, FT_INTEGERS, "", FT_CLIENT_RANGE, "the clients that plant it"),
    FT_OPTION(options, share, FT_REAL, "0.8", "(0, 1]", "of each one's training rows"),
    FT_OPTION(options, target, FT_INTEGER, "0", "[0, inf)", "the label that those rows get"),
    {0}};

const ft_kind ft_backdoor_kind = {.name = "backdoor",
                                  .summary = "a trigger in the corner of some clients' images",
                                  .common = option_table,
                                  .common_size = sizeof(options)};

// Rows and columns, counted back from the image's size.
enum { TRIGGER_SIDE = 4 };
static const int TRIGGER[][2] = {{2, 2}, {3, 3}, {2, 4}, {4, 2}};

typedef struct {
    const ft_samples *plain;
    bool *stamped;
    ft_samples probe; // every row is stamped
    ft_batch probed;
} backdoor;

static void stamp(const void *editor, int32_t row, float *values) {
    (void)row;
    const ft_samples *plain = ((const backdoor *)editor)->plain;
    const ft_shape shape = plain->shape;
    for (int i = 0; i < FT_COUNT(TRIGGER); i++) {
        const int pixel =
            (shape.height - TRIGGER[i][0]) * shape.width + shape.width - TRIGGER[i][1];
        for (int c = 0; c < shape.channels; c++)
            values[pixel * shape.channels + c] =
                plain->pixels ? 255 * plain->gain[c] + plain->offset[c] : 1;
    }
}

static void stamp_if_poisoned(const void *editor, int32_t row, float *values) {
    if (((const backdoor *)editor)->stamped[row])
        stamp(editor, row, values);
}

static bool applies(const ft_recipe *recipe) {
    return !ft_choice_is_default(&recipe->sections[FT_BACKDOOR]);
}

static ft_status check_options(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    const options *chosen = setup->recipe->sections[FT_BACKDOOR].common;
    const ft_samples *samples = &setup->dataset->samples;
    if (chosen->client.count == 0)
        return FT_REFUSE(error, "", "the backdoor needs a client, as in {client: 0}");
    if (!samples->labels || FT_MIN(samples->shape.height, samples->shape.width) < TRIGGER_SIDE)
        return FT_REFUSE(error, "", "a backdoor needs labelled images of at least %d x %d pixels",
                         TRIGGER_SIDE, TRIGGER_SIDE);
    if (chosen->target >= samples->outputs)
        return FT_REFUSE(error, "target",
                         "there is no class %" PRId64 "; they are numbered 0 to %d", chosen->target,
                         samples->outputs - 1);
    if (ft_recipe_method(setup->recipe)->personal_only)
        return FT_REFUSE(error, "", "a backdoor is measured on the global model, and %s has none",
                         ft_recipe_method(setup->recipe)->component.name);
    bool *named = NULL;
    return ft_clients_named(scratch, setup, chosen->client, &named, error);
}

static ft_status check(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    return ft_blame(check_options(scratch, setup, error), &setup->recipe->sections[FT_BACKDOOR],
                    error);
}

static void estimate(const ft_setup *setup, ft_workload *work) {
    (void)setup;
    work->units[FT_SCORED_ROWS] += work->evaluations * work->test_rows;
}

static void poison(ft_run *run, const options *chosen, backdoor *self) {
    const ft_setup setup = ft_run_setup(run);
    bool *named = NULL;
    ft_error checked;
    ft_clients_named(run->arena, &setup, chosen->client, &named, &checked);
    const int64_t all = run->dataset.train_rows + run->dataset.test_rows;
    int32_t *labels = FT_NEW(run->arena, int32_t, all);
    memcpy(labels, run->plain.labels, all * sizeof *labels);
    self->stamped = FT_NEW(run->arena, bool, all);
    for (int64_t client = 0; client < run->partition.clients; client++) {
        if (!named[client])
            continue;
        const ft_member member = ft_member_of(&run->partition.splits[FT_TRAIN], client);
        int32_t *rows = FT_NEW(run->arena, int32_t, member.row_count);
        memcpy(rows, member.rows, member.row_count * sizeof *rows);
        const int64_t count = ft_draw_share(ft_stream_at(setup.seed, "backdoor", 0, client), rows,
                                            member.row_count, chosen->share);
        for (int64_t i = 0; i < count; i++) {
            self->stamped[rows[i]] = true;
            labels[rows[i]] = (int32_t)chosen->target;
        }
    }
    run->dataset.samples.labels = labels;
    run->dataset.samples.edit = stamp_if_poisoned;
    run->dataset.samples.editor = self;
}

static void adopt(ft_run *run, ft_role *role) {
    const options *chosen = run->recipe->sections[FT_BACKDOOR].common;
    backdoor *self = role->state = FT_NEW(run->arena, backdoor, 1);
    self->plain = &run->plain;
    poison(run, chosen, self);
    self->probe = run->plain;
    self->probe.edit = stamp;
    self->probe.editor = self;
    const ft_batch test = ft_test_rows(run);
    int32_t *rows = FT_NEW(run->arena, int32_t, test.count);
    self->probed = (ft_batch){.samples = &self->probe, .rows = rows};
    for (int64_t i = 0; i < test.count; i++)
        if (run->plain.labels[test.rows[i]] != chosen->target)
            rows[self->probed.count++] = test.rows[i];
}

static const backdoor *backdoor_of(ft_run *run) {
    const ft_role *role = ft_role_of(run, &ft_backdoor_suite);
    return role->suite == &ft_backdoor_suite ? role->state : NULL;
}

const bool *ft_backdoor_stamps(ft_run *run) {
    return backdoor_of(run) ? backdoor_of(run)->stamped : NULL;
}

double ft_backdoor_success(ft_run *run, const float *model) {
    const backdoor *self = backdoor_of(run);
    if (!self || self->probed.count == 0)
        return NAN;
    const options *chosen = run->recipe->sections[FT_BACKDOOR].common;
    ft_arena *arena = ft_arena_create();
    const ft_mark *marks = ft_mark_rows(arena, run, model, self->probed, FT_LOSSES);
    int64_t hits = 0;
    for (int64_t i = 0; i < self->probed.count; i++)
        hits += marks[i].prediction == chosen->target;
    ft_arena_destroy(arena);
    return (double)hits / (double)self->probed.count;
}

static void evaluate(ft_run *run, ft_role *role, double *metrics) {
    (void)role;
    metrics[FT_BACKDOOR_SUCCESS] = ft_backdoor_success(run, run->global);
}

static ft_status describe(ft_run *run, ft_role *role, const ft_results *results, ft_error *error) {
    (void)role, (void)error;
    *ft_table_add_reals(results->summary, ft_metric_names[FT_BACKDOOR_SUCCESS]) =
        run->diverged ? NAN : run->history[run->round].metrics[FT_BACKDOOR_SUCCESS];
    // The column stays even if the run diverged before it was first measured.
    if (!ft_table_find(results->rounds, ft_metric_names[FT_BACKDOOR_SUCCESS]))
        ft_table_add_reals(results->rounds, ft_metric_names[FT_BACKDOOR_SUCCESS]);
    return FT_OK;
}

const ft_suite ft_backdoor_suite = {.name = "backdoor",
                                    .applies = applies,
                                    .check = check,
                                    .estimate = estimate,
                                    .adopt = adopt,
                                    .evaluate = evaluate,
                                    .describe = describe};
