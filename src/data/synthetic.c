// Gaussian blobs: row i has the label i mod classes, and is its class's centre plus N(0, I).
#include <math.h>
#include <string.h>

#include "data/source.h"
#include "nn/vector.h"

// Noise is addressed by block, since short rows would leave most of a vector unused.
enum { BLOCK_ROWS = 256, MAX_CENTRE_VALUES = 1 << 28 };

typedef struct {
    int64_t samples, features, classes;
    ft_amount test_samples;
    double separation;
} options;

static ft_status read_layout(ft_arena *scratch, const ft_choice *data, ft_data_layout *layout,
                             ft_error *error) {
    (void)scratch;
    const options *chosen = data->options;
    *layout =
        (ft_data_layout){.shape = {1, 1, (int)chosen->features}, .outputs = (int)chosen->classes};
    FT_TRY(ft_set_generated_rows(chosen->samples, chosen->test_samples, layout, error));
    if (chosen->classes * chosen->features > MAX_CENTRE_VALUES)
        return FT_REFUSE(error, "classes", "classes times features is past the limit of %d",
                         MAX_CENTRE_VALUES);
    return FT_OK;
}

// Two centres are `separation` apart in the root mean square, whatever the number of features.
static const float *draw_centres(ft_arena *arena, const options *chosen, uint64_t seed) {
    const size_t count = chosen->classes * chosen->features;
    float *centres = FT_NEW(arena, float, count);
    const ft_stream stream = ft_stream_at(seed, "synthetic centres", 0, 0);
    ft_vector_add_noise(centres, count, chosen->separation / sqrt(2.0 * chosen->features), &stream);
    return centres;
}

static void generate(ft_arena *scratch, const ft_choice *data, uint64_t seed,
                     const ft_data_layout *layout, const ft_data_arrays *arrays, int part,
                     int parts) {
    const options *chosen = data->options;
    const float *centres = arrays->values ? draw_centres(scratch, chosen, seed) : NULL;
    const int64_t width = chosen->features;
    // Each split counts its own rows, so that the test set stays the same when `samples` changes.
    for (int test = 0; test < 2; test++) {
        const int64_t base = test ? layout->train_rows : 0;
        const int64_t rows = test ? layout->test_rows : layout->train_rows;
        const int64_t blocks = (rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
        for (int64_t block = blocks * part / parts; block < blocks * (part + 1) / parts; block++) {
            const int64_t first = block * BLOCK_ROWS, count = FT_MIN(BLOCK_ROWS, rows - first);
            int32_t *labels = arrays->labels + base + first;
            for (int64_t i = 0; i < count; i++)
                labels[i] = (int32_t)(first + i) % layout->outputs;
            if (!centres)
                continue;
            float *values = arrays->values + (base + first) * width;
            for (int64_t i = 0; i < count; i++)
                memcpy(values + i * width, centres + labels[i] * width, width * sizeof *values);
            const ft_stream noise = ft_stream_at(seed, "synthetic rows", test, block);
            ft_vector_add_noise(values, count * width, 1, &noise);
        }
    }
}

static const ft_option table[] = {
    FT_OPTION(options, samples, FT_INTEGER, "10000", "[1, 1000000000]", "training rows"),
    FT_OPTION(options, features, FT_INTEGER, "20", "[1, 16777216]", "numbers in a row"),
    FT_OPTION(options, classes, FT_INTEGER, "10", "[2, 100000]", "classes, of equal size"),
    FT_TEST_SAMPLES(options, "20%"),
    FT_OPTION(options, separation, FT_REAL, "4", "[0, 1000000]",
              "typical distance between two class centres, in deviations of the noise"),
    {0}};

const ft_data_source ft_synthetic = {
    .component = {.name = "synthetic",
                  .summary = "a Gaussian blob for each class, drawn from the run's seed",
                  .options = table,
                  .options_size = sizeof(options)},
    .read_layout = read_layout,
    .generate = generate,
};
