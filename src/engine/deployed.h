// The models that a finished run's clients deploy.
#ifndef FT_ENGINE_DEPLOYED_H
#define FT_ENGINE_DEPLOYED_H

#include "engine/engine.h"

// Writes a file with one client's model or, if `client` is negative, with each test row's outputs.
ft_status ft_write_deployed(ft_arena *arena, const ft_request *request, int64_t client,
                            const char *path, ft_error *error);

#endif
