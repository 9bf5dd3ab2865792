// Between the kernels' layout of the parameters and PyTorch's.
#include <math.h>
#include <string.h>

#include "nn/model.h"
#include "nn/sequential.h"

// The layers of a part, from `first` up to `end`.
typedef struct {
    const ft_layer *first, *end;
} layer_range;

static layer_range layers_of(const ft_model *model, ft_part part) {
    const ft_layer *head = ft_head(model);
    return (layer_range){part == FT_HEAD ? head : model->layers, part == FT_BODY ? head : head + 1};
}

static size_t weight_count(const ft_weights *weights) {
    return (size_t)weights->units * ft_shape_size(weights->filter);
}

static size_t bias_count(const ft_weights *weights) {
    return weights->has_bias ? weights->units : 0;
}

ft_span ft_model_span(const ft_model *model, ft_part part) {
    const ft_weights *head = &ft_head(model)->weights;
    const size_t start = part == FT_HEAD ? head->offset : 0;
    return (ft_span){start, (part == FT_BODY ? head->offset : head->end) - start};
}

size_t ft_model_parameters(const ft_model *model, ft_part part) {
    const layer_range range = layers_of(model, part);
    size_t count = 0;
    for (const ft_layer *layer = range.first; layer < range.end; layer++)
        count += weight_count(&layer->weights) + bias_count(&layer->weights);
    return count;
}

// Copies a filter whose entry (c, y, x) lies at c by[0] + y by[1] + x by[2] on each side.
static void copy_filter(ft_shape filter, float *to, const int to_by[3], const float *from,
                        const int from_by[3]) {
    const int area = filter.height * filter.width;
    if (area == 1 || (filter.channels == 1 && to_by[1] == from_by[1])) {
        memcpy(to, from, ft_shape_size(filter) * sizeof *to);
        return;
    }
    for (int y = 0; y < filter.height; y++)
        for (int x = 0; x < filter.width; x++) {
            float *target = to + y * to_by[1] + x * to_by[2];
            const float *source = from + y * from_by[1] + x * from_by[2];
            for (ptrdiff_t c = 0; c < filter.channels; c++)
                target[c * to_by[0]] = source[c * from_by[0]];
        }
}

static void convert(const ft_model *model, ft_part part, float *to, const float *from,
                    bool exporting) {
    const layer_range range = layers_of(model, part);
    const size_t start = ft_model_span(model, part).offset;
    size_t exported = 0;
    for (const ft_layer *layer = range.first; layer < range.end; layer++) {
        const ft_weights *weights = &layer->weights;
        const ft_shape filter = weights->filter;
        const int flat_by[] = {1, weights->line, filter.channels};
        const int exported_by[] = {filter.height * filter.width, filter.width, 1};
        for (size_t unit = 0; unit < (size_t)weights->units; unit++) {
            const size_t flat = weights->offset - start + unit * weights->pitch;
            if (exporting)
                copy_filter(filter, to + exported, exported_by, from + flat, flat_by);
            else
                copy_filter(filter, to + flat, flat_by, from + exported, exported_by);
            exported += ft_shape_size(filter);
        }
        const size_t flat = weights->bias_offset - start;
        memcpy(to + (exporting ? exported : flat), from + (exporting ? flat : exported),
               bias_count(weights) * sizeof *to);
        exported += bias_count(weights);
    }
}

void ft_model_export(const ft_model *model, ft_part part, const float *flat, float *exported) {
    convert(model, part, exported, flat, true);
}

void ft_model_import(const ft_model *model, ft_part part, const float *exported, float *flat) {
    memset(flat, 0, ft_model_span(model, part).size * sizeof *flat);
    convert(model, part, flat, exported, false);
}

float *ft_model_mask(ft_arena *arena, const ft_model *model) {
    const size_t parameters = ft_model_parameters(model, FT_WHOLE);
    float *mask = FT_NEW(arena, float, ft_model_span(model, FT_WHOLE).size);
    ft_arena *scratch = ft_arena_create();
    float *ones = FT_NEW(scratch, float, parameters);
    for (size_t i = 0; i < parameters; i++)
        ones[i] = 1;
    ft_model_import(model, FT_WHOLE, ones, mask);
    ft_arena_destroy(scratch);
    return mask;
}

void ft_model_list_tensors(ft_arena *arena, ft_model *model) {
    model->tensors = FT_NEW(arena, ft_tensor, 2 * model->count);
    size_t offset = 0;
    for (int i = 0, number = 0; i < model->count; i++) {
        const ft_weights *weights = &model->layers[i].weights;
        if (!weights->units)
            continue;
        const ft_shape filter = weights->filter;
        ft_tensor weight = {number,
                            "weight",
                            weights->dimensions,
                            {weights->units},
                            offset,
                            weight_count(weights),
                            {weights->offset, weights->bias_offset - weights->offset}};
        if (weights->dimensions == 2)
            weight.shape[1] = ft_shape_size(filter);
        if (weights->dimensions == 4)
            weight.shape[1] = filter.channels, weight.shape[2] = filter.height,
            weight.shape[3] = filter.width;
        if (weight.size)
            model->tensors[model->tensor_count++] = weight;
        offset += weight.size;
        if (weights->has_bias)
            model->tensors[model->tensor_count++] =
                (ft_tensor){number,
                            "bias",
                            1,
                            {weights->units},
                            offset,
                            weights->units,
                            {weights->bias_offset, weights->end - weights->bias_offset}};
        offset += bias_count(weights);
        number++;
    }
}

const ft_tensor *ft_model_tensors(const ft_model *model, int *count) {
    *count = model->tensor_count;
    return model->tensors;
}

const char *ft_model_loss(const ft_model *model) {
    return model->loss->component.name;
}

int ft_model_depth(const ft_model *model) {
    return model->count;
}

void ft_model_initialise(const ft_model *model, uint64_t seed, float *exported) {
    if (model->start)
        memcpy(exported, model->start, ft_model_parameters(model, FT_WHOLE) * sizeof *exported);
    else
        ft_model_draw(model, seed, exported);
}

// Scales start at 1 and their biases at 0; all else is uniform within 1 / sqrt(fan-in) of 0.
void ft_model_draw(const ft_model *model, uint64_t seed, float *exported) {
    for (int i = 0, number = 0; i < model->count; i++) {
        const ft_weights *weights = &model->layers[i].weights;
        if (!weights->units)
            continue;
        ft_stream stream = ft_stream_at(seed, "initial model", number++, 0);
        const double bound = 1 / sqrt(ft_shape_size(weights->filter));
        const size_t count = weight_count(weights);
        for (size_t k = 0; k < count + bias_count(weights); k++)
            *exported++ = weights->dimensions == 1
                              ? (float)(k < count)
                              : (float)(bound * ((ft_random_bits(&stream) + 0.5) * 0x1p-31 - 1));
    }
}
