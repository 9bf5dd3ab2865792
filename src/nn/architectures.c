#include "nn/architectures.h"

#include <string.h>

#include "base/text.h"
#include "base/yaml.h"
#include "nn/kinds.h"

static ft_status build_text(ft_model *model, const ft_choice *choice, const char *text, int outputs,
                            ft_error *error) {
    ft_node node;
    FT_TRY(ft_yaml_parse(model->arena, text, strlen(text), (ft_place){.source = "model"}, &node,
                         error));
    ft_choice *items = FT_NEW(model->arena, ft_choice, node.count);
    for (int i = 0; i < node.count; i++)
        FT_TRY(ft_choice_read(model->arena, &ft_layer_kind, &node.items[i], &items[i], error));
    return ft_graph_from_list(model, (ft_choices){node.count, items}, choice, &ft_dense,
                              (ft_dense_options){outputs, true}, error);
}

#define BUILDER(name)                                                                              \
    static ft_status name(ft_model *model, const ft_choice *choice, int outputs,                   \
                          __attribute__((unused)) const char *stored, ft_error *error)

BUILDER(build_fixed) {
    return build_text(model, choice, ((const ft_architecture *)choice->component)->layers, outputs,
                      error);
}

static const ft_architecture mlp = {{.name = "mlp",
                                     .summary = "two hidden layers of 200 units",
                                     .paper = "McMahan et al., AISTATS 2017"},
                                    build_fixed,
                                    "[{dense: 200}, {dense: 200}]"};

static const ft_architecture lenet = {
    {.name = "lenet",
     .summary = "pooled 5x5 convolutions of 6 and 16 channels, then 120 and 84 units",
     .paper = "LeCun et al., Proc. IEEE 1998"},
    build_fixed,
    "[{conv: 6}, pool, {conv: 16}, pool, {dense: 120}, {dense: 84}]"};

static const ft_architecture cnn = {
    {.name = "cnn",
     .summary = "pooled 5x5 convolutions of 32 and 64 channels, then 512 units",
     .paper = "McMahan et al., AISTATS 2017"},
    build_fixed,
    "[{conv: 32}, pool, {conv: 64}, pool, {dense: 512}]"};

static const ft_architecture cnn_gn = {
    {.name = "cnn-gn",
     .summary =
         "3x3 convolutions of 32, 64 and 128 channels with GroupNorm, then 256 units and dropout"},
    build_fixed,
    "[{conv: 32, kernel: 3, padding: 1}, {groupnorm: 2},"
    " {conv: 64, kernel: 3, padding: 1}, {groupnorm: 2}, pool,"
    " {conv: 128, kernel: 3, padding: 1}, {groupnorm: 2}, pool, {dense: 256}, {dropout: 0.2}]"};

typedef struct {
    bool bias;
} logistic_options;

BUILDER(build_logistic) {
    const ft_dense_options head = {outputs, ((const logistic_options *)choice->options)->bias};
    return ft_graph_from_list(model, (ft_choices){0}, choice, &ft_dense, head, error);
}

static const ft_option logistic_table[] = {
    FT_OPTION(logistic_options, bias, FT_FLAG, "true", NULL, "whether each output has a bias"),
    {0}};

static const ft_architecture logistic = {{.name = "logistic",
                                          .summary = "one dense layer: a linear model",
                                          .options = logistic_table,
                                          .options_size = sizeof(logistic_options)},
                                         .build = build_logistic};

typedef struct {
    double start;
} mean_options;

BUILDER(build_mean) {
    float *start = FT_NEW(model->arena, float, outputs);
    for (int i = 0; i < outputs; i++)
        start[i] = (float)((const mean_options *)choice->options)->start;
    model->start = start;
    return ft_graph_from_list(model, (ft_choices){0}, choice, &ft_constant,
                              (ft_dense_options){outputs, true}, error);
}

static const ft_option mean_table[] = {FT_OPTION(mean_options, start, FT_REAL, "0",
                                                 "[-1000000, 1000000]",
                                                 "every output's first value"),
                                       {0}};

static const ft_architecture mean = {
    {.name = "mean",
     .summary = "ignores the features: its parameters are its outputs",
     .options = mean_table,
     .options_size = sizeof(mean_options)},
    .build = build_mean};

typedef struct {
    ft_choices layers;
} list_options;

BUILDER(build_list) {
    return ft_graph_from_list(model, ((const list_options *)choice->options)->layers, NULL,
                              &ft_dense, (ft_dense_options){outputs, true}, error);
}

