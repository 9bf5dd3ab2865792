// Two methods that add a quantity of single rows to the model, where a test can read it.
#include <fedtrial/plugin.h>

static void clip(void *options, ft_client *client, ft_gradient_request *request) {
    (void)options;
    request->clip = 0.5F;
    ft_next_gradient(client, request);
}

static void add_clipped_gradient(ft_client *client) {
    ft_pass *pass = ft_pass_open(client, 0, 1);
    ft_pass_next(pass);
    ft_pass_gradient(pass, client->global, client->scratch[0]);
    ft_vector_combine(client->model, 1, client->model, 1, client->scratch[0], client->size);
}

static void add_curvature(ft_client *client) {
    ft_curvature(client, client->global, 0, ft_stream_at(0, "", 0, 0), client->scratch[0]);
    ft_vector_combine(client->model, 1, client->model, 1, client->scratch[0], client->size);
}

FT_PLUGIN(plugin) {
    static const ft_stage stage = FT_STAGE(.gradient = clip);
    ft_plugin_add_method(plugin, &(ft_method){.component = {.name = "clipped", .summary = ""},
                                              .train = add_clipped_gradient,
                                              .stage = &stage});
    ft_plugin_add_method(plugin, &(ft_method){.component = {.name = "curvature", .summary = ""},
                                              .train = add_curvature});
}
