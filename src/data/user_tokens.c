// Sequences of tokens in the user's HDF5 file.
#include <inttypes.h>
#include <math.h>

#include "data/user_file.h"

enum { MAX_VOCABULARY = 16000000 }; // tokens are held as floats, which must be exact

static ft_status check_tokens(const ft_user_file *user, const ft_user_array *from, int64_t most,
                              int *vocabulary, ft_error *error) {
    const double *tokens = user->block;
    for (int64_t first = 0, count = 0; first < from->info.shape[0]; first += count) {
        FT_TRY(
            ft_user_read_block(user, from, FT_FLOAT64, first, from->info.shape[0], &count, error));
        for (int64_t i = 0; i < count * from->width; i++) {
            if (!(tokens[i] >= 0 && tokens[i] < (double)most && tokens[i] == floor(tokens[i])))
                return FT_REFUSE(error, "path",
                                 "%s: row %" PRId64
                                 " has the token %.15g; tokens are whole numbers "
                                 "from 0, which is padding, to %" PRId64,
                                 from->place, first + i / from->width, tokens[i], most - 1);
            *vocabulary = FT_MAX(*vocabulary, (int)tokens[i] + 1);
        }
    }
    return FT_OK;
}

ft_status ft_user_count_tokens(const ft_user_file *user, int *vocabulary, ft_error *error) {
    const bool named = ft_has(user->file, "vocabulary");
    const int64_t most = named ? ft_get_info(user->file, "vocabulary").shape[0] : MAX_VOCABULARY;
    FT_TRY(ft_user_file_status(user, error));
    if (most > MAX_VOCABULARY || user->splits[0].features.width > FT_USER_BLOCK)
        return FT_REFUSE(error, "path", "%s: the limits are %d different tokens, and %d in a row",
                         user->path, MAX_VOCABULARY, FT_USER_BLOCK);
    *vocabulary = named ? (int)most : 0;
    for (int test = 0; test < user->count; test++)
        FT_TRY(check_tokens(user, &user->splits[test].features, most, vocabulary, error));
    return FT_OK;
}

// Any negative label means none, as PyTorch's -100 does.
ft_status ft_user_read_position_labels(const ft_user_file *user, const ft_user_array *from,
                                       int64_t rows, int classes, int32_t *all, int32_t *last,
                                       int *seen, ft_error *error) {
    if (from->width > FT_USER_BLOCK)
        return FT_REFUSE(error, "path", "%s: a row may have %d labels", from->place, FT_USER_BLOCK);
    for (int64_t first = 0, count = 0; first < rows; first += count) {
        FT_TRY(ft_user_read_block(user, from, FT_FLOAT64, first, rows, &count, error));
        const double *label = user->block;
        for (int64_t row = first; row < first + count; row++) {
            int32_t latest = -1;
            for (int64_t i = 0; i < from->width; i++, label++) {
                if (!(*label < 0)) {
                    FT_TRY(ft_check_label(from->place, row, *label, classes, error));
                    latest = (int32_t)*label;
                    *seen = FT_MAX(*seen, latest + 1);
                }
                if (all)
                    *all++ = *label < 0 ? -1 : latest;
            }
            if (latest < 0)
                return FT_REFUSE(error, "path", "%s: row %" PRId64 " has no label at any position",
                                 from->place, row);
            if (last)
                last[row] = latest;
        }
    }
    return FT_OK;
}
