// The names that a user's file gives its clients.
#ifndef FT_DATA_CLIENT_NAMES_H
#define FT_DATA_CLIENT_NAMES_H

#include "base/choice.h"

// In the order of the data's own numbers: those with training rows, then those with only test rows.
typedef struct {
    int64_t count; // 0 unless the file names every client
    const char **names;
    int64_t *train_rows, *test_rows;
} ft_client_names;

ft_status ft_read_client_names(ft_arena *arena, const ft_choice *data, ft_client_names *names,
                               ft_error *error);

#endif
