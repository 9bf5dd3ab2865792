#include <math.h>

#include "prototypes.h"

typedef struct {
    double lambda, head_lr;
} options;

static const ft_option option_table[] = {
    FT_OPTION(options, lambda, FT_REAL, "1", "[0, 1e30]",
              "pull of a row's features towards its class's prototype"),
    FT_OPTION(options, head_lr, FT_REAL, "none", "[0, 1e30]",
              "rate of the epoch on the head; by default the study's"),
    {0}};

// Each member solves a problem in as many unknowns as there are members.
enum { LARGEST_COHORT = 500 };
static const double SMALLEST_WEIGHT = 0.001;

// A member's report holds its matrix H, its variance V and its head, at these places.
typedef struct {
    int64_t variance, head, size;
} layout;

static layout layout_of(const ft_round *round) {
    const int64_t variance = (int64_t)round->outputs * ft_feature_count(round->model);
    layout at = {variance, variance + 1, variance + 1};
    const ft_tensor *tensor = NULL;
    for (int i = 0; (tensor = ft_model_tensor(round->model, i)); i++)
        at.size += tensor->in_head ? (int64_t)tensor->size : 0;
    return at;
}

// Row c of H is class c's share of the rows times its mean z, and V = (mean |z|^2 - |H|^2) / n.
static void report_statistics(ft_client *client, layout at) {
    const ft_class_sums own = ft_sum_features(client, client->model);
    const double rows = (double)client->rows;
    double variance = own.squares / rows;
    for (int64_t k = 0; k < at.variance; k++) {
        own.sums[k] /= rows;
        variance -= own.sums[k] * own.sums[k];
    }
    ft_send_numbers(client, "report", 0, at.variance, own.sums);
    ft_send_numbers(client, "report", at.variance, 1, &(double){fmax(variance, 0) / rows});
}

static void report_head(ft_client *client, layout at) {
    double *head = ft_client_memory(client, (size_t)(at.size - at.head) * sizeof *head);
    for (int64_t k = 0; k < at.size - at.head; k++)
        head[k] = client->kept[0][k];
    ft_send_numbers(client, "report", at.head, at.size - at.head, head);
}

static void train(ft_client *client) {
    const options *chosen = client->options;
    const layout at = layout_of(client->this_round);
    ft_load_head(client);
    report_statistics(client, at);

    ft_step step = client->step;
    step.part = FT_HEAD;
    step.lr = isnan(chosen->head_lr) ? step.lr : (float)chosen->head_lr;
    ft_pass_descend(ft_pass_open(client, 1, 1), client->model, step);
    step = client->step;
    step.part = FT_BODY;
    ft_train_towards_prototypes(client, client->model, step, chosen->lambda);

    ft_send_prototypes(client, client->model, true);
    ft_store_head(client);
    report_head(client, at);
}

typedef struct {
    layout at;
    int64_t members;
    const double *reports;
    double *products; // of the members' matrices H
} cohort;

// An entry of member i's matrix Q = diag V + G, where G_jk = <H_i - H_j, H_i - H_k>.
static double entry(const cohort *all, int64_t i, int64_t j, int64_t k) {
    const double *own = all->products + i * all->members;
    return (own[i] - own[j]) - (own[k] - all->products[j * all->members + k]) +
           (j == k ? all->reports[j * all->at.size + all->at.variance] : 0);
}

// Minimises alpha' Q alpha on the simplex. Each step moves weight from the member whose derivative
// is the highest to the one whose derivative is the lowest, as far as the objective falls.
static void solve_weights(const cohort *all, int64_t i, double *alpha, double *derivatives) {
    const int64_t m = all->members;
    alpha[i] = 1;
    for (int64_t j = 0; j < m; j++)
        derivatives[j] = entry(all, i, i, j);
    for (int64_t step = 0; step < 1000 + 100 * m; step++) {
        int64_t from = -1, to = 0;
        for (int64_t j = 0; j < m; j++) {
            from = alpha[j] > 0 && (from < 0 || derivatives[j] > derivatives[from]) ? j : from;
            to = derivatives[j] < derivatives[to] ? j : to;
        }
        const double gain = derivatives[from] - derivatives[to];
        if (!(gain > 1e-8 * fabs(derivatives[from])))
            return;
        const double curvature =
            entry(all, i, from, from) - 2 * entry(all, i, from, to) + entry(all, i, to, to);
        const double moved = gain < curvature * alpha[from] ? gain / curvature : alpha[from];
        alpha[from] -= moved;
        alpha[to] += moved;
        for (int64_t j = 0; j < m; j++)
            derivatives[j] += moved * (entry(all, i, to, j) - entry(all, i, from, j));
    }
}

