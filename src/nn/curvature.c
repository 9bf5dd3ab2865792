// The diagonal of the Gauss-Newton matrix. For cross-entropy it is, for each row, the mean of the
// squared gradient over labels that follow the model's own chances.
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "nn/kernels/rows.h"
#include "nn/pass.h"

// Returns the loss that a row would have with this label.
static float suppose(const ft_net *net, int classes, int row, int32_t label, float scale,
                     float *slopes) {
    const ft_samples supposed = {.outputs = classes, .labels = &label};
    return net->model->loss->measure(&supposed, 0, ft_outputs_of(net, row), scale, slopes);
}

// With the label 0, the last slopes are the chances of the other classes.
static int32_t draw_label(const ft_net *net, int classes, int row, ft_stream stream,
                          float *slopes) {
    suppose(net, classes, row, 0, 1, slopes);
    const int missing = classes - ft_head(net->model)->out.channels;
    double left = ft_random_uniform(&stream);
    for (int32_t label = 1; label < classes; label++) {
        left -= slopes[label - missing];
        if (left < 0)
            return label;
    }
    return 0;
}

// Sets the slopes at the outputs for one turn: one class, or one draw.
static void seed_slopes(const ft_net *net, const ft_batch *batch, int64_t first, int rows,
                        int draws, int turn) {
    const int classes = batch->samples->outputs;
    float *slopes = net->slopes[net->model->count % 2];
    for (int row = 0; row < rows; row++, slopes += ft_pitch(ft_head(net->model)->out)) {
        if (draws) {
            const ft_stream stream =
                ft_stream_branch(&batch->noise, (uint64_t)(first + row) << 32 | turn);
            suppose(net, classes, row, draw_label(net, classes, row, stream, slopes),
                    1 / sqrtf((float)draws), slopes);
        } else {
            const float root_of_chance =
                (float)ft_exp(-suppose(net, classes, row, turn, 1, slopes) / 2);
            suppose(net, classes, row, turn, root_of_chance, slopes);
        }
    }
}

// A dense layer only gathers its squared slopes. The others square each row's gradient.
static void add_turn(const ft_net *net, const ft_job *work, int64_t first, int rows, int turn) {
    for (int i = net->model->count - 1; i >= 0 && net->model->layers[i].weights.end; i--) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_weights *weights = &layer->weights;
        ft_layer_pass pass = ft_pass_back(net, work, first, rows, i, net->slopes[(i + 1) % 2]);
        pass.input_slopes = weights->offset ? net->slopes[i % 2] : NULL;
        if (layer->type == &ft_dense)
            FT_ROWS->square(net->kept[i], pass.output_slopes, rows * ft_pitch(layer->out),
                            turn > 0);
        if (layer->type == &ft_dense || !weights->units)
            layer->type->backward(layer, net->states[i], &pass);
        else
            for (int row = 0; row < rows; row++)
                FT_ROWS->square(work->gradient + weights->offset,
                                ft_row_gradient(net, i, pass, row), weights->end - weights->offset,
                                true);
    }
}

// A row's gradient is slope x input, so its squares are the gradient of squared slopes and inputs.
static void add_dense_layers(const ft_net *net, const ft_job *work, int64_t first, int rows) {
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        if (layer->type != &ft_dense)
            continue;
        FT_ROWS->square(net->values[i], net->values[i], rows * ft_pitch(layer->in), false);
        ft_add_kept_gradient(net, work, first, rows, i);
    }
}

void ft_net_curvature(ft_net *net, const float *parameters, const ft_batch *batch, int draws,
                      float *curvature) {
    const ft_job work = {.batch = batch, .parameters = (float *)parameters, .gradient = curvature};
    memset(curvature, 0, ft_model_span(net->model, FT_WHOLE).size * sizeof *curvature);
    for (int64_t first = 0; first < batch->count; first += net->chunk) {
        const int rows = (int)FT_MIN(net->chunk, batch->count - first);
        ft_forward(net, &work, first, rows);
        for (int turn = 0; turn < (draws ? draws : batch->samples->outputs); turn++) {
            seed_slopes(net, batch, first, rows, draws, turn);
            add_turn(net, &work, first, rows, turn);
        }
        add_dense_layers(net, &work, first, rows);
    }
}
