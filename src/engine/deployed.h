// The models that a finished run's clients deploy.
#ifndef FT_ENGINE_DEPLOYED_H
#define FT_ENGINE_DEPLOYED_H

#include "engine/engine.h"

// Writes a file with the model of the client that has this number or name or, for NULL, with each
// test row's outputs.
ft_status ft_write_deployed(ft_arena *arena, const ft_request *request, const char *wanted,
                            const char *path, ft_error *error);

#endif
