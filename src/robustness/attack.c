// The key `attack`: who attacks, and what they add to their messages.
#include "robustness/attack.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "engine/clients.h"
#include "robustness/robustness.h"

typedef struct {
    ft_attackers attackers; // first, since it is what other suites see
    const struct attack *attack;
    const char *group; // the tensors that messages carry
    float *vector, *direction;
} attack_state;

typedef struct attack {
    ft_component component;
    void (*prepare)(attack_state *self, const ft_round *round);              // may be NULL
    void (*forge)(attack_state *self, const ft_client *client, double norm); // fills `vector`
} attack;

void ft_draw_noise(const ft_round *round, const char *group, double norm, ft_stream stream,
                   float *vector) {
    const double parameters = (double)ft_group_parameters(round->model, group);
    memset(vector, 0, round->size * sizeof *vector);
    ft_add_noise(round, vector, (float)(norm / sqrt(parameters)), &stream);
    const ft_tensor *tensor = NULL;
    for (int i = 0; (tensor = ft_model_tensor(round->model, i)); i++)
        if (!ft_group_has(group, tensor))
            memset(vector + tensor->offset, 0, tensor->size * sizeof *vector);
}

static void forge_noise(attack_state *self, const ft_client *client, double norm) {
    ft_draw_noise(client->this_round, self->group, norm,
                  ft_stream_at(client->seed, "attack noise", client->round, client->id),
                  self->vector);
}

static void draw_direction(attack_state *self, const ft_round *round) {
    float *draw = self->direction;
    ft_draw_noise(round, self->group, 1, ft_stream_at(round->seed, "attack bias", 0, 0), draw);
    ft_vector_combine(draw, (float)(1 / sqrt(ft_vector_dot(draw, draw, round->size))), draw, 0,
                      draw, round->size);
}

static void forge_bias(attack_state *self, const ft_client *client, double norm) {
    ft_vector_combine(self->vector, (float)norm, self->direction, 0, self->direction, client->size);
}

#define ATTACK(...) FT_OPTION(ft_attack_options, __VA_ARGS__)

static const ft_option attack_table[] = {
    ATTACK(strength, FT_REAL, NULL, "[0, 1e30]",
           "the norm of what is added to a gradient; an update gets the rate times that"),
    ATTACK(attackers, FT_AMOUNT, "1", "[1, inf)", "how many clients attack, drawn by the seed"),
    ATTACK(client, FT_INTEGERS, "", "[0, inf)", "the attackers by number, in place of a draw"),
    ATTACK(lambda, FT_REAL, "0", "[0, 1e12]",
           "how much a player minds its own loss, against 1 for its rivals'"),
    ATTACK(private_copy, FT_FLAG, "false", NULL,
           "each attacker deploys a copy from which it strips its own attack"),
    ATTACK(ignore_reply, FT_FLAG, "false", NULL,
           "under noisy-reply, attackers learn alone; at strength 0 they are honest, and listen"),
    {0}};

static const attack no_attack = {.component = {.name = "none", .summary = "everyone is honest"}};

static const attack noise = {
    .component = {.name = "noise",
                  .summary = "fresh isotropic Gaussian noise in every message",
                  .paper = FT_HONESTY_PAPER,
                  .options = attack_table,
                  .options_size = sizeof(ft_attack_options)},
    .forge = forge_noise};

static const attack bias = {
    .component = {.name = "bias",
                  .summary = "one random direction, for all attackers and rounds",
                  .paper = FT_HONESTY_PAPER,
                  .options = attack_table,
                  .options_size = sizeof(ft_attack_options)},
    .prepare = draw_direction,
    .forge = forge_bias};

static const ft_component *const attacks[] = {&no_attack.component, &noise.component,
                                              &bias.component, NULL};

const ft_kind ft_attack_kind = {.name = "attack",
                                .summary = "who corrupts its messages, and how",
                                .components = attacks,
                                .fallback = "none"};

static ft_status check_attackers(ft_arena *scratch, const ft_setup *setup,
                                 const ft_attack_options *chosen, ft_error *error) {
    const ft_integers exclude = ft_recipe_train(setup->recipe)->exclude;
    const int64_t clients = setup->partition->clients, players = clients - exclude.count;
    if (players < 2)
        return FT_REFUSE(error, "", "an attacker needs a rival, but only one client trains");
    if (chosen->attackers.count > players)
        return FT_REFUSE(error, "attackers",
                         "%" PRId64 " attackers are more than the %" PRId64
                         " clients that train; write a share with a percent sign",
                         chosen->attackers.count, players);
    if (chosen->client.count > 0 && chosen->attackers.count != 1)
        return FT_REFUSE(error, "client", "give attackers or client, not both");
    const char **faults = FT_NEW(scratch, const char *, clients);
    for (int64_t i = 0; i < exclude.count; i++)
        faults[exclude.values[i]] = "is excluded from training, so it cannot attack";
    for (int64_t i = 0; i < chosen->client.count; i++) {
        const int64_t client = chosen->client.values[i];
        FT_TRY(ft_check_client("client", client, clients, error));
        if (faults[client])
            return FT_REFUSE(error, "client", "client %" PRId64 " %s", client, faults[client]);
        faults[client] = "is listed twice";
    }
    return FT_OK;
}

