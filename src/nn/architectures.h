// The models that a study can name.
#ifndef FT_NN_ARCHITECTURES_H
#define FT_NN_ARCHITECTURES_H

#include "nn/graph.h"

// What every model takes.
typedef struct {
    const char *weights;
    enum { FT_INIT_DEFAULT, FT_INIT_XAVIER, FT_INIT_HE } init;
    enum { FT_AVERAGED_STATISTICS, FT_LOCAL_STATISTICS } statistics;
} ft_model_options;

typedef struct {
    ft_component component;
    // Adds the layers. `stored` is a run's file that stands in for the model's own, or NULL.
    ft_status (*build)(ft_model *model, const ft_choice *choice, int outputs, const char *stored,
                       ft_error *error);
    const char *layers; // as a study would list them, if they depend on nothing
} ft_architecture;

// The model file that the options name; empty for any other architecture.
const char *ft_model_file_path(const ft_choice *architecture);

#endif
