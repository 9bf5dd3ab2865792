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

// Rows are scattered over the data, so each is asked for one chunk before it is needed. GCC would
// drop a call that only prefetches.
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

static void read_rows(const ft_net *net, const ft_job *work, int64_t first, int rows) {
    const ft_samples *samples = work->batch->samples;
    const size_t size = ft_shape_size(samples->shape), pitch = ft_pitch(samples->shape);
    const bool last = first + rows == work->batch->count;
    repeat_scaling(net, samples);
    for (int i = 0; i < rows; i++) {
        const size_t at = work->batch->rows[first + i] * size;
        float *to = net->values[0] + i * pitch;
        prefetch_row(last ? work->next : work->batch, last ? i : first + rows + i);
        if (samples->pixels)
            FT_ROWS->read_pixels(to, samples->pixels + at, (int)size, net->gain, net->offset,
                                 net->period);
        else
            memcpy(to, samples->values + at, size * sizeof *to);
        if (samples->edit)
            samples->edit(samples->editor, work->batch->rows[first + i], to);
    }
}

static ft_layer_pass pass_of(const ft_net *net, const ft_job *work, int64_t first, int rows,
                             int layer) {
    return (ft_layer_pass){.rows = rows,
                           .first_row = first,
                           .training = work->gradient != NULL,
                           .noise = work->drops ? &work->batch->noise : NULL,
                           .parameters = work->parameters,
                           .input = net->values[layer],
                           .output = net->values[layer + 1]};
}

void ft_forward(const ft_net *net, const ft_job *work, int64_t first, int rows) {
    read_rows(net, work, first, rows);
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_layer_pass pass = pass_of(net, work, first, rows, i);
        layer->type->forward(layer, net->states[i], &pass);
    }
}

// With p = ft_exp(-cross-entropy), the slopes of -ln(1 - p / 2) are its own times -p / (2 - p).
static float forget(float cross_entropy, float *slopes, int count) {
    const double chance = ft_exp(-(double)cross_entropy);
    const float factor = (float)(-chance / (2 - chance));
    for (int i = 0; i < count; i++)
        slopes[i] = ft_zero_if_negligible((double)slopes[i] * factor);
    return (float)-ft_log1p(-chance / 2);
}

float ft_measure(const ft_net *net, const ft_batch *batch, int64_t first, int row, float scale,
                 float *slopes) {
    const ft_shape out = ft_head(net->model)->out;
    slopes += row * ft_pitch(out);
    const float loss = net->model->loss->measure(batch->samples, batch->rows[first + row],
                                                 ft_outputs_of(net, row), scale, slopes);
    return batch->forgets ? forget(loss, slopes, out.channels) : loss;
}

ft_layer_pass ft_pass_back(const ft_net *net, const ft_job *work, int64_t first, int rows,
                           int layer, float *slopes) {
    const ft_layer *own = &net->model->layers[layer];
    ft_layer_pass pass = pass_of(net, work, first, rows, layer);
    pass.output_slopes = slopes;
    if (own->relu)
        FT_ROWS->silence(slopes, pass.output, rows * ft_pitch(own->out));
    return pass;
}

const float *ft_row_gradient(const ft_net *net, int layer, ft_layer_pass pass, int row) {
    const ft_layer *own = &net->model->layers[layer];
    float *gradient = net->gradient + own->weights.offset;
    memset(gradient, 0, (own->weights.end - own->weights.offset) * sizeof *gradient);
    pass.skipped = row;
    pass.rows = row + 1;
    pass.gradient = net->gradient;
    own->type->backward(own, net->states[layer], &pass);
    return gradient;
}

void ft_add_kept_gradient(const ft_net *net, const ft_job *work, int64_t first, int rows,
                          int layer) {
    const ft_layer *own = &net->model->layers[layer];
    ft_layer_pass pass = pass_of(net, work, first, rows, layer);
    pass.output_slopes = net->kept[layer];
    pass.gradient = work->gradient;
    own->type->backward(own, net->states[layer], &pass);
}
