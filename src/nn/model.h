// A model's architecture, and the layout of its parameters.
//
// Parameters lie in one flat vector of floats, in the kernels' layout, which is the same on every
// CPU. It may hold padding: entries that are 0, have gradient 0, and must stay 0. Files hold
// PyTorch's layout, without padding: each layer's weight, then its bias.
#ifndef FT_NN_MODEL_H
#define FT_NN_MODEL_H

#include "base/choice.h"
#include "fedtrial/step.h"
#include "nn/loss.h"
#include "nn/samples.h"
#include "nn/tensor.h"

extern const ft_kind ft_model_kind, ft_layer_kind;

typedef struct ft_model ft_model;

// Only the shape of `samples`, its outputs and whether it has labels matter. It allocates nothing
// of the model's size, except to keep stored weights. A refusal carries the place of the layer,
// model or loss at fault.
ft_status ft_model_build(ft_arena *arena, const ft_choice *architecture, const ft_choice *loss,
                         const ft_samples *samples, const ft_model **model, ft_error *error);

// The same, but unless `run_file` is NULL, that stored run's initial model stands in for the file
// of weights, which may have changed since.
ft_status ft_model_rebuild(ft_arena *arena, const ft_choice *architecture, const ft_choice *loss,
                           const ft_samples *samples, const char *run_file, const ft_model **model,
                           ft_error *error);

// The file of weights that the options name; empty when they name none.
const char *ft_model_weights_path(const ft_choice *architecture);

const char *ft_model_loss(const ft_model *model); // its name

// The number of layers, the head included: 1 when the outputs are linear in the row.
int ft_model_depth(const ft_model *model);

ft_span ft_model_span(const ft_model *model, ft_part part);

// The number of floats of a part in PyTorch's layout.
size_t ft_model_parameters(const ft_model *model, ft_part part);

// Between the layouts. `flat` points at the start of the part; importing zeroes its padding.
void ft_model_export(const ft_model *model, ft_part part, const float *flat, float *exported);
void ft_model_import(const ft_model *model, ft_part part, const float *exported, float *flat);

// A flat vector that is 1 at each parameter, and 0 in the padding.
float *ft_model_mask(ft_arena *arena, const ft_model *model);

// The tensors of PyTorch's layout, in order. The model `mean` has a bias and no weight.
const ft_tensor *ft_model_tensors(const ft_model *model, int *count);

// The model's stored weights or start, or else PyTorch's default draw; in PyTorch's layout.
void ft_model_initialise(const ft_model *model, uint64_t seed, float *exported);

// That draw, whatever the model starts from.
void ft_model_draw(const ft_model *model, uint64_t seed, float *exported);

// Of the stored weights' values; 0 when the model names no file.
uint64_t ft_model_start_digest(const ft_model *model);

// For `plan`: estimates from the shapes and the kernels in use, never from a timing.
typedef struct {
    double train_seconds; // for one row, in batches of the given size
    double score_seconds; // for one row
    double net_bytes;     // what ft_net_create takes
} ft_model_cost;

ft_model_cost ft_model_estimate(const ft_model *model, int64_t batch);

#endif
