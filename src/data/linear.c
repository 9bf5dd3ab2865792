// Features x uniform on the unit sphere, and the score s = w . x + noise. It is the row's target,
// or the row has the label 1 with chance 1 / (1 + exp(-s)).
#include <math.h>
#include <string.h>

#include "data/source.h"
#include "fedtrial/elementary.h"
#include "nn/vector.h"

enum { CLASSES, TARGETS };

typedef struct {
    int64_t samples, features;
    ft_amount test_samples;
    double weights, noise;
    int task;
} options;

static ft_status read_layout(ft_arena *scratch, const ft_choice *data, ft_data_layout *layout,
                             ft_error *error) {
    (void)scratch;
    const options *chosen = data->options;
    *layout = (ft_data_layout){.shape = {1, 1, (int)chosen->features},
                               .regression = chosen->task == TARGETS,
                               .outputs = chosen->task == TARGETS ? 1 : 2};
    return ft_set_generated_rows(chosen->samples, chosen->test_samples, layout, error);
}

// Returns the sum of the coordinates.
static double draw_direction(float *x, int64_t width, const ft_stream *stream) {
    memset(x, 0, width * sizeof *x);
    ft_vector_add_noise(x, width, 1, stream);
    const double norm = sqrt(ft_vector_dot(x, x, width));
    double sum = 0;
    for (int64_t i = 0; i < width; i++) {
        x[i] = norm > 0 ? (float)(x[i] / norm) : (float)(i == 0);
        sum += x[i];
    }
    return sum;
}

static void generate(ft_arena *scratch, const ft_choice *data, uint64_t seed,
                     const ft_data_layout *layout, const ft_data_arrays *arrays, int part,
                     int parts) {
    const options *chosen = data->options;
    const int64_t rows = ft_layout_rows(layout), width = chosen->features;
    float *spare =
        FT_NEW(scratch, float, width); // labels need the features, even if no one else does
    for (int64_t row = rows * part / parts; row < rows * (part + 1) / parts; row++) {
        const bool test = row >= layout->train_rows;
        const int64_t number = test ? row - layout->train_rows : row;
        const ft_stream features = ft_stream_at(seed, "linear features", test, number);
        ft_stream answer = ft_stream_at(seed, "linear answers", test, number);
        const double sum =
            draw_direction(arrays->values ? arrays->values + row * width : spare, width, &features);
        const double score =
            chosen->weights / sqrt((double)width) * sum + chosen->noise * ft_random_normal(&answer);
        if (chosen->task == TARGETS)
            arrays->targets[row] = (float)score;
        else
            arrays->labels[row] = ft_random_uniform(&answer) < 1 / (1 + ft_exp(-score));
    }
}

static const ft_option table[] = {
    FT_OPTION(options, samples, FT_INTEGER, "10000", "[1, 1000000000]", "training rows"),
    FT_OPTION(options, features, FT_INTEGER, "10", "[1, 16777216]",
              "numbers in a row, whose norm is 1"),
    FT_OPTION(options, weights, FT_REAL, "10", "[0, 1000000]",
              "the norm of the true weights w, whose coordinates are equal"),
    FT_OPTION(options, task, FT_WORD, "classes", "classes|targets",
              "two classes from the logistic model, or one real target"),
    FT_OPTION(options, noise, FT_REAL, "0", "[0, 1000000]",
              "the deviation of Gaussian noise added to w . x"),
    FT_TEST_SAMPLES(options, "40000"),
    {0}};

const ft_data_source ft_linear = {
    .component = {.name = "linear",
                  .summary = "unit-norm features with logistic labels or a linear target",
                  .options = table,
                  .options_size = sizeof(options)},
    .read_layout = read_layout,
    .generate = generate,
};
