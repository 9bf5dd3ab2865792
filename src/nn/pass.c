#include "nn/pass.h"

#include <string.h>

#include "base/elementary.h"
#include "nn/kernels/rows.h"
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

void ft_forward(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows) {
    read_rows(net, batch_pass, first, rows);
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_layer_pass pass = layer_pass(net, batch_pass, first, rows, i);
        layer->type->forward(layer, net->states[i], &pass);
    }
}

// Turns the loss -ln p into -ln(1 - p / 2), which multiplies its gradients by -p / (2 - p).
static float forget(float cross_entropy, float *gradients, int count) {
    const double probability = ft_exp(-(double)cross_entropy);
    const float factor = (float)(-probability / (2 - probability));
    for (int i = 0; i < count; i++)
        gradients[i] = ft_zero_if_negligible((double)gradients[i] * factor);
    return (float)-ft_log1p(-probability / 2);
}

float ft_row_loss(const ft_net *net, const ft_batch *batch, int64_t first, int row, float scale,
                  float *gradients) {
    const ft_shape out = ft_head(net->model)->out;
    gradients += row * ft_pitch(out);
    const float loss = net->model->loss->evaluate(batch->samples, batch->rows[first + row],
                                                  ft_outputs_of(net, row), scale, gradients);
    return batch->forgets ? forget(loss, gradients, out.channels) : loss;
}

ft_layer_pass ft_start_backward(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                                int rows, int layer, float *gradients) {
    const ft_layer *own = &net->model->layers[layer];
    ft_layer_pass pass = layer_pass(net, batch_pass, first, rows, layer);
    pass.output_gradients = gradients;
    if (own->relu)
        FT_ROWS->relu_backward(gradients, pass.output, rows * ft_pitch(own->out));
    return pass;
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
