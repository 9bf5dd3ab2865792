#include "data/user_file.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

ft_status ft_user_file_status(const ft_user_file *user, ft_error *error) {
    return ft_input_status(user->file, "path", error);
}

static ft_status find_array(const ft_user_file *user, const char *group, const char *name,
                            int max_dimensions, ft_user_array *found, ft_error *error) {
    name = ft_format(user->arena, "%s/%s", group, name);
    if (!ft_has(user->file, name))
        return ft_user_file_status(user, error);
    *found = (ft_user_array){.name = name,
                             .place = ft_format(user->arena, "%s: /%s", user->path, name),
                             .info = ft_get_info(user->file, name)};
    ft_require_written(user->file, name);
    FT_TRY(ft_user_file_status(user, error));
    if (found->info.type == FT_STRING)
        return FT_REFUSE(error, "path", "%s: holds text, not numbers", found->place);
    if (found->info.dimensions > max_dimensions)
        return FT_REFUSE(error, "path", "%s: has %d dimensions, and may have at most %d",
                         found->place, found->info.dimensions, max_dimensions);
    double width = 1;
    for (int d = 1; d < found->info.dimensions; d++)
        width *= (double)found->info.shape[d];
    if (width < 1 || width > FT_MAX_FEATURES)
        return FT_REFUSE(error, "path", "%s: a row has %.0f numbers, and must have from 1 to %d",
                         found->place, width, FT_MAX_FEATURES);
    found->width = (int64_t)width;
    return FT_OK;
}

ft_status ft_user_find_column(const ft_user_file *user, const char *group, const char *name,
                              int max_width, int64_t rows, ft_user_array *found, ft_error *error) {
    FT_TRY(find_array(user, group, name, 2, found, error));
    if (found->name && found->info.shape[0] != rows)
        return FT_REFUSE(error, "path", "%s: has %" PRId64 " rows, but the features have %" PRId64,
                         found->place, found->info.shape[0], rows);
    if (found->width > max_width)
        return FT_REFUSE(error, "path", "%s: has %" PRId64 " numbers in a row, not %s%d",
                         found->place, found->width, max_width > 1 ? "at most " : "", max_width);
    return FT_OK;
}

ft_status ft_user_read_block(const ft_user_file *user, const ft_user_array *from, ft_type type,
                             int64_t first, int64_t end, int64_t *rows, ft_error *error) {
    *rows = FT_MIN(FT_MAX(FT_USER_BLOCK / from->width, 1), end - first);
    ft_get_rows(user->file, from->name, type, first, *rows, from->width, user->block);
    return ft_user_file_status(user, error);
}

static ft_status find_split(const ft_user_file *user, const char *group, ft_user_split *found,
                            ft_error *error) {
    ft_require_group(user->file, group);
    FT_TRY(find_array(user, group, "features", FT_MAX_DIMENSIONS, &found->features, error));
    found->has_tokens = !found->features.name;
    if (found->has_tokens)
        FT_TRY(find_array(user, group, "tokens", 2, &found->features, error));
    if (!found->features.name)
        return FT_REFUSE(error, "path", "%s: /%s/features is missing", user->path, group);
    const int64_t rows = found->features.info.shape[0];
    FT_TRY(ft_user_find_column(user, group, "labels", found->has_tokens ? FT_MAX_FEATURES : 1, rows,
                               &found->labels, error));
    if (found->labels.width > 1 && found->labels.width != found->features.width)
        return FT_REFUSE(error, "path",
                         "%s: a row has %" PRId64
                         " labels, and needs 1 or one for each of its %" PRId64 " tokens",
                         found->labels.place, found->labels.width, found->features.width);
    FT_TRY(
        ft_user_find_column(user, group, "targets", FT_MAX_OUTPUTS, rows, &found->targets, error));
    FT_TRY(ft_user_find_column(user, group, "client", 1, rows, &found->client, error));
    if (!found->labels.name == !found->targets.name)
        return FT_REFUSE(error, "path", "%s: /%s must have either labels or targets, and has %s",
                         user->path, group, found->labels.name ? "both" : "neither");
    return FT_OK;
}

bool ft_holds_pixels(const ft_user_array *features) {
    return features->info.type == FT_UINT8 && features->info.dimensions >= 3;
}

