// The user's own data, in the HDF5 format that docs/data.md describes.
#ifndef FT_DATA_USER_FILE_H
#define FT_DATA_USER_FILE_H

#include "data/reader.h"
#include "store/file.h"

// Arrays are read in blocks of this many numbers, or of one row if that is longer. Blocks are
// large so that a compressed chunk is seldom unpacked twice.
enum { FT_USER_BLOCK = 1 << 23 };
_Static_assert(FT_USER_BLOCK * sizeof(double) >= FT_MAX_FEATURES * sizeof(float),
               "a block holds the longest row");

typedef struct {
    const char *name;  // in the file; NULL when it is absent
    const char *place; // for messages
    ft_array_info info;
    int64_t width;
} ft_user_array;

typedef struct {
    ft_user_array features, labels, targets, client;
    bool has_tokens; // which `features` then stands for
} ft_user_split;

typedef struct {
    ft_arena *arena;
    ft_file *file;
    const char *path;
    ft_user_split splits[2];
    int count;                         // 1 without /test
    const char *groups[FT_MAX_GROUPS]; // the names in either split, in order
    int group_count;
    void *block;
} ft_user_file;

// Finds the arrays and checks that their shapes fit together. It reads none of their values.
ft_status ft_user_file_open(ft_arena *arena, const ft_choice *data, ft_user_file *user,
                            ft_error *error);

// Fills in all of the layout but the numbers of classes and tokens.
ft_status ft_user_file_describe(const ft_user_file *user, const ft_choice *data,
                                ft_data_layout *layout, ft_error *error);

// The store's first failure. Damage to a user's file is bad input, not the program's failure.
ft_status ft_user_file_status(const ft_user_file *user, ft_error *error);

// Leaves `found` as it is when the array is absent.
ft_status ft_user_find_column(const ft_user_file *user, const char *group, const char *name,
                              int max_width, int64_t rows, ft_user_array *found, ft_error *error);

// Reads the block that starts at row `first` and ends by `end`, and says how many rows it has.
ft_status ft_user_read_block(const ft_user_file *user, const ft_user_array *from, ft_type type,
                             int64_t first, int64_t end, int64_t *rows, ft_error *error);

// The group columns. With empty `arrays`, reading only checks.
ft_status ft_user_groups_list(ft_user_file *user, ft_error *error);
ft_status ft_user_groups_read(const ft_user_file *user, const ft_data_layout *layout,
                              const ft_data_arrays *arrays, ft_error *error);

// Rows of tokens. The first finds the size of the vocabulary; with empty `arrays`, the second only
// checks. It reads the labels of a split in which each position has one.
ft_status ft_user_count_tokens(const ft_user_file *user, int *vocabulary, ft_error *error);
ft_status ft_user_read_position_labels(const ft_user_file *user, const ft_user_array *from,
                                       int64_t rows, int classes, int32_t *all, int32_t *last,
                                       int *seen, ft_error *error);

bool ft_holds_pixels(const ft_user_array *features);

#endif
