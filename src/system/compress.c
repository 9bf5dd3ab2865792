// The key `compress`, and the stage that applies its compressor to each message.
#include <math.h>
#include <string.h>

#include "system/compressor.h"
#include "system/system.h"

static const ft_compressor none = {.component = {.name = "none", .summary = "32 bits an entry"}};

static const ft_component *const compressors[] = {&none.component, &ft_top_k.component,
                                                  &ft_qsgd.component, &ft_sign.component, NULL};

const ft_kind ft_compress_kind = {.name = "compress",
                                  .summary = "how clients shorten their messages",
                                  .components = compressors,
                                  .fallback = "none"};

typedef struct {
    const ft_compressor *compressor;
    const ft_compress_options *options;
    bool votes, has_feedback;
    // The entries that are compressed, in PyTorch's order: where each lies in a packed vector.
    int64_t count;
    uint32_t *places;
    float *message, *sent;
} compression;

// BatchNorm's statistics are sent whole, since an approximate variance could be negative.
static bool is_compressed(const ft_setup *setup, int index) {
    return ft_recipe_sends(setup->recipe, setup->model, index) &&
           !ft_model_tensor(setup->model, index)->is_buffer;
}

// Unpacking only moves values, so unpacking each place's own number gives the table. A float holds
// 24 bits, so the numbers go in two halves.
static void find_places(compression *self, const ft_declaration *declaration) {
    const ft_round *round = declaration->round;
    ft_arena *scratch = ft_arena_create();
    float *packed = FT_NEW(scratch, float, round->size);
    float *unpacked = FT_NEW(scratch, float, round->parameters);
    self->places = FT_NEW(declaration->arena, uint32_t, self->count);
    for (int shift = 0; shift < 32; shift += 16) {
        for (size_t at = 0; at < round->size; at++)
            packed[at] = (float)(at >> shift & 0xFFFF);
        ft_model_unpack(round->model, packed, unpacked);
        uint32_t *place = self->places;
        const ft_tensor *tensor = NULL;
        for (int i = 0; (tensor = ft_model_tensor(round->model, i)); i++)
            for (size_t j = 0, count = is_compressed(&declaration->setup, i) * tensor->count;
                 j < count; j++)
                *place++ |= (uint32_t)unpacked[tensor->first + j] << shift;
    }
    ft_arena_destroy(scratch);
}

static void plan(void *context, ft_round *round) {
    const compression *self = context;
    round->bytes_up += ceil(self->compressor->bits(self->options, self->count) / 8) -
                       (double)(self->count * sizeof(float));
}

static void weigh(void *context, ft_round *round) {
    (void)context;
    for (int64_t i = 0; i < round->members; i++)
        ft_round_member(round, i)->weight = 1;
}

static void compress(void *context, ft_client *client) {
    const compression *self = context;
    const ft_round *round = client->this_round;
    if (round->length == 0)
        return;
    const float *w = client->global, scale = (float)client->scale;
    float *y = client->model, *x = self->message, *sent = self->sent;
    float *residual = self->has_feedback ? ft_client_values(client, "compression_residual") : NULL;
    for (int64_t i = 0; i < self->count; i++)
        sent[i] = x[i] =
            scale * (y[self->places[i]] - w[self->places[i]]) + (residual ? residual[i] : 0);
    self->compressor->compress(self->options, sent, self->count,
                               ft_stream_at(client->seed, "compress", round->number, client->id));
    // The scale is now part of what was compressed, so the other entries must have it too.
    for (size_t at = 0; scale != 1 && at < client->size; at++)
        y[at] = w[at] + scale * (y[at] - w[at]);
    client->scale = 1;
    for (int64_t i = 0; i < self->count; i++)
        y[self->places[i]] = w[self->places[i]] + sent[i];
    if (residual)
        ft_vector_combine(residual, 1, x, -1, sent, self->count);
}

// A tie leaves a mean that is 0 but for rounding, and a majority at least 1 / members of a vote.
static void count_votes(void *context, ft_round *round) {
    const compression *self = context;
    if (round->members == 0 || round->length == 0)
        return;
    const float step = (float)self->options->vote, least = step / 2 / (float)round->members;
    for (int64_t i = 0; i < self->count; i++) {
        float *mean = &round->update[self->places[i]];
        *mean = *mean > least ? step : *mean < -least ? -step : 0;
    }
}

static void estimate(void *context, ft_workload *work) {
    const compression *self = context;
    const double entries = work->rounds * work->cohort * (double)self->count;
    work->units[FT_SCALAR_CALLS] += entries / 2;
    work->rank_bytes += 3 * (double)self->count * sizeof(float);
}

static bool applies(const ft_recipe *recipe) {
    return !ft_choice_is_default(ft_recipe_section(recipe, "compress"));
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    (void)error;
    static const ft_stage stage = FT_STAGE(.estimate = estimate, .plan = plan, .message = compress);
    static const ft_stage voting = FT_STAGE(.weigh = weigh, .aggregate = count_votes);
    const ft_choice *choice = ft_recipe_section(declaration->setup.recipe, "compress");
    ft_round *round = declaration->round;
    compression *self = *context = FT_NEW(declaration->arena, compression, 1);
    self->compressor = (const ft_compressor *)choice->component;
    self->options = choice->options;
    self->votes = self->options->vote > 0;
    self->has_feedback = self->options->feedback && !self->votes;
    const ft_tensor *tensor = NULL;
    for (int i = 0; (tensor = ft_model_tensor(round->model, i)); i++)
        self->count += is_compressed(&declaration->setup, i) ? (int64_t)tensor->count : 0;
    // A method that sends something other than tensors still gets to refuse.
    if (self->count == 0) {
        ft_declare_for(round, choice, NULL);
        ft_declare_facts(round, ft_declared_facts(round) & FT_SENDS_NOTHING ? 0 : FT_COMPRESSES);
        return FT_OK;
    }
    ft_add_stage(round, choice, &stage, self);
    ft_add_stage(round, choice, self->votes ? &voting : NULL, self);
    ft_declare_facts(round, FT_COMPRESSES | FT_ALTERS_MESSAGES |
                                (self->votes ? FT_ALTERS_MEAN : 0) |
                                (self->has_feedback ? FT_KEEPS_CLIENT_STATE : 0));
    if (self->has_feedback)
        ft_declare_slot(round, FT_SLOT(.name = "compression_residual", .owner = FT_CLIENT_SLOT,
                                       .count = self->count));
    if (declaration->is_plan)
        return FT_OK;
    find_places(self, declaration);
    self->message = FT_NEW(declaration->arena, float, self->count);
    self->sent = FT_NEW(declaration->arena, float, self->count);
    return FT_OK;
}

static void design(void *context, const ft_setup *setup, ft_table *table) {
    (void)setup;
    const compression *self = context;
    if (self->count == 0)
        ft_add_caution(table, FT_NOTES, "compress",
                       "The method sends no update of the model, so nothing is compressed.");
    else
        *ft_table_add_texts(table, "compress") = self->compressor->component.name;
    if (self->votes)
        ft_ignore_sizes(table);
}

const ft_suite ft_compress_suite = {
    .name = "compress", .applies = applies, .declare = declare, .design = design};
