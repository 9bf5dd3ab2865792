// Training and scoring, a chunk of rows at a time.
#include "nn/net.h"

#include <string.h>

#include "nn/kernels/update.h"
#include "nn/pass.h"

ft_net *ft_net_create(ft_arena *arena, const ft_model *model) {
    return ft_workspace_create(arena, model, &(ft_space){.arena = arena});
}

static void train_layer(const ft_net *net, const ft_batch_pass *batch_pass, int index,
                        ft_layer_pass pass, void *context) {
    const ft_span *span = context;
    const ft_layer *layer = &net->model->layers[index];
    const ft_weights *weights = &layer->weights;
    const bool trainable = weights->offset < span->offset + span->size;
    const size_t start = layer->type->fuses_step ? weights->bias_offset : weights->offset;
    pass.gradient = trainable ? batch_pass->gradient : NULL;
    pass.step = batch_pass->step;
    if (trainable && pass.first_row == 0)
        memset(batch_pass->gradient + start, 0, (weights->end - start) * sizeof(float));
    layer->type->backward(layer, net->states[index], &pass);
    if (trainable && batch_pass->step)
        FT_UPDATE->apply(batch_pass->parameters, batch_pass->gradient, batch_pass->step, start,
                         weights->end - start);
}

static double forward_backward(const ft_net *net, const ft_batch_pass *batch_pass) {
    const int64_t count = batch_pass->batch->count;
    ft_span span = ft_model_span(net->model, batch_pass->part);
    float losses[FT_CHUNK_ROWS];
    double loss = 0;
    for (int64_t first = 0; first < count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, count - first);
        ft_forward_chunk(net, batch_pass, first, rows);
        ft_chunk_losses(net, batch_pass, first, rows, 1 / (float)count, losses);
        for (int row = 0; row < rows; row++)
            loss += losses[row];
        ft_backward_chunk(net, batch_pass, first, rows, train_layer, &span);
    }
    return loss;
}

double ft_net_descend(ft_net *net, float *parameters, const ft_batch *batches, int64_t count,
                      const ft_step *step) {
    double loss = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool one_chunk = batches[i].count <= net->chunk;
        loss +=
            forward_backward(net, &(ft_batch_pass){.batch = &batches[i],
                                                   .next = i + 1 < count ? &batches[i + 1] : NULL,
                                                   .parameters = parameters,
                                                   .gradient = net->gradient,
                                                   .uses_dropout = true,
                                                   .part = step->part,
                                                   .step = one_chunk ? step : NULL});
        if (!one_chunk)
            ft_net_apply(net, parameters, net->gradient, step);
    }
    return loss;
}

double ft_net_gradient(ft_net *net, const float *parameters, const ft_batch *batch,
                       float *gradient) {
    return forward_backward(net, &(ft_batch_pass){.batch = batch,
                                                  .parameters = (float *)parameters,
                                                  .gradient = gradient,
                                                  .uses_dropout = true});
}

void ft_net_apply(const ft_net *net, float *parameters, const float *gradient,
                  const ft_step *step) {
    const ft_span span = ft_model_span(net->model, step->part);
    FT_UPDATE->apply(parameters, gradient, step, span.offset, span.size);
}

void ft_net_score(ft_net *net, const float *parameters, const ft_batch *batch, float *losses,
                  int32_t *predictions) {
    const ft_batch_pass batch_pass = {.batch = batch, .parameters = (float *)parameters};
    const ft_samples *samples = batch->samples;
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward_chunk(net, &batch_pass, first, rows);
        ft_chunk_losses(net, &batch_pass, first, rows, 1, losses + first);
        for (int row = 0; row < rows; row++)
            predictions[first + row] =
                samples->labels
                    ? net->model->loss->predict(ft_outputs_of(net, row), samples->outputs)
                    : -1;
    }
}

static void copy_rows(ft_matrix *to, int64_t first, int rows, const float *from, ft_shape shape) {
    if (!to)
        return;
    to->width = ft_shape_size(shape);
    for (int row = 0; to->values && row < rows; row++)
        memcpy(to->values + (first + row) * to->stride, from + row * ft_pitch(shape),
               to->width * sizeof *from);
}

void ft_net_forward(ft_net *net, const float *parameters, const ft_batch *batch, ft_matrix *logits,
                    ft_matrix *features) {
    const ft_batch_pass batch_pass = {.batch = batch, .parameters = (float *)parameters};
    const ft_layer *head = ft_head(net->model);
    for (int64_t first = 0; first == 0 || first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        if (rows > 0)
            ft_forward_chunk(net, &batch_pass, first, rows);
        copy_rows(logits, first, rows, net->values[net->model->count], head->out);
        copy_rows(features, first, rows, net->values[net->model->count - 1], head->in);
    }
}

void ft_net_margins(ft_net *net, const float *parameters, const ft_batch *batch, float *margins) {
    const ft_batch_pass batch_pass = {.batch = batch, .parameters = (float *)parameters};
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward_chunk(net, &batch_pass, first, rows);
        for (int row = 0; row < rows; row++)
            margins[first + row] =
                ft_margin(ft_outputs_of(net, row), ft_head(net->model)->out.channels,
                          batch->samples->labels[batch->rows[first + row]]);
    }
}
