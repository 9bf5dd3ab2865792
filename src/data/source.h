// What a data component provides: it is read from files, or generated from a seed.
#ifndef FT_DATA_SOURCE_H
#define FT_DATA_SOURCE_H

#include "base/choice.h"
#include "nn/samples.h"

enum {
    FT_MAX_ROWS = 1000000000, // training and test together
    FT_MAX_FEATURES = 1 << 24,
    FT_MAX_OUTPUTS = 100000, // classes, or targets in a row
    FT_MAX_GROUPS = 100,     // columns
    FT_MAX_GROUP_VALUES = 1000000,
    FT_MAX_GROUP_NAME = 255, // bytes
};

// All that is known of a data set apart from its rows. It holds no pointers, so it can be sent.
typedef struct {
    ft_shape shape;
    bool pixels, regression, has_clients, test_has_clients;
    int outputs, groups;
    int vocabulary;        // 0 unless the rows are tokens
    bool labels_positions; // each position of a row has a label
    int64_t train_rows, test_rows;
    int64_t clients, test_only_clients; // known once the rows are read, as is the digest
    uint64_t digest;
} ft_data_layout;

typedef struct {
    char name[FT_MAX_GROUP_NAME + 1];
    int32_t values;
} ft_group_title;

// Room for the rows. The arrays that the layout does not call for are NULL.
typedef struct {
    uint8_t *pixels;
    float *values, *gain, *offset, *targets;
    int32_t *labels, *position_labels, *client, *test_only_client;
    int32_t *groups; // one whole column after another
    ft_group_title *titles;
} ft_data_arrays;

typedef struct {
    ft_component component;
    const void
        *edition; // for a reader that serves several data sets: what is particular to this one

    // Fills in the layout. It checks the files in bounded memory, so that bad ones are refused
    // before room is made for what they claim.
    ft_status (*read_layout)(ft_arena *scratch, const ft_choice *data, ft_data_layout *layout,
                             ft_error *error);

    // Data from files. Their options are ft_reader_options.
    ft_status (*read)(ft_arena *scratch, const ft_choice *data, ft_data_layout *layout,
                      const ft_data_arrays *arrays, ft_error *error);

    // Generated data: writes part number `part` of `parts`. The values do not depend on `parts`.
    // `arrays->values` is NULL when features are not wanted.
    void (*generate)(ft_arena *scratch, const ft_choice *data, uint64_t seed,
                     const ft_data_layout *layout, const ft_data_arrays *arrays, int part,
                     int parts);
} ft_data_source;

extern const ft_data_source ft_mnist, ft_fashion_mnist, ft_cifar10, ft_cifar100, ft_data_file,
    ft_synthetic, ft_gaussian, ft_linear;

// For generated data: its option test_samples, and the rows that this and `samples` ask for.
#define FT_TEST_SAMPLES(options, fallback)                                                         \
    FT_OPTION(options, test_samples, FT_AMOUNT, fallback, "[1, 1000000000]",                       \
              "test rows: a count, or a percentage of samples")
ft_status ft_set_generated_rows(int64_t samples, ft_amount test_samples, ft_data_layout *layout,
                                ft_error *error);

// A digest of the fields that `read_layout` fills in.
uint64_t ft_layout_digest(const ft_data_layout *layout);

static inline int64_t ft_layout_features(const ft_data_layout *layout) {
    return (int64_t)layout->shape.height * layout->shape.width * layout->shape.channels;
}

static inline int64_t ft_layout_rows(const ft_data_layout *layout) {
    return layout->train_rows + layout->test_rows;
}

#endif
