#include "privacy/terms.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "privacy/game.h"

#define PRIVACY(...) FT_OPTION(ft_privacy_options, __VA_ARGS__)

static const ft_option option_table[] = {
    PRIVACY(
        budget, FT_REAL, "none", "[1e-12, 1e12]",
        "the clients' mean budget for one step, (sensitivity / noise)^2; by default the game's"),
    PRIVACY(epsilon, FT_REAL, "none", "[1e-6, 1e9]",
            "in place of a budget: what the least private client may spend in the whole run"),
    PRIVACY(
        observer, FT_WORD, "server", "server|models|final",
        "whom that epsilon is against: who sees every message, every global model, or the last"),
    PRIVACY(delta, FT_REAL, "1e-5", "[1e-100, 1)", "the delta of every epsilon"),
    PRIVACY(noise, FT_WORD, "gradient", "gradient|input",
            "on each step's gradient, or once on each record's features"),
    PRIVACY(clip, FT_REAL, "none", "[1e-12, 1e12]",
            "the largest norm of a record's gradient; by default the loss's own bound, or else 1"),
    PRIVACY(radius, FT_REAL, "none", "[1e-12, 1e12]",
            "a record whose features have a larger norm is scaled down to it"),
    PRIVACY(retire_after, FT_INTEGER, "0", "[0, 999999]",
            "the last round in which retiring clients use their records; 0 for never"),
    PRIVACY(retire, FT_INTEGERS, "", "[0, inf)", "the clients who retire; by default all"),
    PRIVACY(same_epsilon, FT_FLAG, "false", NULL,
            "each client's noise is set so that it spends all of epsilon, in place of the game's "
            "budgets"),
    {0}};

const ft_kind ft_privacy_kind = {.name = "privacy",
                                 .summary = "the noise and the accounts of dp-sgd, mapg-dp, mfep "
                                            "and mfpg; other methods ignore it",
                                 .common = option_table,
                                 .common_size = sizeof(ft_privacy_options)};

double ft_sampling_rate(const ft_terms *terms, int64_t rows) {
    return (double)ft_amount_of(ft_recipe_train(terms->setup.recipe)->batch, rows) / (double)rows;
}

double ft_charged_rate(const ft_terms *terms, const ft_client_group *group) {
    return fmax(ft_sampling_rate(terms, group->rows),
                group->rows_left ? ft_sampling_rate(terms, group->rows_left) : 0);
}

int64_t ft_charged_steps(const ft_terms *terms, const ft_client_group *group) {
    const ft_recipe *recipe = terms->setup.recipe;
    return FT_MAX(ft_recipe_steps(recipe, group->rows),
                  group->rows_left ? ft_recipe_steps(recipe, group->rows_left) : 0);
}

// Replacing a vector can move a sum twice as far as adding one.
double ft_noise_multiplier(const ft_terms *terms, double budget) {
    return (terms->mechanism == FT_SAMPLED_BATCHES ? 1 : 2) / sqrt(budget);
}

typedef struct {
    int64_t key[4];
    int32_t client;
} entry;

enum { PREFERENCE, ROWS, LAST_ROUND, ROWS_LEFT };

static int by_key(const void *first, const void *second) {
    const entry *a = first, *b = second;
    for (int i = 0; i < FT_COUNT(a->key); i++)
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    return 0;
}

static void list_clients(ft_arena *scratch, const ft_terms *terms, entry *entries) {
    const ft_train_options *train = ft_recipe_train(terms->setup.recipe);
    const ft_partition *partition = terms->setup.partition;
    const ft_integers retire = terms->options->retire;
    const int64_t after = terms->options->retire_after;
    const int64_t last = after ? FT_MIN(after, train->rounds) : train->rounds;
    int32_t *turns = FT_NEW(scratch, int32_t, partition->clients);
    for (int32_t client = 0; client < partition->clients; client++)
        turns[client] = client;
    ft_stream stream = ft_stream_at(terms->setup.seed, "preferences", 0, 0);
    if (terms->population.rules->deal == FT_DEAL_BY_SEED)
        ft_shuffle(&stream, turns, partition->clients);
    for (int32_t client = 0; client < partition->clients; client++)
        entries[client] = (entry){{[PREFERENCE] = turns[client] % terms->population.count,
                                   [ROWS] = ft_rows_held(terms->holdings, client),
                                   [LAST_ROUND] = retire.count ? train->rounds : last},
                                  client};
    for (int64_t i = 0; i < retire.count; i++)
        entries[retire.values[i]].key[LAST_ROUND] = last;
    for (int64_t i = 0; i < train->exclude.count; i++)
        entries[train->exclude.values[i]].key[LAST_ROUND] = 0;
    for (int32_t client = 0; client < partition->clients; client++) {
        int64_t *key = entries[client].key;
        key[ROWS_LEFT] = terms->departs ? ft_rows_held(terms->training, client) : key[ROWS];
        if (key[ROWS_LEFT] == 0)
            key[LAST_ROUND] = FT_MIN(key[LAST_ROUND], terms->setup.recipe->inserted_after);
        key[ROWS] = FT_MAX(key[ROWS], 1); // with none it never trains, whatever this says
    }
}

