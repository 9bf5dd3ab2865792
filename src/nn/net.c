// Training and scoring, a chunk of rows at a time.
#include "nn/net.h"

#include <string.h>

#include "nn/kernels/update.h"
#include "nn/pass.h"

ft_net *ft_net_create(ft_arena *arena, const ft_model *model) {
    return ft_workspace_create(arena, model, &(ft_space){.arena = arena});
}

// Goes from the head down to the lowest layer that is being trained.
static void backward(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows) {
    const ft_span span = ft_model_span(net->model, batch_pass->part);
    for (int i = net->model->count - 1; i >= 0 && net->model->layers[i].weights.end > span.offset;
         i--) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_weights *weights = &layer->weights;
        const bool trainable = weights->offset < span.offset + span.size;
        const size_t start = layer->type->fuses_step ? weights->bias_offset : weights->offset;
        ft_layer_pass pass =
            ft_start_backward(net, batch_pass, first, rows, i, net->value_gradients[(i + 1) % 2]);
        pass.input_gradients = weights->offset > span.offset ? net->value_gradients[i % 2] : NULL;
        pass.gradient = trainable ? batch_pass->gradient : NULL;
        pass.step = batch_pass->step;
        if (trainable && first == 0)
            memset(batch_pass->gradient + start, 0, (weights->end - start) * sizeof(float));
        layer->type->backward(layer, net->states[i], &pass);
        if (trainable && batch_pass->step)
            FT_UPDATE->apply(batch_pass->parameters, batch_pass->gradient, batch_pass->step, start,
                             weights->end - start);
    }
}

static double forward_backward(const ft_net *net, const ft_batch_pass *batch_pass) {
    double loss = 0;
    for (int64_t first = 0; first < batch_pass->batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch_pass->batch->count - first);
        ft_forward(net, batch_pass, first, rows);
        for (int row = 0; row < rows; row++)
            loss +=
                ft_row_loss(net, batch_pass->batch, first, row, 1 / (float)batch_pass->batch->count,
                            net->value_gradients[net->model->count % 2]);
        backward(net, batch_pass, first, rows);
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
        ft_forward(net, &batch_pass, first, rows);
        for (int row = 0; row < rows; row++) {
            losses[first + row] =
                ft_row_loss(net, batch, first, row, 1, net->value_gradients[net->model->count % 2]);
            predictions[first + row] =
                samples->labels
                    ? net->model->loss->predict(ft_outputs_of(net, row), samples->outputs)
                    : -1;
        }
    }
}

void ft_net_margins(ft_net *net, const float *parameters, const ft_batch *batch, float *margins) {
    const ft_batch_pass batch_pass = {.batch = batch, .parameters = (float *)parameters};
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward(net, &batch_pass, first, rows);
        for (int row = 0; row < rows; row++)
            margins[first + row] =
                ft_margin(ft_outputs_of(net, row), ft_head(net->model)->out.channels,
                          batch->samples->labels[batch->rows[first + row]]);
    }
}
