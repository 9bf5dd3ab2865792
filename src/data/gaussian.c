// Records for estimating a mean. Row i belongs to client i mod clients, and its targets are the
// true mean plus that client's shift plus noise. Its one feature is 0.
#include <math.h>

#include "data/source.h"
#include "nn/vector.h"

typedef struct {
    int64_t samples, dimension, clients;
    ft_amount test_samples;
    double mean, variance, heterogeneity;
} options;

static ft_status read_layout(ft_arena *scratch, const ft_choice *data, ft_data_layout *layout,
                             ft_error *error) {
    (void)scratch;
    const options *chosen = data->options;
    *layout = (ft_data_layout){.shape = {1, 1, 1},
                               .regression = true,
                               .has_clients = true,
                               .test_has_clients = true,
                               .outputs = (int)chosen->dimension,
                               .clients = chosen->clients};
    if (chosen->clients > chosen->samples)
        return FT_REFUSE(error, "clients", "every client needs a row, but samples is only %d",
                         (int)chosen->samples);
    return ft_set_generated_rows(chosen->samples, chosen->test_samples, layout, error);
}

static void generate(ft_arena *scratch, const ft_choice *data, uint64_t seed,
                     const ft_data_layout *layout, const ft_data_arrays *arrays, int part,
                     int parts) {
    (void)scratch;
    const options *chosen = data->options;
    const int64_t rows = ft_layout_rows(layout), width = chosen->dimension;
    const double each = 1 / sqrt((double)width);
    for (int64_t row = rows * part / parts; row < rows * (part + 1) / parts; row++) {
        const bool test = row >= layout->train_rows;
        const int64_t number = test ? row - layout->train_rows : row;
        arrays->client[row] = (int32_t)(number % chosen->clients);
        if (!arrays->values)
            continue;
        arrays->values[row] = 0;
        float *targets = arrays->targets + row * width;
        for (int64_t i = 0; i < width; i++)
            targets[i] = (float)(chosen->mean * each);
        const ft_stream shift = ft_stream_at(seed, "gaussian clients", 0, arrays->client[row]);
        if (chosen->heterogeneity > 0)
            ft_vector_add_noise(targets, width, (float)(sqrt(chosen->heterogeneity) * each),
                                &shift);
        const ft_stream noise = ft_stream_at(seed, "gaussian rows", test, number);
        ft_vector_add_noise(targets, width, (float)(sqrt(chosen->variance) * each), &noise);
    }
}

static const ft_option table[] = {
    FT_OPTION(options, samples, FT_INTEGER, "10000", "[1, 1000000000]",
              "training rows, of all clients together"),
    FT_OPTION(options, dimension, FT_INTEGER, "10", "[1, 100000]", "numbers in a record"),
    FT_OPTION(options, mean, FT_REAL, "1", "[0, 1000000]",
              "the norm of the true mean, whose coordinates are equal"),
    FT_OPTION(options, variance, FT_REAL, "1", "[0, 1000000000000]",
              "of a record about its client's mean, summed over the coordinates"),
    FT_OPTION(options, clients, FT_INTEGER, "10", "[1, 100000000]",
              "the data's own clients, for partition: natural"),
    FT_OPTION(options, heterogeneity, FT_REAL, "0", "[0, 1000000000000]",
              "the variance of a client's mean, summed over the coordinates"),
    FT_TEST_SAMPLES(options, "40000"),
    {0}};

const ft_data_source ft_gaussian = {
    .component =
        {.name = "gaussian",
         .summary = "Gaussian records whose mean is to be found; for model: mean and loss: squared",
         .options = table,
         .options_size = sizeof(options)},
    .read_layout = read_layout,
    .generate = generate,
};
