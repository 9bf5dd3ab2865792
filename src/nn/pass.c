#include "nn/pass.h"

#include <string.h>

#include "fedtrial/vector.h"
#include "nn/kernels/rows.h"
#include "nn/model.h"
#include "nn/negligible.h"

static void repeat_scaling(const ft_net *net, const ft_samples *samples) {
    for (int i = 0, c = 0; samples->pixels && i < net->period; i++) {
        net->gain[i] = samples->gain[c];
        net->offset[i] = samples->offset[c];
        c = c + 1 < samples->shape.channels ? c + 1 : 0;
    }
}

// Rows are scattered over the data, so each is prefetched one chunk ahead. This must be inlined:
// GCC would drop a call to a function that only prefetches.
static inline __attribute__((always_inline)) void prefetch_row(const ft_batch *batch,
                                                               int64_t index) {
    if (!batch || index >= batch->count)
        return;
    const ft_samples *samples = batch->samples;
    const size_t size = ft_shape_size(samples->shape) * (samples->pixels ? 1 : sizeof(float));
    const char *data =
        samples->pixels ? (const char *)samples->pixels : (const char *)samples->values;
    const size_t row = batch->rows[index];
    for (size_t i = 0; i < FT_MIN(size, 4096); i += 64)
        __builtin_prefetch(data + row * size + i, 0, 2);
    if (samples->labels)
        __builtin_prefetch(samples->labels + row, 0, 2);
}

static void read_rows(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows) {
    const ft_samples *samples = batch_pass->batch->samples;
    const size_t size = ft_shape_size(samples->shape), pitch = ft_pitch(samples->shape);
    const bool last = first + rows == batch_pass->batch->count;
    repeat_scaling(net, samples);
    for (int i = 0; i < rows; i++) {
        const size_t at = batch_pass->batch->rows[first + i] * size;
        float *to = net->values[0] + i * pitch;
        prefetch_row(last ? batch_pass->next : batch_pass->batch, last ? i : first + rows + i);
        if (samples->pixels)
            FT_ROWS->read_pixels(to, samples->pixels + at, (int)size, net->gain, net->offset,
                                 net->period);
        else
            memcpy(to, samples->values + at, size * sizeof *to);
        if (samples->edit)
            samples->edit(samples->editor, batch_pass->batch->rows[first + i], to);
    }
}

static ft_layer_pass layer_pass(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                                int rows, int layer) {
    return (ft_layer_pass){.rows = rows,
                           .first_row = first,
                           .training = batch_pass->gradient != NULL,
                           .noise = batch_pass->uses_dropout ? &batch_pass->batch->noise : NULL,
                           .parameters = batch_pass->parameters,
                           .input = net->values[layer],
                           .output = net->values[layer + 1]};
}

void ft_forward_chunk(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows) {
    read_rows(net, batch_pass, first, rows);
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_layer_pass pass = layer_pass(net, batch_pass, first, rows, i);
        layer->type->forward(layer, net->states[i], &pass);
    }
}

static ft_matrix matrix_of(float *values, ft_shape shape) {
    return (ft_matrix){values, ft_shape_size(shape), ft_pitch(shape)};
}

static void apply_term(const ft_net *net, const ft_batch *batch, ft_loss_rows chunk,
                       float *gradients) {
    const ft_layer *head = ft_head(net->model);
    chunk.logits = matrix_of(net->values[net->model->count], head->out);
    chunk.features = matrix_of(net->values[net->model->count - 1], head->in);
    chunk.logit_gradients = matrix_of(gradients, head->out);
    chunk.feature_gradients = matrix_of(net->feature_gradients, head->in);
    memset(net->feature_gradients, 0, chunk.count * ft_pitch(head->in) * sizeof(float));
    batch->term.apply(batch->term.context, &chunk);
    for (size_t i = 0; i < chunk.count * ft_pitch(head->out); i++)
        gradients[i] = ft_zero_if_negligible(gradients[i]);
}

void ft_chunk_losses(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                     float scale, float *losses) {
    const ft_batch *batch = batch_pass->batch;
    float *gradients = ft_gradients_of(net, batch_pass, net->model->count - 1);
    const size_t pitch = ft_pitch(ft_head(net->model)->out);
    for (int row = 0; row < rows; row++)
        losses[row] =
            net->model->loss->evaluate(batch->samples, batch->rows[first + row],
                                       ft_outputs_of(net, row), scale, gradients + row * pitch);
    if (batch->term.apply)
        apply_term(net, batch, (ft_loss_rows){batch->rows + first, rows, scale, .losses = losses},
                   gradients);
}

void ft_backward_chunk(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                       ft_layer_visit *visit, void *context) {
    const ft_model *model = net->model;
    const size_t lowest = ft_model_span(model, batch_pass->part).offset;
    for (int i = model->count - 1; i >= 0 && model->layers[i].weights.end > lowest; i--) {
        const ft_layer *layer = &model->layers[i];
        float *gradients = ft_gradients_of(net, batch_pass, i);
        const size_t size = rows * ft_pitch(layer->out);
        ft_layer_pass pass = layer_pass(net, batch_pass, first, rows, i);
        if (i == model->count - 2 && batch_pass->batch->term.apply)
            ft_vector_combine(gradients, 1, gradients, 1, net->feature_gradients, size);
        if (layer->relu)
            FT_ROWS->relu_backward(gradients, pass.output, size);
        pass.output_gradients = gradients;
        if (layer->weights.offset > lowest)
            pass.input_gradients = ft_gradients_of(net, batch_pass, i - 1);
        visit(net, batch_pass, i, pass, context);
    }
}

const float *ft_row_gradient(const ft_net *net, int layer, ft_layer_pass pass, int row) {
    const ft_layer *own = &net->model->layers[layer];
    float *gradient = net->gradient + own->weights.offset;
    memset(gradient, 0, (own->weights.end - own->weights.offset) * sizeof *gradient);
    pass.skipped_rows = row;
    pass.rows = row + 1;
    pass.gradient = net->gradient;
    own->type->backward(own, net->states[layer], &pass);
    return gradient;
}

void ft_backward_from_saved(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                            int rows, int layer) {
    const ft_layer *own = &net->model->layers[layer];
    ft_layer_pass pass = layer_pass(net, batch_pass, first, rows, layer);
    pass.output_gradients = net->saved_gradients[layer];
    pass.gradient = batch_pass->gradient;
    own->type->backward(own, net->states[layer], &pass);
}