// Random attackers are the first clients of one shuffle, so a larger coalition contains the
// smaller.
static ft_attackers choose_attackers(ft_arena *arena, const ft_setup *setup,
                                     const ft_attack_options *chosen) {
    const ft_integers exclude = ft_recipe_train(setup->recipe)->exclude;
    const int64_t clients = setup->partition->clients;
    bool *flags = FT_NEW(arena, bool, clients), *excluded = FT_NEW(arena, bool, clients);
    for (int64_t i = 0; i < chosen->client.count; i++)
        flags[chosen->client.values[i]] = true;
    if (chosen->client.count > 0)
        return (ft_attackers){chosen, flags, .count = chosen->client.count};
    for (int64_t i = 0; i < exclude.count; i++)
        excluded[exclude.values[i]] = true;
    int32_t *order = FT_NEW(arena, int32_t, clients);
    for (int32_t client = 0; client < clients; client++)
        order[client] = client;
    ft_stream stream = ft_stream_at(setup->seed, "attackers", 0, 0);
    ft_shuffle(&stream, order, clients);
    const int64_t count = ft_amount_of(chosen->attackers, clients - exclude.count);
    for (int64_t left = count; left > 0; order++) {
        flags[*order] = !excluded[*order];
        left -= flags[*order];
    }
    return (ft_attackers){chosen, flags, .count = count};
}

static void estimate(void *context, ft_workload *work) {
    const ft_attackers *attackers = context;
    if (attackers->options->strength > 0)
        work->units[FT_NOISED_FLOATS] += work->rounds * work->cohort * work->parameters *
                                         (double)attackers->count / work->clients;
}

static void corrupt(void *context, ft_client *client) {
    attack_state *self = context;
    const double strength = self->attackers.options->strength;
    self->attackers.added = NULL;
    if (!self->attackers.attacks[client->id] || strength == 0 || client->this_round->length == 0)
        return;
    self->attack->forge(self, client, strength * client->step.lr);
    float *y = client->model;
    // The attack is added to the message, so the method's scale must not apply to it.
    if (client->scale != 1) {
        ft_vector_combine(y, 1, y, -1, client->global, client->size);
        ft_vector_combine(y, (float)client->scale, y, 1, client->global, client->size);
        client->scale = 1;
    }
    ft_vector_combine(y, 1, y, 1, self->vector, client->size);
    self->attackers.added = self->vector;
}

static bool applies(const ft_recipe *recipe) {
    return !ft_choice_is_default(ft_recipe_section(recipe, "attack"));
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    static const ft_stage stage = FT_STAGE(.estimate = estimate, .message = corrupt);
    const ft_setup *setup = &declaration->setup;
    const ft_choice *choice = ft_recipe_section(setup->recipe, "attack");
    const char *sent = ft_recipe_method(setup->recipe)->sends;
    ft_round *round = declaration->round;
    ft_arena *arena = declaration->arena;
    FT_TRY(ft_blame(check_attackers(arena, setup, choice->options, error), choice, error));
    attack_state *self = *context = FT_NEW(arena, attack_state, 1);
    *self = (attack_state){choose_attackers(arena, setup, choice->options),
                           (const attack *)choice->component, sent ? sent : "*",
                           FT_NEW(arena, float, round->size), FT_NEW(arena, float, round->size)};
    // A method without messages is the baseline that no attack reaches.
    if (ft_declared_facts(round) & FT_SENDS_NOTHING)
        return FT_OK;
    if (self->attack->prepare && !declaration->is_plan)
        self->attack->prepare(self, round);
    ft_add_stage(round, choice, &stage, self);
    ft_declare_facts(round, FT_ALTERS_MESSAGES);
    return FT_OK;
}

static void design(void *context, const ft_setup *setup, ft_table *table) {
    const ft_attackers *attackers = context;
    if (attackers->options->strength > 0 &&
        !ft_any_is_drawn(setup, attackers->attacks, ft_recipe_train(setup->recipe)->rounds))
        ft_add_caution(table, FT_QUALIFIES, "attackers",
                       "No attacker is ever drawn into a cohort, so no attack happens.");
}

const ft_suite ft_attack_suite = {
    .name = "attack", .applies = applies, .declare = declare, .design = design};
