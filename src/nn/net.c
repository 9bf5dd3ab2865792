// Training and scoring, a chunk of rows at a time.
#include <string.h>

#include "nn/kernels/update.h"
#include "nn/pass.h"

// It stops at the first layer that has anything to learn.
static void backward(const ft_net *net, const ft_job *work, int64_t first, int rows) {
    const ft_span span = ft_model_span(net->model, work->part);
    for (int i = net->model->count - 1; i >= 0 && net->model->layers[i].weights.end > span.offset;
         i--) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_weights *weights = &layer->weights;
        const bool learns = weights->offset < span.offset + span.size;
        const size_t start = layer->type->owns_weights ? weights->bias_offset : weights->offset;
        ft_layer_pass pass = ft_pass_back(net, work, first, rows, i, net->slopes[(i + 1) % 2]);
        pass.input_slopes = weights->offset > span.offset ? net->slopes[i % 2] : NULL;
        pass.gradient = learns ? work->gradient : NULL;
        pass.step = work->step;
        if (learns && first == 0)
            memset(work->gradient + start, 0, (weights->end - start) * sizeof(float));
        layer->type->backward(layer, net->states[i], &pass);
        if (learns && work->step)
            FT_UPDATE->apply(work->parameters, work->gradient, work->step, start,
                             weights->end - start);
    }
}

static double learn(const ft_net *net, const ft_job *work) {
    double loss = 0;
    for (int64_t first = 0; first < work->batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, work->batch->count - first);
        ft_forward(net, work, first, rows);
        for (int row = 0; row < rows; row++)
            loss += ft_measure(net, work->batch, first, row, 1 / (float)work->batch->count,
                               net->slopes[net->model->count % 2]);
        backward(net, work, first, rows);
    }
    return loss;
}

double ft_net_descend(ft_net *net, float *parameters, const ft_batch *batches, int64_t count,
                      const ft_step *step) {
    double loss = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool one_chunk = batches[i].count <= net->chunk;
        loss += learn(net, &(ft_job){.batch = &batches[i],
                                     .next = i + 1 < count ? &batches[i + 1] : NULL,
                                     .parameters = parameters,
                                     .gradient = net->gradient,
                                     .drops = true,
                                     .part = step->part,
                                     .step = one_chunk ? step : NULL});
        if (!one_chunk)
            ft_net_apply(net, parameters, net->gradient, step);
    }
    return loss;
}

double ft_net_gradient(ft_net *net, const float *parameters, const ft_batch *batch,
                       float *gradient) {
    return learn(net, &(ft_job){.batch = batch,
                                .parameters = (float *)parameters,
                                .gradient = gradient,
                                .drops = true});
}

void ft_net_apply(const ft_net *net, float *parameters, const float *gradient,
                  const ft_step *step) {
    const ft_span span = ft_model_span(net->model, step->part);
    FT_UPDATE->apply(parameters, gradient, step, span.offset, span.size);
}

void ft_net_score(ft_net *net, const float *parameters, const ft_batch *batch, float *losses,
                  int32_t *predictions) {
    const ft_job work = {.batch = batch, .parameters = (float *)parameters};
    const ft_samples *samples = batch->samples;
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward(net, &work, first, rows);
        for (int row = 0; row < rows; row++) {
            losses[first + row] =
                ft_measure(net, batch, first, row, 1, net->slopes[net->model->count % 2]);
            predictions[first + row] =
                samples->labels
                    ? net->model->loss->predict(ft_outputs_of(net, row), samples->outputs)
                    : -1;
        }
    }
}

void ft_net_margins(ft_net *net, const float *parameters, const ft_batch *batch, float *margins) {
    const ft_job work = {.batch = batch, .parameters = (float *)parameters};
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward(net, &work, first, rows);
        for (int row = 0; row < rows; row++)
            margins[first + row] =
                ft_margin(ft_outputs_of(net, row), ft_head(net->model)->out.channels,
                          batch->samples->labels[batch->rows[first + row]]);
    }
}