static void form_groups(ft_arena *arena, ft_terms *terms) {
    const int64_t clients = terms->population.clients;
    ft_arena *scratch = ft_arena_create();
    entry *entries = FT_NEW(scratch, entry, clients);
    list_clients(scratch, terms, entries);
    qsort(entries, (size_t)clients, sizeof *entries, by_key);
    terms->group_count = 0;
    terms->groups = FT_NEW(arena, ft_client_group, clients);
    terms->group_of = FT_NEW(arena, int32_t, clients);
    terms->by_group = FT_NEW(arena, int32_t, clients);
    for (int64_t i = 0; i < clients; i++) {
        const int64_t *key = entries[i].key;
        if (i == 0 || by_key(&entries[i - 1], &entries[i]) != 0)
            terms->groups[terms->group_count++] = (ft_client_group){
                key[PREFERENCE], key[ROWS], key[LAST_ROUND], key[ROWS_LEFT], .clients = 0};
        terms->groups[terms->group_count - 1].clients++;
        terms->group_of[entries[i].client] = (int32_t)(terms->group_count - 1);
        terms->by_group[i] = entries[i].client;
    }
    ft_arena_destroy(scratch);
}

// A study that names no game has the default one.
static ft_status make_population(ft_arena *arena, ft_terms *terms, ft_error *error) {
    const ft_choice *named = ft_recipe_section(terms->setup.recipe, "game");
    const int64_t clients = terms->setup.partition->clients;
    ft_choice game = *named;
    const ft_node name = ft_node_text(ft_privacy_game.component.name);
    if (ft_choice_is_default(named))
        FT_TRY(ft_choice_read(arena, named->kind, &name, &game, error));
    const ft_privacy_rules *rules = game.options;
    if (rules->clients && rules->clients != clients)
        return FT_REFUSE(error, "clients",
                         "the game has %" PRId64 " clients and the partition %" PRId64
                         "; leave out the game's",
                         rules->clients, clients);
    return ft_population_create(arena, rules, clients, &terms->population, error);
}

ft_status ft_terms_init(const ft_declaration *declaration, ft_terms *terms, ft_error *error) {
    const ft_recipe *recipe = declaration->setup.recipe;
    const ft_method *method = ft_recipe_method(recipe);
    const ft_privacy_options *options = ft_recipe_section(recipe, "privacy")->common;
    const ft_amount batch = ft_recipe_train(recipe)->batch;
    const bool whole = batch.count == 0 && batch.percent == 100;
    const bool is_altered =
        ft_declared_facts(declaration->round) & (FT_ALTERS_MESSAGES | FT_ALTERS_MEAN);
    *terms = (ft_terms){
        .setup = declaration->setup,
        .options = options,
        .mechanism = options->noise == FT_INPUT_NOISE ? FT_NOISY_RECORDS
                     : whole                          ? FT_FULL_BATCHES
                                                      : FT_SAMPLED_BATCHES,
        .source = method->budgets,
        .lambda =
            method->entropic_pull ? method->entropic_pull(recipe->sections[FT_METHOD].options) : 0,
        .holdings = recipe->inserted_rounds ? &declaration->setup.partition->splits[FT_TRAIN]
                                            : declaration->training,
        .training = declaration->training,
        .is_fedavg = !is_altered && !recipe->inserted_rounds && method->uniform && !method->train &&
                     !method->stage};
    ft_arena *arena = declaration->arena;
    FT_TRY(
        ft_blame(make_population(arena, terms, error), ft_recipe_section(recipe, "game"), error));
    terms->budgets = FT_NEW(arena, double, terms->population.count);
    form_groups(arena, terms);
    return FT_OK;
}

void ft_terms_add_departure(ft_arena *arena, ft_terms *terms) {
    terms->departs = terms->setup.recipe->inserted_rounds > 0;
    if (terms->departs)
        form_groups(arena, terms);
}
