#include "nn/workspace.h"

enum { CHUNK_VALUES = 4 << 20 };

static int chunk_rows(const ft_model *model) {
    size_t values = ft_pitch(model->layers[0].in);
    for (int i = 0; i < model->count; i++)
        values += ft_pitch(model->layers[i].out);
    int rows = FT_CHUNK_ROWS;
    while (rows > 1 && rows * values > CHUNK_VALUES)
        rows /= 2;
    return rows;
}

ft_net *ft_workspace_create(ft_arena *arena, const ft_model *model, ft_space *space) {
    ft_net *net = FT_NEW(arena, ft_net, 1);
    const ft_shape input = model->layers[0].in;
    net->model = model;
    net->chunk = space->rows = chunk_rows(model);
    net->values[0] = ft_space_take(space, net->chunk * ft_pitch(input));
    size_t widest[2] = {0};
    for (int i = 0; i < model->count; i++) {
        const ft_layer *layer = &model->layers[i];
        net->values[i + 1] = ft_space_take(space, net->chunk * ft_pitch(layer->out));
        widest[(i + 1) % 2] = FT_MAX(widest[(i + 1) % 2], ft_pitch(layer->out));
        net->states[i] = ft_alloc(arena, 1, layer->type->state_size);
        if (layer->type->prepare)
            layer->type->prepare(layer, space, net->states[i]);
    }
    for (int i = 0; i < 2; i++)
        net->value_gradients[i] = ft_space_take(space, net->chunk * widest[i]);
    net->gradient = ft_space_take(space, ft_head(model)->weights.end);
    net->feature_gradients = ft_space_take(space, net->chunk * ft_pitch(ft_head(model)->in));
    net->period = (int)FT_MIN(16 * (size_t)input.channels, ft_padded(ft_shape_size(input)));
    net->gain = ft_space_take(space, net->period);
    net->offset = ft_space_take(space, net->period);
    for (int i = 0; i < model->count; i++)
        net->saved_gradients[i] = ft_space_take(space, net->chunk * ft_pitch(model->layers[i].out));
    return net;
}

double ft_net_bytes(const ft_model *model) {
    ft_arena *arena = ft_arena_create();
    ft_space counter = {0};
    ft_workspace_create(arena, model, &counter);
    ft_arena_destroy(arena);
    return counter.bytes;
}
