// The models that a study can name, and how a list of layers is fitted to the data.
#include "nn/model.h"

#include <string.h>

#include "base/yaml.h"
#include "nn/cpu.h"
#include "nn/sequential.h"

static const ft_component *const layer_types[] = {&ft_dense.component,   &ft_conv.component,
                                                  &ft_pool.component,    &ft_groupnorm.component,
                                                  &ft_dropout.component, NULL};

const ft_kind ft_layer_kind = {
    .name = "layer", .summary = "an item of a model's list of layers", .components = layer_types};

typedef struct {
    ft_component component;
    const char *layers; // as a study would list them; NULL when it does
} architecture_type;

typedef struct {
    bool bias;
} logistic_options;

typedef struct {
    double start;
} mean_options;

typedef struct {
    ft_choices layers;
} list_options;

static const ft_option logistic_table[] = {
    FT_OPTION(logistic_options, bias, FT_FLAG, "true", NULL, "whether each output has a bias"),
    {0}};

static const ft_option mean_table[] = {FT_OPTION(mean_options, start, FT_REAL, "0",
                                                 "[-1000000, 1000000]",
                                                 "every output's first value"),
                                       {0}};

static const ft_option list_table[] = {
    {.name = "layers",
     .offset = offsetof(list_options, layers),
     .type = FT_COMPONENTS,
     .help = "the hidden layers, in order; the output layer is added",
     .kind = &ft_layer_kind},
    {0}};

static const architecture_type logistic = {{.name = "logistic",
                                            .summary = "one dense layer: a linear model",
                                            .options = logistic_table,
                                            .options_size = sizeof(logistic_options)},
                                           "[]"};

static const architecture_type mean = {
    {.name = "mean",
     .summary = "ignores the features: its parameters are its outputs",
     .options = mean_table,
     .options_size = sizeof(mean_options)},
    "[]"};

static const architecture_type mlp = {{.name = "mlp",
                                       .summary = "two hidden layers of 200 units",
                                       .paper = "McMahan et al., AISTATS 2017"},
                                      "[{dense: 200}, {dense: 200}]"};

static const architecture_type lenet = {
    {.name = "lenet",
     .summary = "pooled 5x5 convolutions of 6 and 16 channels, then 120 and 84 units",
     .paper = "LeCun et al., Proc. IEEE 1998"},
    "[{conv: 6}, pool, {conv: 16}, pool, {dense: 120}, {dense: 84}]"};

static const architecture_type cnn = {
    {.name = "cnn",
     .summary = "pooled 5x5 convolutions of 32 and 64 channels, then 512 units",
     .paper = "McMahan et al., AISTATS 2017"},
    "[{conv: 32}, pool, {conv: 64}, pool, {dense: 512}]"};

static const architecture_type cnn_gn = {
    {.name = "cnn-gn",
     .summary =
         "3x3 convolutions of 32, 64 and 128 channels with GroupNorm, then 256 units and dropout"},
    "[{conv: 32, kernel: 3, padding: 1}, {groupnorm: 2},"
    " {conv: 64, kernel: 3, padding: 1}, {groupnorm: 2}, pool,"
    " {conv: 128, kernel: 3, padding: 1}, {groupnorm: 2}, pool, {dense: 256}, {dropout: 0.2}]"};

static const architecture_type list = {{.name = "layers",
                                        .summary = "any list of layers",
                                        .options = list_table,
                                        .options_size = sizeof(list_options)},
                                       NULL};

static const ft_component *const architectures[] = {
    &logistic.component, &mlp.component,  &lenet.component, &cnn.component,
    &cnn_gn.component,   &list.component, &mean.component,  NULL};

typedef struct {
    const char *weights;
} common_options;

static const ft_option common_table[] = {
    FT_OPTION(common_options, weights, FT_PATH, "", NULL,
              "an HDF5 file of weights to start from, or a stored run's run.h5"),
    {0}};

const ft_kind ft_model_kind = {.name = "model",
                               .summary = "the network that is trained",
                               .components = architectures,
                               .fallback = "mlp",
                               .common = common_table,
                               .common_size = sizeof(common_options)};

static ft_status read_layers(ft_arena *arena, const char *text, ft_choices *layers,
                             ft_error *error) {
    ft_node node;
    FT_TRY(ft_yaml_parse(arena, text, strlen(text), (ft_place){.source = "model"}, &node, error));
    ft_choice *items = FT_NEW(arena, ft_choice, node.count);
    *layers = (ft_choices){node.count, items};
    for (int i = 0; i < node.count; i++)
        FT_TRY(ft_choice_read(arena, &ft_layer_kind, &node.items[i], &items[i], error));
    return FT_OK;
}

