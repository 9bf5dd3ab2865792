// The table of a model's tensors, and their packed and unpacked layouts.
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "nn/model.h"
#include "nn/sequential.h"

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

size_t ft_model_parameters(const ft_model *model) {
    const ft_tensor *last = &model->tensors[model->tensor_count - 1];
    return last->first + last->count;
}

bool ft_group_has(const char *group, const ft_tensor *tensor) {
    for (size_t length = 0; *group; group += length + (group[length] == ',')) {
        char item[256];
        group += strspn(group, " ");
        length = strcspn(group, ",");
        snprintf(item, sizeof item, "%.*s", (int)length, group);
        if (strcmp(item, tensor->in_head ? "head" : "body") == 0 ||
            fnmatch(item, tensor->name, 0) == 0)
            return true;
    }
    return false;
}

size_t ft_group_parameters(const ft_model *model, const char *group) {
    size_t count = 0;
    for (int i = 0; i < model->tensor_count; i++)
        count += ft_group_has(group, &model->tensors[i]) ? model->tensors[i].count : 0;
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

static void convert(const ft_model *model, int index, float *to, const float *from, bool packs) {
    const ft_tensor *tensor = &model->tensors[index];
    const ft_weights *weights = model->owners[index];
    if (packs)
        memset(to, 0, tensor->size * sizeof *to);
    if (tensor->offset == weights->bias_offset) {
        memcpy(to, from, tensor->count * sizeof *to);
        return;
    }
    const ft_shape filter = weights->filter;
    const int packed_by[] = {1, weights->line, filter.channels};
    const int unpacked_by[] = {filter.height * filter.width, filter.width, 1};
    for (size_t unit = 0; unit < (size_t)weights->units; unit++) {
        const size_t packed = unit * weights->pitch, unpacked = unit * ft_shape_size(filter);
        if (packs)
            copy_filter(filter, to + packed, packed_by, from + unpacked, unpacked_by);
        else
            copy_filter(filter, to + unpacked, unpacked_by, from + packed, packed_by);
    }
}

void ft_tensor_pack(const ft_model *model, int index, const float *unpacked, float *packed) {
    convert(model, index, packed, unpacked, true);
}

void ft_tensor_unpack(const ft_model *model, int index, const float *packed, float *unpacked) {
    convert(model, index, unpacked, packed, false);
}

void ft_model_pack(const ft_model *model, const float *unpacked, float *vector) {
    for (int i = 0; i < model->tensor_count; i++)
        ft_tensor_pack(model, i, unpacked + model->tensors[i].first,
                       vector + model->tensors[i].offset);
}

void ft_model_unpack(const ft_model *model, const float *vector, float *unpacked) {
    for (int i = 0; i < model->tensor_count; i++)
        ft_tensor_unpack(model, i, vector + model->tensors[i].offset,
                         unpacked + model->tensors[i].first);
}

static void add_tensor(ft_model *model, const ft_weights *weights, ft_tensor tensor) {
    tensor.in_head = weights == &ft_head(model)->weights;
    tensor.first = model->tensor_count ? ft_model_parameters(model) : 0;
    model->owners[model->tensor_count] = weights;
    model->tensors[model->tensor_count] = tensor;
    model->tensor_count += tensor.count > 0;
}

void ft_model_list_tensors(ft_arena *arena, ft_model *model) {
    model->tensors = FT_NEW(arena, ft_tensor, 2 * model->count);
    model->owners = FT_NEW(arena, const ft_weights *, 2 * model->count);
    for (int i = 0, number = 0; i < model->count; i++) {
        const ft_weights *weights = &model->layers[i].weights;
        if (!weights->units)
            continue;
        const ft_shape filter = weights->filter;
        // Without a bias, the room for one is padding of the weight.
        const size_t weight_end = weights->has_bias ? weights->bias_offset : weights->end;
        ft_tensor weight = {.name = ft_format(arena, "%d.weight", number),
                            .dimensions = weights->dimensions,
                            .shape = {weights->units},
                            .count = weight_count(weights),
                            .offset = weights->offset,
                            .size = weight_end - weights->offset};
        if (weights->dimensions == 2)
            weight.shape[1] = ft_shape_size(filter);
        if (weights->dimensions == 4)
            weight.shape[1] = filter.channels, weight.shape[2] = filter.height,
            weight.shape[3] = filter.width;
        add_tensor(model, weights, weight);
        add_tensor(model, weights,
                   (ft_tensor){.name = ft_format(arena, "%d.bias", number++),
                               .dimensions = 1,
                               .shape = {weights->units},
                               .count = bias_count(weights),
                               .offset = weights->bias_offset,
                               .size = weights->end - weights->bias_offset});
    }
}

const ft_tensor *ft_model_tensor(const ft_model *model, int index) {
    return index >= 0 && index < model->tensor_count ? &model->tensors[index] : NULL;
}

const char *ft_tensor_path(ft_arena *arena, const char *group, const ft_tensor *tensor) {
    char *path = ft_format(arena, "%s/%s", group, tensor->name);
    for (char *dot = path; (dot = strchr(dot, '.'));)
        *dot = '/';
    return path;
}

const char *ft_model_loss(const ft_model *model) {
    return model->loss->component.name;
}

int ft_model_depth(const ft_model *model) {
    return model->count;
}

void ft_model_initialise(const ft_model *model, uint64_t seed, float *unpacked) {
    if (model->start)
        memcpy(unpacked, model->start, ft_model_parameters(model) * sizeof *unpacked);
    else
        ft_model_draw(model, seed, unpacked);
}

// Scales start at 1 and their biases at 0; all else is uniform within 1 / sqrt(fan-in) of 0.
void ft_model_draw(const ft_model *model, uint64_t seed, float *unpacked) {
    for (int i = 0, number = 0; i < model->count; i++) {
        const ft_weights *weights = &model->layers[i].weights;
        if (!weights->units)
            continue;
        ft_stream stream = ft_stream_at(seed, "initial model", number++, 0);
        const double bound = 1 / sqrt(ft_shape_size(weights->filter));
        const size_t count = weight_count(weights);
        for (size_t k = 0; k < count + bias_count(weights); k++)
            *unpacked++ = weights->dimensions == 1
                              ? (float)(k < count)
                              : (float)(bound * ((ft_random_bits(&stream) + 0.5) * 0x1p-31 - 1));
    }
}
