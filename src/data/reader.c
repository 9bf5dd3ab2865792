#include "data/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

#define LIMIT_AND_SCALE                                                                            \
    FT_OPTION(ft_reader_options, limit, FT_AMOUNT, "all", "[1, inf)",                              \
              "how many of the first training rows to keep"),                                      \
        FT_OPTION(ft_reader_options, scale, FT_WORD, "unit", "unit|symmetric|standard",            \
                  "pixels go to [0, 1], to [-1, 1], or to mean 0 and deviation 1 in each channel")

const ft_option ft_folder_options[] = {
    FT_OPTION(ft_reader_options, path, FT_PATH, "", NULL,
              "its folder, if not $FEDTRIAL_DATA/<name> or /usr/share/datasets/<name>"),
    LIMIT_AND_SCALE,
    {0}};

const ft_option ft_file_options[] = {
    FT_OPTION(ft_reader_options, path, FT_PATH, NULL, NULL, "the HDF5 file"), LIMIT_AND_SCALE, {0}};

ft_status ft_file_size(const char *path, int64_t *size, ft_error *error) {
    struct stat facts;
    const bool found = stat(path, &facts) == 0;
    *size = found && S_ISREG(facts.st_mode) ? facts.st_size : -1;
    if (!found && errno != ENOENT && errno != ENOTDIR)
        return ft_cannot_read(path, errno, "path", error);
    return FT_OK;
}

// Sets `found` to the folder if it holds one of the files.
static ft_status look_in(ft_arena *arena, const char *folder, const char *const *names,
                         const char **found, ft_error *error) {
    int64_t size = -1;
    for (; *names && size < 0; names++)
        FT_TRY(ft_file_size(ft_format(arena, "%s/%s", folder, *names), &size, error));
    *found = size >= 0 ? folder : NULL;
    return FT_OK;
}

static ft_status search(ft_arena *arena, const char *root, const ft_search_hints *hints,
                        const char **found, ft_error *error) {
    FT_TRY(look_in(arena, root, hints->landmarks, found, error));
    for (const char *const *name = hints->subfolders; *name && !*found; name++)
        FT_TRY(
            look_in(arena, ft_format(arena, "%s/%s", root, *name), hints->landmarks, found, error));
    return FT_OK;
}

ft_status ft_find_folder(ft_arena *arena, const ft_choice *data, const ft_search_hints *hints,
                         const char **folder, ft_error *error) {
    const char *name = data->component->name, *shelf = getenv("FEDTRIAL_DATA");
    const char *path = ((const ft_reader_options *)data->options)->path;
    int64_t size = 0;
    FT_TRY(ft_file_size(path, &size, error));
    if (size >= 0)
        return FT_REFUSE(error, "path", "%s is a file; give the folder of %s's unpacked files",
                         path, name);
    const bool has_shelf = shelf && shelf[0];
    const char *roots[2];
    int count = 0;
    // A mistyped path must not quietly give some other copy.
    if (path[0]) {
        roots[count++] = path;
    } else {
        if (has_shelf)
            roots[count++] = ft_path_from(arena, ".", ft_format(arena, "%s/%s", shelf, name));
        roots[count++] = ft_format(arena, "/usr/share/datasets/%s", name);
    }
    for (int i = 0; i < count; i++) {
        FT_TRY(search(arena, roots[i], hints, folder, error));
        if (*folder)
            return FT_OK;
    }
    return FT_REFUSE(error, "path",
                     "cannot find %s: there is no %s in %s. To get it, %s%srun `python -m fedtrial "
                     "fetch %s`, which writes to $FEDTRIAL_DATA/%s%s",
                     name, hints->landmarks[0], ft_join(arena, roots, count, " or "),
                     path[0] ? "leave out path, " : "", has_shelf ? "" : "set FEDTRIAL_DATA, ",
                     name, name, hints->advice);
}

