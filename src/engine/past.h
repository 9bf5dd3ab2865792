// Earlier runs, opened again beside the one being played. No file is changed.
#ifndef FT_ENGINE_PAST_H
#define FT_ENGINE_PAST_H

#include "engine/recipe.h"

typedef struct ft_run ft_run;

// Collective. Gives `other` the state of a stored run, on the same clients as `round`'s, after its
// `round`. What the stored run did not keep is computed again.
ft_status ft_open_stored(ft_arena *arena, const ft_round *round, const ft_parent *stored,
                         ft_run **other, ft_error *error);

// The rounds of the run that this one's history begins with. A failure is one of `round`'s hooks.
typedef struct ft_past ft_past;
ft_past *ft_past_create(ft_round *round);

// Collective, in a `plan` hook: returns the model before one of those rounds. Then, in `weigh`,
// ft_past_gather brings each member's state of that time to the rank that has the member now.
const float *ft_past_visit(ft_past *past, int64_t round);
void ft_past_gather(ft_past *past);

// The y - w of a client in the round being visited, which is 0 if it did not train. With `sender`,
// that client also gets the scale and the numbers that were sent.
void ft_past_update(ft_past *past, int64_t client, float *update, ft_client *sender);

double ft_past_seconds(const ft_past *past); // that all this has taken on this rank

#endif
