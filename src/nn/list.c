// Turns a study's list of layers into a graph. The list leaves out what nearly every network has:
// the ReLU after a dense or conv layer, and the output layer.
#include <string.h>

#include "base/text.h"
#include "nn/graph.h"
#include "nn/model.h"

enum { MAX_LISTED = 100 };

typedef struct {
    ft_model *model;
    const ft_choice *culprit; // is blamed in place of the item, when the list is a named model's
    ft_error *error;
    int value;         // the output so far,
    bool is_sequence;  // which has positions and not pixels,
    bool owes_relu;    // and gets a ReLU unless the next item says otherwise;
    bool is_normed;    // a normalisation has already come before that
    int items, number; // so far; the second counts those with parameters
} builder;

static void *options_from(const builder *b, const void *options, size_t size) {
    return memcpy(ft_alloc(b->model->arena, 1, size), options, size);
}

#define OPTIONS(b, type, ...) options_from(b, &(type){__VA_ARGS__}, sizeof(type))

// Its tensors are named as in a PyTorch module that is entry `b->number` of a ModuleList.
static ft_status add_named(builder *b, const ft_layer_type *type, const void *options,
                           const char *weight, const char *bias) {
    ft_layer layer = {type, options, {b->value}, .position = b->items};
    const char *names[] = {weight, bias, "running_mean", "running_var"};
    for (int role = 0; role < FT_LAYER_TENSORS; role++)
        layer.names[role] = ft_format(b->model->arena, "%d.%s", b->number, names[role]);
    FT_TRY(ft_graph_add(b->model, layer, b->error));
    b->value = b->model->count;
    return FT_OK;
}

static ft_weights *last_weights(const builder *b) {
    return &b->model->layers[b->model->count - 1].weights;
}

static ft_status add(builder *b, const ft_layer_type *type, const void *options) {
    FT_TRY(add_named(b, type, options, "weight", "bias"));
    b->number += last_weights(b)->units > 0;
    return FT_OK;
}

static ft_status pay_relu(builder *b) {
    const bool owed = b->owes_relu;
    b->owes_relu = false;
    return owed ? add(b, &ft_relu, NULL) : FT_OK;
}

static ft_shape shape_now(const builder *b) {
    return ft_value_shape(b->model, b->value);
}

// Each row of an image becomes a position.
static ft_status make_sequence(builder *b) {
    const ft_shape in = shape_now(b);
    if (b->is_sequence)
        return FT_OK;
    b->is_sequence = true;
    return add(b, &ft_reshape,
               OPTIONS(b, ft_reshape_options, 1, in.height, (int64_t)in.width * in.channels));
}

static ft_status flatten(builder *b, const void *options) {
    (void)options;
    if (!b->is_sequence)
        return FT_OK;
    b->is_sequence = false;
    return add(b, &ft_reshape, OPTIONS(b, ft_reshape_options, 1, 1, ft_shape_size(shape_now(b))));
}

static ft_status add_sequence(builder *b, const void *options) {
    (void)options;
    return make_sequence(b);
}

static ft_status add_lstm(builder *b, const void *options) {
    const ft_dense_options *chosen = options;
    FT_TRY(make_sequence(b));
    FT_TRY(add_named(b, &ft_linear_layer,
                     OPTIONS(b, ft_dense_options, 4 * chosen->units, chosen->bias), "weight_ih_l0",
                     "bias_ih_l0"));
    last_weights(b)->fan_in = (int)chosen->units;
    FT_TRY(add_named(b, &ft_recurrence, options, "weight_hh_l0", "bias_hh_l0"));
    b->number++;
    return FT_OK;
}

static ft_status add_attention(builder *b, const void *options) {
    FT_TRY(make_sequence(b));
    const int64_t width = shape_now(b).channels;
    FT_TRY(add_named(b, &ft_linear_layer, OPTIONS(b, ft_dense_options, 3 * width, true),
                     "in_proj_weight", "in_proj_bias"));
    last_weights(b)->draw = FT_DRAW_XAVIER;
    FT_TRY(add(b, &ft_heads, options));
    FT_TRY(add_named(b, &ft_linear_layer, OPTIONS(b, ft_dense_options, width, true),
                     "out_proj.weight", "out_proj.bias"));
    b->number++;
    return FT_OK;
}

typedef struct {
    ft_choices layers, shortcut;
} residual_options;

static ft_status add_items(builder *b, ft_choices layers);

// A ReLU that the block's last layer owes comes after the sum, and the shortcut's is dropped.
static ft_status add_residual(builder *b, const void *options) {
    const residual_options *block = options;
    const builder before = *b;
    FT_TRY(add_items(b, block->layers));
    const builder branch = *b;
    b->value = before.value, b->is_sequence = before.is_sequence, b->owes_relu = false;
    FT_TRY(add_items(b, block->shortcut));
    FT_TRY(
        ft_graph_add(b->model, (ft_layer){&ft_add, .inputs = {branch.value, b->value}}, b->error));
    b->value = b->model->count, b->owes_relu = branch.owes_relu, b->is_normed = true;
    return FT_OK;
}

