#include "study/named_clients.h"

#include <string.h>

#include "base/text.h"
#include "base/yaml.h"
#include "study/keys.h"

// What reads as a number, or as one of the option's own words, keeps that meaning.
static bool is_name(ft_arena *arena, const ft_option *option, const ft_node *value) {
    ft_integers clients;
    ft_error unused;
    double number = 0;
    return value->type == FT_SCALAR && !ft_parse_real(value->text, &number) &&
           ft_option_read(arena, option, value, &clients, &unused) != FT_OK;
}

static ft_status read_names(ft_arena *arena, ft_name_cache *cache, const ft_choice *data,
                            ft_error *error) {
    const ft_node node = ft_choice_node(arena, data);
    const char *key = ft_yaml_text(arena, &node);
    if (cache->data && strcmp(cache->data, key) == 0)
        return FT_OK;
    cache->data = key;
    return ft_read_client_names(arena, data, &cache->names, error);
}

ft_status ft_number_clients(ft_arena *arena, ft_name_cache *cache, const ft_recipe *recipe,
                            const ft_kind *kind, ft_node *map, ft_error *error) {
    for (ft_node *entry = map->items; entry && entry < map->items + map->count; entry++) {
        const ft_option *option =
            ft_is_client_option(entry->key) ? ft_choice_option(kind, map, entry->key) : NULL;
        if (!option || option->type != FT_INTEGERS)
            continue;
        *entry = ft_node_copy(arena, entry); // other recipes share its items
        const bool is_list = entry->type == FT_LIST;
        for (int i = 0; i < (is_list ? entry->count : 1); i++) {
            ft_node *value = is_list ? &entry->items[i] : entry;
            if (!is_name(arena, option, value))
                continue;
            FT_TRY(read_names(arena, cache, &recipe->sections[FT_DATA], error));
            if (cache->names.count == 0)
                return FT_OK; // reading the option says what it takes
            int64_t number = 0;
            FT_TRY(ft_number_of_client(arena, &cache->names, &recipe->sections[FT_PARTITION], value,
                                       &number, error));
            value->text = ft_real_text(arena, (double)number);
        }
    }
    return FT_OK;
}
