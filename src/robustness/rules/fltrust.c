#include <math.h>
#include <stdlib.h>

#include "fedtrial/vector.h"
#include "neighbours.h"

// The exact sums cannot measure the direction of a message that is shorter than this.
static const double SHORTEST = 1e-6;

typedef struct {
    int64_t rows;
} options;

static const ft_option option_table[] = {
    FT_OPTION(options, rows, FT_INTEGER, "100", "[1, inf)", "clean rows that the server holds"),
    {0}};

static void declare(void *context, ft_round *round) {
    (void)context;
    ft_declare_slot(round, FT_SLOT(.name = "trusted_update", .owner = FT_SCRATCH_SLOT,
                                   .tensors = "*", .count = 1));
    ft_declare_slot(round, FT_SLOT(.name = "message_scale", .owner = FT_MESSAGE_SLOT, .count = 1));
    ft_declare_facts(round, FT_READS_RECORDS | FT_TRAINS_SERVER);
    ft_forbid_facts(round, FT_SHARES_BUFFERS,
                    "rescaling could carry a running variance below 0; use GroupNorm instead");
}

// Some methods scale their messages, as FedNova does, and the server's must be in the same units.
static void train(void *context, ft_client *client) {
    (void)context;
    ft_next_train(client);
    ft_send_numbers(client, "message_scale", 0, 1, &client->scale);
}

// With the server's own update u, the trust in a message is t_i = max(0, cos(m_i, u)). The result
// is sum t_i (|u| / |m_i|) m_i / sum t_i, or 0 if no message is trusted.
static void aggregate(void *context, ft_round *round) {
    const double mean_scale = *ft_receive_numbers(round, "message_scale");
    const int64_t m = round->members;
    float *u = ft_slot_values(round, "trusted_update");
    if (m == 0 || !ft_train_on_server(round, ((const options *)context)->rows, u))
        return;
    const double length =
        sqrt(ft_vector_dot(u, u, round->size)) * (round->bypasses_method ? 1 : mean_scale);
    double *squares = ft_rule_memory(2 * m, sizeof *squares), *shares = squares + m, total = 0;
    ft_message_distances(round, NULL, 1, squares);
    ft_message_products(round, u, shares);
    for (int64_t i = 0; i < m; i++) {
        // |u| would divide every trust alike, so it is left out.
        const double norm = sqrt(squares[i]), trust = norm > SHORTEST ? shares[i] / norm : 0;
        shares[i] = trust > 0 ? trust * length / norm : 0;
        total += fmax(trust, 0);
    }
    for (int64_t i = 0; i < m && total > 0; i++)
        shares[i] /= total;
    ft_add_messages(round, NULL, shares, round->update);
    free(squares);
}

static void estimate(void *context, ft_workload *work) {
    (void)context;
    const double read = work->rounds * work->cohort * work->parameters;
    work->units[FT_TRAINED_ROWS] += work->rounds * work->pass_rows;
    work->units[FT_STREAMED_FLOATS] += 2 * read;
    work->units[FT_DOTTED_FLOATS] += 2 * read;
}

static const ft_stage stage =
    FT_STAGE(.declare = declare, .estimate = estimate, .train = train, .aggregate = aggregate);

const ft_aggregation ft_fltrust = {
    .component = {.name = "fltrust",
                  .summary = "trusts messages as far as they agree with the server's own training",
                  .paper = "Cao et al., NDSS 2021",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .stage = &stage};