ft_status ft_set_rows(const ft_choice *data, const char *path, int64_t train_rows,
                      int64_t test_rows, ft_data_layout *layout, ft_error *error) {
    if (train_rows < 1)
        return FT_REFUSE(error, "path", "%s: there are no training rows", path);
    if (train_rows > FT_MAX_ROWS || test_rows > FT_MAX_ROWS - train_rows)
        return FT_REFUSE(error, "path",
                         "%s: %" PRId64 " training and %" PRId64
                         " test rows are past the limit of %d rows",
                         path, train_rows, test_rows, FT_MAX_ROWS);
    layout->train_rows =
        ft_amount_of(((const ft_reader_options *)data->options)->limit, train_rows);
    layout->test_rows = test_rows;
    return FT_OK;
}

ft_status ft_set_shape(const char *path, int64_t channels, int64_t height, int64_t width,
                       ft_data_layout *layout, ft_error *error) {
    const double features = (double)channels * (double)height * (double)width;
    if (features < 1 || features > FT_MAX_FEATURES)
        return FT_REFUSE(error, "path", "%s: a row has %.0f features, and must have from 1 to %d",
                         path, features, FT_MAX_FEATURES);
    layout->shape = (ft_shape){(int)height, (int)width, (int)channels};
    return FT_OK;
}

ft_status ft_check_unchanged(const ft_choice *data, const ft_data_layout *before,
                             const ft_data_layout *now, ft_error *error) {
    if (ft_layout_digest(before) == ft_layout_digest(now))
        return FT_OK;
    return FT_REFUSE(error, "path", "the data '%s' changed while it was being read",
                     data->component->name);
}

ft_status ft_check_label(const char *path, int64_t row, double label, int classes,
                         ft_error *error) {
    if (label >= 0 && label < classes && label == floor(label))
        return FT_OK;
    return FT_REFUSE(error, "path",
                     "%s: row %" PRId64
                     " has the label %.15g; labels are whole numbers from 0 to %d",
                     path, row, label, classes - 1);
}

static inline void transpose(char *to, const char *from, size_t places, size_t channels,
                             size_t size) {
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t place = 0; place < places; place++)
            memcpy(to + (place * channels + channel) * size,
                   from + (channel * places + place) * size, size);
}

void ft_interleave(void *to, const void *from, ft_shape shape, size_t size) {
    const size_t places = (size_t)shape.height * shape.width;
    // With a constant size, each copy is one instruction.
    if (shape.channels == 1 || places == 1)
        memcpy(to, from, places * shape.channels * size);
    else if (size == 1)
        transpose(to, from, places, shape.channels, 1);
    else
        transpose(to, from, places, shape.channels, sizeof(float));
}

// A constant channel is only centred.
static void measure_channel(const ft_data_layout *layout, const uint8_t *pixels, int channel,
                            double *mean, double *deviation) {
    const int64_t end = layout->train_rows * ft_layout_features(layout);
    int64_t count = 0, sum = 0, squares = 0;
    for (int64_t i = channel; i < end; i += layout->shape.channels) {
        count++;
        sum += pixels[i];
        squares += pixels[i] * pixels[i];
    }
    *mean = (double)sum / count;
    const double variance = (double)squares / count - *mean * *mean;
    *deviation = variance > 0 ? sqrt(variance) : UINT8_MAX;
}

void ft_scale_pixels(int scale, const ft_data_layout *layout, const ft_data_arrays *arrays) {
    for (int channel = 0; channel < layout->shape.channels; channel++) {
        double centre = 0, spread = UINT8_MAX;
        if (scale == FT_SCALE_SYMMETRIC)
            centre = spread = UINT8_MAX / 2.0;
        if (scale == FT_SCALE_STANDARD)
            measure_channel(layout, arrays->pixels, channel, &centre, &spread);
        arrays->gain[channel] = (float)(1 / spread);
        arrays->offset[channel] = (float)(0 - centre / spread);
    }
}