// head_i <- the sum of alpha_j head_j. A weight that is too small to count goes to head_i.
static void mix_heads(void *context, ft_client *client) {
    const cohort *all = context;
    const layout at = all->at;
    int64_t i = 0;
    while (ft_round_member(client->this_round, i)->client != client->id)
        i++;
    double *alpha = ft_client_memory(client, 2 * (size_t)all->members * sizeof *alpha);
    solve_weights(all, i, alpha, alpha + all->members);
    const double *own = all->reports + i * at.size + at.head;
    for (int64_t j = 0; j < all->members && !client->is_new; j++) {
        const double *other = all->reports + j * at.size + at.head;
        for (int64_t k = 0; k < at.size - at.head && alpha[j] >= SMALLEST_WEIGHT; k++)
            client->kept[0][k] += (float)(alpha[j] * (other[k] - own[k]));
    }
}

static void combine(ft_server *server) {
    ft_round *round = server->this_round;
    ft_vector_combine(server->global, 1, server->global, 1, server->update, server->size);
    ft_receive_prototypes(server);
    cohort all = {layout_of(round), round->members, ft_receive_numbers(round, "report"),
                  ft_slot_values(round, "report_products")};
    for (int64_t i = 0; i < all.members; i++)
        for (int64_t j = 0; j <= i; j++) {
            double product = 0;
            for (int64_t k = 0; k < all.at.variance; k++)
                product += all.reports[i * all.at.size + k] * all.reports[j * all.at.size + k];
            all.products[i * all.members + j] = all.products[j * all.members + i] = product;
        }
    ft_poll(round, NULL, mix_heads, &all);
}

// The head goes both ways, and its padding is not sent.
static void plan(void *chosen, ft_round *round) {
    const layout at = layout_of(round);
    const double head = (double)ft_group_parameters(round->model, "head");
    ft_plan_prototypes(chosen, round);
    round->bytes_up += (head - (double)(at.size - at.head)) * sizeof(float);
    round->bytes_down += head * sizeof(float);
}

static void declare(void *chosen, ft_round *round) {
    (void)chosen;
    const int64_t clients = round->clients, size = layout_of(round).size;
    ft_declare_prototypes(round, "fedpac");
    if (round->cohort_size > LARGEST_COHORT)
        ft_fail(round, "fedpac weighs every pair of members, so train.cohort may be at most %d",
                LARGEST_COHORT);
    if (!ft_fits_in_memory(round, "fedpac's room for every client's head and statistics",
                           (double)clients * (24 * (double)size + 8 * (double)clients)))
        return;
    ft_declare_slot(round, FT_SLOT(.name = "report", .owner = FT_MESSAGE_SLOT, .count = size,
                                   .reduce = FT_EACH));
    ft_declare_slot(round, FT_SLOT(.name = "report_products", .owner = FT_SCRATCH_SLOT,
                                   .count = clients * clients, .doubles = true));
    ft_forbid_facts(round, FT_ALTERS_MESSAGES | FT_ADDS_PRIVACY,
                    "that would reach the body alone, and not the heads and prototypes");
}

// The epoch on the head, and two forward passes.
static ft_work work(const void *chosen) {
    (void)chosen;
    return (ft_work){.passes = 1, .epochs = 0.5 + 2.0 / 3};
}

static void estimate(void *chosen, ft_workload *load) {
    (void)chosen;
    load->units[FT_SCALAR_CALLS] += 5 * load->rounds * load->cohort * load->cohort * load->cohort;
}

static const ft_stage stage = FT_STAGE(.declare = declare, .estimate = estimate, .plan = plan);

// A departure clears the prototypes, as it does any server state, and the next round sends new
// ones.
const ft_method ft_fedpac = {
    .component = {.name = "fedpac",
                  .summary = "aligns features with shared prototypes, and mixes similar heads",
                  .paper = "Xu et al., ICLR 2023",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .client_vectors = 1,
    .keeps_head = true,
    .needs_body = true,
    .personal_only = true,
    .sends = "body",
    .train = train,
    .combine = combine,
    .deploy = ft_load_head,
    .work = work,
    .stage = &stage,
};
