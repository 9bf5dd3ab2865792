// Clients' names in a study's options. They become numbers, so a name and its number give one run.
#ifndef FT_STUDY_NAMED_CLIENTS_H
#define FT_STUDY_NAMED_CLIENTS_H

#include "data/client_names.h"
#include "engine/recipe.h"

// The names in the file that was read last. Start it as zeros.
typedef struct {
    const char *data;
    ft_client_names names;
} ft_name_cache;

// Rewrites a section's map. The recipe must have its data and its partition.
ft_status ft_number_clients(ft_arena *arena, ft_name_cache *cache, const ft_recipe *recipe,
                            const ft_kind *kind, ft_node *map, ft_error *error);

#endif