static const char *describe_row(ft_arena *arena, const ft_user_split *rows) {
    const ft_array_info *info = &rows->features.info;
    const char *shape = info->dimensions == 1 ? "1" : "";
    for (int d = 1; d < info->dimensions; d++)
        shape = ft_format(arena, "%s%s%" PRId64, shape, d > 1 ? " x " : "", info->shape[d]);
    const int64_t targets = rows->targets.width;
    return ft_format(arena, "%s %s with %s", shape,
                     rows->has_tokens                   ? "tokens"
                     : ft_holds_pixels(&rows->features) ? "pixels"
                                                        : "values",
                     targets ? ft_format(arena, "%" PRId64 " target%s", targets, ft_plural(targets))
                     : rows->labels.width > 1 ? "a label for each"
                                              : "a label");
}

ft_status ft_user_file_open(ft_arena *arena, const ft_choice *data, ft_user_file *user,
                            ft_error *error) {
    const char *path = ((const ft_reader_options *)data->options)->path;
    *user =
        (ft_user_file){.arena = arena, .file = ft_file_open(arena, path), .path = path, .count = 1};
    int64_t size = 0;
    FT_TRY(ft_file_size(path, &size, error));
    const ft_status status = ft_user_file_status(user, error);
    if (status != FT_OK && size > 0 && strstr(error->message, "not an HDF5"))
        return FT_REFUSE(error, "path", "%s; `python -m fedtrial import` converts other formats",
                         error->message);
    FT_TRY(status);
    user->block = FT_NEW(arena, double, FT_USER_BLOCK);
    FT_TRY(find_split(user, "train", &user->splits[0], error));
    FT_TRY(ft_user_groups_list(user, error));
    if (!ft_has(user->file, "test"))
        return ft_user_file_status(user, error);
    FT_TRY(find_split(user, "test", &user->splits[user->count++], error));
    const char *train = describe_row(arena, &user->splits[0]);
    const char *test = describe_row(arena, &user->splits[1]);
    if (strcmp(train, test) != 0)
        return FT_REFUSE(error, "path", "%s: a row of /train is %s, but a row of /test is %s", path,
                         train, test);
    if (user->splits[1].client.name && !user->splits[0].client.name)
        return FT_REFUSE(error, "path", "%s: /test has client, but /train does not", path);
    return FT_OK;
}

static ft_status describe_features(const ft_user_array *features, ft_data_layout *layout,
                                   ft_error *error) {
    const int64_t *sizes = features->info.shape;
    layout->pixels = ft_holds_pixels(features);
    if (features->info.dimensions <= 2)
        return ft_set_shape(features->place, features->width, 1, 1, layout, error);
    if (features->info.dimensions == 3)
        return ft_set_shape(features->place, 1, sizes[1], sizes[2], layout, error);
    if (sizes[1] > 4 && (sizes[3] == 1 || sizes[3] == 3))
        return FT_REFUSE(error, "path",
                         "%s: a row is %" PRId64 " x %" PRId64 " x %" PRId64
                         ", which looks like channels last; save n x C x H x W, as "
                         "x.transpose(0, 3, 1, 2) gives",
                         features->place, sizes[1], sizes[2], sizes[3]);
    return ft_set_shape(features->place, sizes[1], sizes[2], sizes[3], layout, error);
}

ft_status ft_user_file_describe(const ft_user_file *user, const ft_choice *data,
                                ft_data_layout *layout, ft_error *error) {
    const ft_user_split *train = &user->splits[0], *test = &user->splits[1];
    *layout = (ft_data_layout){.regression = train->targets.name != NULL,
                               .has_clients = train->client.name != NULL,
                               .test_has_clients = test->client.name != NULL,
                               .outputs = (int)train->targets.width,
                               .groups = user->group_count};
    layout->labels_positions = train->labels.width > 1;
    FT_TRY(train->has_tokens
               ? ft_set_shape(train->features.place, 1, 1, train->features.width, layout, error)
               : describe_features(&train->features, layout, error));
    if (!layout->pixels && ((const ft_reader_options *)data->options)->scale != FT_SCALE_UNIT)
        return FT_REFUSE(error, "scale",
                         "scale is for pixels (uint8, in 3 or 4 dimensions); the features of %s "
                         "are read as they are",
                         user->path);
    return ft_set_rows(data, user->path, train->features.info.shape[0],
                       test->features.info.shape[0], layout, error);
}