static ft_status place_weights(ft_layer *layer, size_t offset, ft_error *error) {
    ft_weights *weights = &layer->weights;
    weights->has_bias = weights->units > 0;
    weights->offset = offset;
    weights->bias_offset = offset + ft_padded((size_t)weights->units * weights->pitch);
    weights->end = weights->bias_offset + ft_padded(weights->units);
    if (weights->end > FT_MAX_PARAMETERS)
        return FT_REFUSE(error, "",
                         "a %s layer of %d outputs on a %dx%dx%d input takes the model past the "
                         "limit of %d parameters",
                         layer->type->component.name, weights->units, layer->in.channels,
                         layer->in.height, layer->in.width, FT_MAX_PARAMETERS);
    return FT_OK;
}

static ft_status add_layer(ft_model *model, ft_shape input, const ft_layer_type *type,
                           const void *options, ft_error *error) {
    ft_layer *last = model->count ? &model->layers[model->count - 1] : NULL;
    ft_layer layer = {type, options, .in = last ? last->out : input, .relu = type->has_relu};
    layer.position = last ? last->position + 1 + last->pooled : 0;
    FT_TRY(type->infer_shapes(&layer, error));
    FT_TRY(place_weights(&layer, last ? last->weights.end : 0, error));
    // A convolution with its pool has kernels that OpenBLAS cannot stand in for.
    const bool fuses_pool = type == &ft_pool && ft_isa_chosen() != FT_BLAS;
    if (last && fuses_pool && last->type == &ft_conv && !last->pooled) {
        last->pooled = true;
        last->out = layer.out;
        return FT_OK;
    }
    if (last && type == &ft_groupnorm && last->type->has_relu && !last->pooled) {
        last->relu = false;
        layer.relu = true;
    }
    model->layers[model->count++] = layer;
    return FT_OK;
}

static ft_status add_body(ft_arena *arena, const ft_choice *architecture, ft_shape input,
                          ft_model *model, ft_error *error) {
    const char *text = ((const architecture_type *)architecture->component)->layers;
    ft_choices layers;
    if (text)
        FT_TRY(read_layers(arena, text, &layers, error));
    else
        layers = ((const list_options *)architecture->options)->layers;
    if (layers.count > FT_MAX_LAYERS)
        return FT_REFUSE(error, "layers", "the model has %d layers; the limit is %d", layers.count,
                         FT_MAX_LAYERS);
    if ((double)input.height * input.width * input.channels > FT_MAX_ACTIVATIONS)
        return FT_REFUSE(error, "", "a %dx%dx%d input is past the limit of %d values a row",
                         input.channels, input.height, input.width, FT_MAX_ACTIVATIONS);

    for (int i = 0; i < layers.count; i++) {
        const ft_choice *item = &layers.items[i];
        const ft_status status =
            add_layer(model, input, (const ft_layer_type *)item->component, item->options, error);
        FT_TRY(ft_blame(status, text ? architecture : item, error));
    }
    return FT_OK;
}

static const float *repeat(ft_arena *arena, double value, int count) {
    float *values = FT_NEW(arena, float, count);
    for (int i = 0; i < count; i++)
        values[i] = (float)value;
    return values;
}

const char *ft_model_weights_path(const ft_choice *architecture) {
    return ((const common_options *)architecture->common)->weights;
}

ft_status ft_model_build(ft_arena *arena, const ft_choice *architecture, const ft_choice *loss,
                         const ft_samples *samples, const ft_model **model, ft_error *error) {
    return ft_model_rebuild(arena, architecture, loss, samples, NULL, model, error);
}

ft_status ft_model_rebuild(ft_arena *arena, const ft_choice *architecture, const ft_choice *loss,
                           const ft_samples *samples, const char *run_file, const ft_model **model,
                           ft_error *error) {
    ft_model *built = FT_NEW(arena, ft_model, 1);
    built->layers = FT_NEW(arena, ft_layer, FT_MAX_LAYERS + 1);
    built->loss = (const ft_loss *)loss->component;
    int outputs = 0;
    FT_TRY(ft_blame(built->loss->count_outputs(samples, &outputs, error), loss, error));
    FT_TRY(
        ft_blame(add_body(arena, architecture, samples->shape, built, error), architecture, error));
    ft_dense_options *head_options = FT_NEW(arena, ft_dense_options, 1);
    head_options->units = outputs;
    const bool is_mean = architecture->component == &mean.component;
    FT_TRY(ft_blame(
        add_layer(built, samples->shape, is_mean ? &ft_constant : &ft_dense, head_options, error),
        architecture, error));
    ft_layer *head = &built->layers[built->count - 1];
    head->relu = false;
    if (architecture->component == &logistic.component)
        head->weights.has_bias = ((const logistic_options *)architecture->options)->bias;
    if (is_mean)
        built->start = repeat(arena, ((const mean_options *)architecture->options)->start, outputs);
    ft_model_list_tensors(arena, built);
    const char *path = run_file ? run_file : ft_model_weights_path(architecture);
    if (path[0])
        FT_TRY(ft_blame(ft_model_read_start(arena, path, run_file != NULL, built, error),
                        architecture, error));
    *model = built;
    return FT_OK;
}
