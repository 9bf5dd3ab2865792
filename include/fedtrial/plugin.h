// A plug-in is a shared object that `--plugin FILE` loads. It includes this header alone, and has
// one entry point, which names its components:
//
//     FT_PLUGIN(plugin) {
//         ft_plugin_add_method(plugin, &mine);
//     }
//
// Source that fills its structs by field name keeps compiling with every later release.
#ifndef FEDTRIAL_PLUGIN_H
#define FEDTRIAL_PLUGIN_H

#include "fedtrial/aggregation.h"
#include "fedtrial/elementary.h"
#include "fedtrial/method.h"
#include "fedtrial/random.h"
#include "fedtrial/unlearning.h"

typedef struct ft_plugin ft_plugin;

// Each copies the struct, but not what it points to. The program reports any fault in it.
FT_API void ft_plugin_add_method(ft_plugin *plugin, const ft_method *method);
FT_API void ft_plugin_add_unlearning(ft_plugin *plugin, const ft_unlearning *method);
FT_API void ft_plugin_add_aggregation(ft_plugin *plugin, const ft_aggregation *rule);

// A built plug-in loads into this and every later release. For that, a struct here grows only at
// its end, and the plug-in says how large it knew the components' structs to be. Those that are
// passed by value or lie in arrays cannot grow at all, which the sum of their sizes checks.
#define FT_ABI_VERSION 2
#define FT_ABI_SIZES                                                                               \
    (sizeof(ft_option) + sizeof(ft_component) + sizeof(ft_stream) + sizeof(ft_step) +              \
     sizeof(ft_work) + sizeof(ft_matrix) + sizeof(ft_loss_term))

typedef struct {
    uint32_t version, sizes;
    void (*add_components)(ft_plugin *plugin);
    size_t method_size, unlearning_size, aggregation_size;
} ft_plugin_entry;

#define FT_PLUGIN(plugin)                                                                          \
    static void ft_add_components(ft_plugin *);                                                    \
    FT_API const ft_plugin_entry ft_entry = {FT_ABI_VERSION,        FT_ABI_SIZES,                  \
                                             ft_add_components,     sizeof(ft_method),             \
                                             sizeof(ft_unlearning), sizeof(ft_aggregation)};       \
    static void ft_add_components(ft_plugin *(plugin))

#endif