static const ft_option list_table[] = {
    {.name = "layers",
     .offset = offsetof(list_options, layers),
     .type = FT_COMPONENTS,
     .help = "the hidden layers, in order; the output layer is added",
     .kind = &ft_layer_kind},
    {0}};

static const ft_architecture list = {{.name = "layers",
                                      .summary = "any list of layers",
                                      .options = list_table,
                                      .options_size = sizeof(list_options)},
                                     .build = build_list};

typedef struct {
    enum { GROUP_NORM, BATCH_NORM } norm;
    int64_t groups;
} resnet_options;

// Each stage after the first halves the image and doubles the channels.
typedef struct {
    ft_architecture architecture;
    int channels, stages, blocks;
    bool shrinks_first; // as for ImageNet, by a strided 7x7 convolution and a pool
} resnet;

static const char *normed_conv(ft_arena *arena, const resnet_options *options, int channels,
                               int kernel, int stride) {
    const char *norm = options->norm == BATCH_NORM
                           ? "batchnorm"
                           : ft_format(arena, "{groupnorm: %d}", (int)options->groups);
    return ft_format(arena, "{conv: %d, kernel: %d, padding: %d, stride: %d, bias: false}, %s",
                     channels, kernel, kernel / 2, stride, norm);
}

BUILDER(build_resnet) {
    ft_arena *arena = model->arena;
    const resnet *net = (const resnet *)choice->component;
    const resnet_options *options = choice->options;
    const char *text = net->shrinks_first
                           ? ft_format(arena, "%s, {maxpool: 3, stride: 2, padding: 1}",
                                       normed_conv(arena, options, net->channels, 7, 2))
                           : normed_conv(arena, options, net->channels, 3, 1);
    for (int block = 0; block < net->stages * net->blocks; block++) {
        const int channels = net->channels << block / net->blocks;
        const bool halves = block > 0 && block % net->blocks == 0;
        text = ft_format(arena, "%s, {residual: [%s, %s], shortcut: [%s]}", text,
                         normed_conv(arena, options, channels, 3, 1 + halves),
                         normed_conv(arena, options, channels, 3, 1),
                         halves ? normed_conv(arena, options, channels, 1, 2) : "");
    }
    FT_TRY(build_text(model, choice, ft_format(arena, "[%s, average]", text), outputs, error));
    for (int i = 0; i < model->count; i++)
        if (model->layers[i].weights.dimensions == 4)
            model->layers[i].weights.draw = FT_DRAW_HE_OUT;
    return FT_OK;
}

static const ft_option resnet_table[] = {
    FT_OPTION(resnet_options, norm, FT_WORD, "group", "group|batch", "GroupNorm or BatchNorm"),
    FT_OPTION(resnet_options, groups, FT_INTEGER, "2", "[1, 64]", "of GroupNorm"),
    {0}};

#define RESNET(title, words)                                                                       \
    {                                                                                              \
        {title, words, "He et al., CVPR 2016", 0, resnet_table, sizeof(resnet_options), 0},        \
            .build = build_resnet                                                                  \
    }

static const resnet resnet8 = {RESNET("resnet8", "three residual blocks of 16, 32 and 64 channels"),
                               16, 3, 1, false};
static const resnet resnet20 = {
    RESNET("resnet20", "nine residual blocks of 16, 32 and 64 channels"), 16, 3, 3, false};
static const resnet resnet18 = {
    RESNET("resnet18", "eight residual blocks of 64 to 512 channels, as in torchvision"), 64, 4, 2,
    true};

typedef struct {
    int64_t units, depth, embedding;
} lstm_options;

BUILDER(build_lstm) {
    ft_arena *arena = model->arena;
    const lstm_options *options = choice->options;
    const char *text = model->vocabulary
                           ? ft_format(arena, "{embedding: %d}", (int)options->embedding)
                           : "sequence";
    for (int i = 0; i < options->depth; i++)
        text = ft_format(arena, "%s, {lstm: %d}", text, (int)options->units);
    text = ft_format(arena, "[%s%s]", text, model->predictions > 1 ? "" : ", select");
    return build_text(model, choice, text, outputs, error);
}

static const ft_option lstm_table[] = {
    FT_OPTION(lstm_options, units, FT_INTEGER, "256", "[1, 10000]", "in each LSTM layer"),
    FT_OPTION(lstm_options, depth, FT_INTEGER, "2", "[1, 16]", "LSTM layers"),
    FT_OPTION(lstm_options, embedding, FT_INTEGER, "8", "[1, 10000]", "numbers for each token"),
    {0}};