// An item that stands for several layers, or for none.
typedef struct {
    ft_layer_type type; // only its component
    ft_status (*expand)(builder *b, const void *options);
} compound;

static const ft_option residual_table[] = {
    {"layers", offsetof(residual_options, layers), FT_COMPONENTS, .help = "the block's layers",
     .kind = &ft_layer_kind},
    {"shortcut", offsetof(residual_options, shortcut), FT_COMPONENTS, "",
     .help = "layers that give the input the block's shape", .kind = &ft_layer_kind},
    {0}};

static const compound residual = {
    {.component = {.name = "residual",
                   .summary = "adds its input to its layers' output, before their last ReLU",
                   .paper = "He et al., CVPR 2016",
                   .options = residual_table,
                   .options_size = sizeof(residual_options)}},
    add_residual};

static const compound lstm = {
    {.component = {.name = "lstm",
                   .summary = "one LSTM layer, with an output at each position",
                   .paper = "Hochreiter and Schmidhuber, 1997",
                   .options = ft_dense_table,
                   .options_size = sizeof(ft_dense_options)}},
    add_lstm};

static const compound attention = {
    {.component = {.name = "attention",
                   .summary = "multi-head self-attention, with its projections",
                   .paper = "Vaswani et al., NeurIPS 2017",
                   .options = ft_heads_table,
                   .options_size = sizeof(ft_heads_options)}},
    add_attention};

static const compound sequence = {
    {.component = {.name = "sequence", .summary = "makes each row of an image a position"}},
    add_sequence};
static const compound flat = {
    {.component = {.name = "flatten", .summary = "joins a sequence's positions into one"}},
    flatten};
static const compound identity = {
    {.component = {.name = "identity", .summary = "no activation, in place of the ReLU"}}, NULL};

static const ft_component *const layer_types[] = {&ft_dense.component,
                                                  &ft_conv.component,
                                                  &ft_pool.component,
                                                  &ft_maxpool.component,
                                                  &ft_avgpool.component,
                                                  &ft_average.component,
                                                  &ft_groupnorm.component,
                                                  &ft_batchnorm.component,
                                                  &ft_layernorm.component,
                                                  &ft_dropout.component,
                                                  &residual.type.component,
                                                  &ft_embedding.component,
                                                  &ft_positions.component,
                                                  &lstm.type.component,
                                                  &attention.type.component,
                                                  &ft_select.component,
                                                  &sequence.type.component,
                                                  &flat.type.component,
                                                  &ft_relu.component,
                                                  &ft_gelu.component,
                                                  &ft_tanh.component,
                                                  &ft_sigmoid.component,
                                                  &ft_silu.component,
                                                  &identity.type.component,
                                                  NULL};

const ft_kind ft_layer_kind = {
    .name = "layer", .summary = "an item of a model's list of layers", .components = layer_types};

static ft_status add_item(builder *b, const ft_layer_type *type, const void *options) {
    const bool is_norm = type == &ft_groupnorm || type == &ft_batchnorm || type == &ft_layernorm;
    if (type->forward == ft_relu.forward || type == &identity.type)
        b->owes_relu = false;
    if (!is_norm || b->is_normed)
        FT_TRY(pay_relu(b));
    if (!type->forward)
        return type == &identity.type ? FT_OK : ((const compound *)type)->expand(b, options);
    FT_TRY(add(b, type == &ft_dense && b->is_sequence ? &ft_linear_layer : type, options));
    b->owes_relu |= type == &ft_dense || type == &ft_conv;
    b->is_normed = is_norm;
    b->is_sequence =
        (b->is_sequence || type == &ft_embedding) && type != &ft_average && type != &ft_select;
    return FT_OK;
}

static ft_status add_items(builder *b, ft_choices layers) {
    if (layers.count > MAX_LISTED)
        return FT_REFUSE(b->error, "layers", "the model has %d layers; the limit is %d in a list",
                         layers.count, MAX_LISTED);
    for (int i = 0; i < layers.count; i++, b->items++) {
        const ft_choice *item = &layers.items[i];
        FT_TRY(ft_blame(add_item(b, (const ft_layer_type *)item->component, item->options),
                        b->culprit ? b->culprit : item, b->error));
    }
    return FT_OK;
}

ft_status ft_graph_from_list(ft_model *model, ft_choices layers, const ft_choice *culprit,
                             const ft_layer_type *head, ft_dense_options outputs, ft_error *error) {
    builder b = {model, culprit, error, .value = 0};
    FT_TRY(add_items(&b, layers));
    FT_TRY(pay_relu(&b));
    if (model->predictions == 1)
        FT_TRY(flatten(&b, NULL));
    return add(&b, b.is_sequence ? &ft_linear_layer : head,
               options_from(&b, &outputs, sizeof outputs));
}
