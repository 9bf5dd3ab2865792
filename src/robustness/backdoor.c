#include "robustness/backdoor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "engine/clients.h"
#include "engine/cohort.h"
#include "robustness/robustness.h"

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
                                  .common_size = sizeof(options),
                                  .is_fixed = true};

// Rows and columns, counted back from the image's size.
enum { TRIGGER_SIDE = 4 };
static const int TRIGGER[][2] = {{2, 2}, {3, 3}, {2, 4}, {4, 2}};

struct ft_backdoor {
    const ft_round *round;
    const options *chosen;
    ft_samples before;        // as the suite found them
    bool *planters, *stamped; // by client, and by row
    ft_row_list probed;
};

static void stamp(const void *editor, int32_t row, float *values) {
    const ft_backdoor *self = editor;
    const ft_samples *before = &self->before;
    const ft_shape shape = before->shape;
    if (before->edit)
        before->edit(before->editor, row, values);
    for (int i = 0; self->stamped[row] && i < FT_COUNT(TRIGGER); i++) {
        const int pixel =
            (shape.height - TRIGGER[i][0]) * shape.width + shape.width - TRIGGER[i][1];
        for (int c = 0; c < shape.channels; c++)
            values[pixel * shape.channels + c] =
                before->pixels ? 255 * before->gain[c] + before->offset[c] : 1;
    }
}

static bool applies(const ft_recipe *recipe) {
    return !ft_choice_is_default(ft_recipe_section(recipe, "backdoor"));
}

static ft_status check_options(const options *chosen, const ft_samples *samples, ft_error *error) {
    if (chosen->client.count == 0)
        return FT_REFUSE(error, "", "the backdoor needs a client, as in {client: 0}");
    if (!samples->labels || FT_MIN(samples->shape.height, samples->shape.width) < TRIGGER_SIDE)
        return FT_REFUSE(error, "", "a backdoor needs labelled images of at least %d x %d pixels",
                         TRIGGER_SIDE, TRIGGER_SIDE);
    if (chosen->target >= samples->outputs)
        return FT_REFUSE(error, "target",
                         "there is no class %" PRId64 "; they are numbered 0 to %d", chosen->target,
                         samples->outputs - 1);
    return FT_OK;
}

static ft_status poison(ft_declaration *declaration, ft_backdoor *self, ft_error *error) {
    const ft_setup *setup = &declaration->setup;
    ft_arena *arena = declaration->arena;
    FT_TRY(check_options(self->chosen, &self->before, error));
    FT_TRY(ft_clients_named(arena, setup, self->chosen->client, &self->planters, error));
    const int64_t all = setup->dataset->train_rows + setup->dataset->test_rows;
    int32_t *labels =
        memcpy(FT_NEW(arena, int32_t, all), self->before.labels, all * sizeof *labels);
    self->stamped = FT_NEW(arena, bool, all);
    for (int64_t client = 0; client < setup->partition->clients; client++) {
        if (!self->planters[client])
            continue;
        const ft_member member = ft_member_of(declaration->training, client);
        int32_t *rows = FT_NEW(arena, int32_t, member.row_count);
        memcpy(rows, member.rows, member.row_count * sizeof *rows);
        const int64_t count = ft_sample_to_front(ft_stream_at(setup->seed, "backdoor", 0, client),
                                                 rows, member.row_count, self->chosen->share);
        for (int64_t i = 0; i < count; i++) {
            self->stamped[rows[i]] = true;
            labels[rows[i]] = (int32_t)self->chosen->target;
        }
    }
    declaration->samples.labels = labels;
    declaration->samples.edit = stamp;
    declaration->samples.editor = self;
    return FT_OK;
}

static ft_row_list rows_of_other_classes(ft_declaration *declaration, int64_t target) {
    const ft_partition *partition = declaration->setup.partition;
    ft_arena *arena = declaration->arena;
    const ft_row_list test = ft_list_rows(arena, &partition->splits[FT_TEST], partition->clients);
    int32_t *rows = FT_NEW(arena, int32_t, test.count),
            *owners = FT_NEW(arena, int32_t, test.count);
    int64_t count = 0;
    for (int64_t i = 0; i < test.count; i++) {
        rows[count] = test.rows[i];
        owners[count] = test.owners[i];
        count += declaration->setup.dataset->samples.labels[test.rows[i]] != target;
    }
    const bool has_global = !(ft_declared_facts(declaration->round) & FT_NO_GLOBAL_MODEL);
    return (ft_row_list){rows, has_global ? NULL : owners, count};
}

static void estimate(void *context, ft_workload *work) {
    (void)context;
    work->units[FT_SCORED_ROWS] += work->evaluations * work->test_rows;
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    static const ft_stage stage = FT_STAGE(.estimate = estimate);
    const ft_choice *choice = ft_recipe_section(declaration->setup.recipe, "backdoor");
    ft_backdoor *self = *context = FT_NEW(declaration->arena, ft_backdoor, 1);
    *self = (ft_backdoor){declaration->round, choice->common, .before = declaration->samples};
    FT_TRY(ft_blame(poison(declaration, self, error), choice, error));
    self->probed = rows_of_other_classes(declaration, self->chosen->target);
    ft_add_stage(declaration->round, choice, &stage, self);
    return FT_OK;
}

const bool *ft_backdoor_stamps(const ft_backdoor *backdoor) {
    return backdoor->stamped;
}

static void stamp_probed_rows(ft_backdoor *backdoor, bool stamped) {
    for (int64_t i = 0; i < backdoor->probed.count; i++)
        backdoor->stamped[backdoor->probed.rows[i]] = stamped;
}

double ft_backdoor_success(ft_backdoor *backdoor, ft_models models) {
    ft_arena *arena = ft_arena_create();
    stamp_probed_rows(backdoor, true);
    const ft_prediction *predictions =
        ft_predict(arena, backdoor->round, models, backdoor->probed, FT_LOSSES);
    stamp_probed_rows(backdoor, false);
    int64_t hits = 0;
    for (int64_t i = 0; i < backdoor->probed.count; i++)
        hits += predictions[i].label == backdoor->chosen->target;
    ft_arena_destroy(arena);
    return backdoor->probed.count ? (double)hits / (double)backdoor->probed.count : NAN;
}

static void evaluate(void *context, double *metrics) {
    ft_backdoor *self = context;
    metrics[0] = ft_backdoor_success(self, (ft_models){self->round, self->round->global});
}

static void design(void *context, const ft_setup *setup, ft_table *table) {
    const ft_backdoor *self = context;
    if (!ft_any_is_drawn(setup, self->planters, ft_recipe_train(setup->recipe)->rounds))
        ft_add_caution(
            table, FT_QUALIFIES, "backdoor",
            "The backdoor's clients are never drawn into a cohort, so it is not planted.");
}

const ft_suite ft_backdoor_suite = {.name = "backdoor",
                                    .applies = applies,
                                    .declare = declare,
                                    .design = design,
                                    .metrics = (const char *const[]){FT_BACKDOOR_SUCCESS, NULL},
                                    .evaluate = evaluate};