static const ft_architecture lstm = {{.name = "lstm",
                                      .summary = "an embedding and two LSTM layers, for sequences",
                                      .paper = "McMahan et al., AISTATS 2017",
                                      .options = lstm_table,
                                      .options_size = sizeof(lstm_options)},
                                     .build = build_lstm};

typedef struct {
    int64_t width, blocks, heads, feedforward;
} transformer_options;

BUILDER(build_transformer) {
    ft_arena *arena = model->arena;
    const transformer_options *options = choice->options;
    const int width = (int)options->width;
    const bool causal = model->predictions > 1;
    const char *text = model->vocabulary
                           ? ft_format(arena, "{embedding: %d}, positions", width)
                           : ft_format(arena, "sequence, {dense: %d}, identity, positions", width);
    for (int i = 0; i < options->blocks; i++)
        text = ft_format(arena,
                         "%s, {residual: [layernorm, {attention: %d, causal: %s}]}, "
                         "{residual: [layernorm, {dense: %d}, gelu, {dense: %d}, identity]}",
                         text, (int)options->heads, causal ? "true" : "false",
                         (int)options->feedforward, width);
    text = ft_format(arena, "[%s, layernorm%s]", text, causal ? "" : ", average");
    return build_text(model, choice, text, outputs, error);
}

static const ft_option transformer_table[] = {
    FT_OPTION(transformer_options, width, FT_INTEGER, "128", "[1, 10000]",
              "channels of a position"),
    FT_OPTION(transformer_options, blocks, FT_INTEGER, "2", "[1, 48]",
              "each with attention and two dense layers"),
    FT_OPTION(transformer_options, heads, FT_INTEGER, "4", "[1, 1024]",
              "which must divide the width"),
    FT_OPTION(transformer_options, feedforward, FT_INTEGER, "512", "[1, 100000]",
              "units between the dense layers"),
    {0}};

static const ft_architecture transformer = {
    {.name = "transformer",
     .summary = "pre-norm blocks of self-attention; causal when every position has a label",
     .paper = "Vaswani et al., NeurIPS 2017",
     .options = transformer_table,
     .options_size = sizeof(transformer_options)},
    .build = build_transformer};

typedef struct {
    const char *path, *redraw;
} file_options;

BUILDER(build_file) {
    (void)outputs;
    const file_options *options = choice->options;
    model->redraw = options->redraw;
    return ft_graph_from_file(model, stored ? stored : options->path, error);
}

static const ft_option file_table[] = {
    FT_OPTION(file_options, path, FT_PATH, NULL, NULL, "a file that fedtrial.save_model wrote"),
    FT_OPTION(file_options, redraw, FT_NAMES, "", NULL,
              "tensors that each seed draws afresh, such as head or all"),
    {0}};

static const ft_architecture file = {{.name = "file",
                                      .summary = "your own PyTorch module, with its weights",
                                      .options = file_table,
                                      .options_size = sizeof(file_options)},
                                     .build = build_file};

const char *ft_model_file_path(const ft_choice *architecture) {
    return ft_choice_is(architecture, file.component.name)
               ? ((const file_options *)architecture->options)->path
               : "";
}

static const ft_component *const architectures[] = {&logistic.component,
                                                    &mlp.component,
                                                    &lenet.component,
                                                    &cnn.component,
                                                    &cnn_gn.component,
                                                    &resnet8.architecture.component,
                                                    &resnet20.architecture.component,
                                                    &resnet18.architecture.component,
                                                    &lstm.component,
                                                    &transformer.component,
                                                    &list.component,
                                                    &file.component,
                                                    &mean.component,
                                                    NULL};

static const ft_option common_table[] = {
    FT_OPTION(ft_model_options, weights, FT_PATH, "", NULL,
              "an HDF5 file of weights to start from, or a stored run's run.h5"),
    FT_OPTION(ft_model_options, init, FT_WORD, "default", "default|xavier|he",
              "how weights are drawn; by default as in PyTorch"),
    FT_OPTION(ft_model_options, statistics, FT_WORD, "averaged", "averaged|local",
              "whether BatchNorm's are averaged by the server, or stay with each client"),
    {0}};

const ft_kind ft_model_kind = {.name = "model",
                               .summary = "the network that is trained",
                               .components = architectures,
                               .fallback = "mlp",
                               .common = common_table,
                               .common_size = sizeof(ft_model_options)};
