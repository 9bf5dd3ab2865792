// What the readers of files share.
#ifndef FT_DATA_READER_H
#define FT_DATA_READER_H

#include "data/source.h"

enum { FT_SCALE_UNIT, FT_SCALE_SYMMETRIC, FT_SCALE_STANDARD };

typedef struct {
    const char *path;
    ft_amount limit;
    int scale;
} ft_reader_options;

// For the published sets, which come as a folder; and for one file, whose path must be given.
extern const ft_option ft_folder_options[], ft_file_options[];

// How to find a published set. The lists end with NULL.
typedef struct {
    const char *const *subfolders; // where the files may lie, besides the folder itself
    const char *const *landmarks;  // any one of these files marks the set's folder
    const char *advice;            // to add to "fetch it", or ""
} ft_search_hints;

// Searches `path` if the study gives one, and otherwise $FEDTRIAL_DATA/<name> and then
// /usr/share/datasets/<name>.
ft_status ft_find_folder(ft_arena *arena, const ft_choice *data, const ft_search_hints *hints,
                         const char **folder, ft_error *error);

// The size of a regular file, or -1 when there is none.
ft_status ft_file_size(const char *path, int64_t *size, ft_error *error);

// Takes the sizes that `path` declares into the layout, with `limit` applied, unless they are
// empty or past the limits.
ft_status ft_set_rows(const ft_choice *data, const char *path, int64_t train_rows,
                      int64_t test_rows, ft_data_layout *layout, ft_error *error);
ft_status ft_set_shape(const char *path, int64_t channels, int64_t height, int64_t width,
                       ft_data_layout *layout, ft_error *error);

// Files are opened once for their sizes and again for their rows. Fails if the sizes changed.
ft_status ft_check_unchanged(const ft_choice *data, const ft_data_layout *before,
                             const ft_data_layout *now, ft_error *error);

ft_status ft_check_label(const char *path, int64_t row, double label, int classes, ft_error *error);

// Copies one row from channels first to channels last. A value has `size` bytes.
void ft_interleave(void *to, const void *from, ft_shape shape, size_t size);

// Sets each channel's gain and offset as `scale` asks.
void ft_scale_pixels(int scale, const ft_data_layout *layout, const ft_data_arrays *arrays);

#endif
