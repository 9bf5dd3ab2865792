#include "privacy/terms.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define PRIVACY(...) FT_OPTION(ft_privacy_options, __VA_ARGS__)

static const ft_option option_table[] = {
    PRIVACY(
        budget, FT_REAL, "none", "[1e-12, 1e12]",
        "the clients' mean budget for one step, (sensitivity / noise)^2; by default the game's"),
    PRIVACY(epsilon, FT_REAL, "none", "[1e-6, 1e9]",
            "in place of a budget: the most that any client may spend in the whole run"),
    PRIVACY(
        observer, FT_WORD, "server", "server|models|final",
        "whom that epsilon is against: who sees every message, every global model, or the last"),
    PRIVACY(delta, FT_REAL, "1e-5", "[1e-100, 1)", "the delta of every epsilon"),
    PRIVACY(noise, FT_WORD, "gradient", "gradient|input",
            "on each step's gradient, or once on each record's features"),
    PRIVACY(clip, FT_REAL, "none", "[1e-12, 1e12]",
            "the largest norm of a record's gradient, or of a protected client's message; by "
            "default the loss's own bound, or else 1"),
    PRIVACY(radius, FT_REAL, "none", "[1e-12, 1e12]",
            "a record whose features have a larger norm is scaled down to it"),
    PRIVACY(retire_after, FT_INTEGER, "0", "[0, 999999]",
            "the last round in which retiring clients use their records; 0 for never"),
    PRIVACY(retire, FT_INTEGERS, "", "[0, inf)", "the clients who retire; by default all"),
    PRIVACY(same_epsilon, FT_FLAG, "false", NULL,
            "each client's noise is set so that it spends all of epsilon, in place of the game's "
            "budgets"),
    PRIVACY(protect, FT_WORD, "none", "none|records|clients",
            "makes the method private, for each record or for each whole client"),
    {0}};

const ft_kind ft_privacy_kind = {.name = "privacy",
                                 .summary =
                                     "differential privacy, for any method if `protect` is set, "
                                     "and else for dp-sgd, mapg-dp, mfep and mfpg",
                                 .common = option_table,
                                 .common_size = sizeof(ft_privacy_options)};

const ft_choice *ft_private_choice(const ft_recipe *recipe) {
    return ft_recipe_privacy(recipe)->protect ? ft_recipe_section(recipe, "privacy")
                                              : &recipe->sections[FT_METHOD];
}

double ft_sampling_rate(const ft_terms *terms, int64_t rows) {
    const ft_train_options *train = ft_recipe_train(terms->setup.recipe);
    const bool of_clients = terms->mechanism == FT_NOISY_SUMS;
    const int64_t all = of_clients ? terms->population.clients : rows;
    return (double)ft_amount_of(of_clients ? train->cohort : train->batch, all) / (double)all;
}

double ft_charged_rate(const ft_terms *terms, const ft_client_group *group) {
    return fmax(ft_sampling_rate(terms, group->rows),
                group->rows_left ? ft_sampling_rate(terms, group->rows_left) : 0);
}

static int64_t batches_of(const ft_terms *terms, int64_t rows) {
    const ft_recipe *recipe = terms->setup.recipe;
    const int64_t batch = ft_amount_of(ft_recipe_train(recipe)->batch, rows);
    return terms->gradients.passes * ft_recipe_steps(recipe, rows) +
           terms->gradients.epochs * ((rows + batch - 1) / batch);
}

int64_t ft_charged_steps(const ft_terms *terms, const ft_client_group *group) {
    if (terms->mechanism == FT_NOISY_SUMS)
        return terms->gradients.passes;
    return FT_MAX(batches_of(terms, group->rows),
                  group->rows_left ? batches_of(terms, group->rows_left) : 0);
}

// Replacing a vector can move a sum twice as far as adding one.
double ft_noise_multiplier(const ft_terms *terms, double budget) {
    return (ft_samples_steps(terms) ? 1 : 2) / sqrt(budget);
}

typedef struct {
    int64_t key[5];
    int32_t client;
} entry;

enum { PREFERENCE, ROWS, LAST_ROUND, ROWS_LEFT, SPLIT };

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
    // Under `protect`, equal budgets make all clients one type.
    const bool has_types = terms->source != FT_EQUAL_BUDGETS || !terms->options->protect;
    for (int32_t client = 0; client < partition->clients; client++)
        entries[client] =
            (entry){{[PREFERENCE] = has_types * turns[client] % terms->population.count,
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
        key[ROWS] = FT_MAX(key[ROWS], 1);      // with none it never trains, whatever this says
        if (terms->mechanism == FT_NOISY_SUMS) // which charges all sizes alike
            key[ROWS] = key[ROWS_LEFT] = 1;
    }
}

void ft_split_groups(ft_arena *arena, ft_terms *terms, const int64_t *numbers) {
    const int64_t clients = terms->population.clients;
    FT_SCOPED ft_arena *scratch = ft_arena_create();
    entry *entries = FT_NEW(scratch, entry, clients);
    list_clients(scratch, terms, entries);
    for (int64_t client = 0; numbers && client < clients; client++)
        entries[client].key[SPLIT] = numbers[client];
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

static bool sends_anything(const ft_setup *setup) {
    for (int i = 0; ft_model_tensor(setup->model, i); i++)
        if (ft_recipe_sends(setup->recipe, setup->model, i))
            return true;
    return false;
}

static void choose_mechanism(ft_terms *terms) {
    const ft_recipe *recipe = terms->setup.recipe;
    const ft_method *method = ft_recipe_method(recipe);
    const ft_amount batch = ft_recipe_train(recipe)->batch;
    terms->mechanism = terms->options->protect == FT_PROTECT_CLIENTS ? FT_NOISY_SUMS
                       : terms->options->noise == FT_INPUT_NOISE     ? FT_NOISY_RECORDS
                       : batch.count == 0 && batch.percent == 100    ? FT_FULL_BATCHES
                                                                     : FT_SAMPLED_BATCHES;
    terms->gradients = (ft_gradients){.passes = 1, .per_batch = 1};
    if (terms->mechanism == FT_NOISY_SUMS)
        terms->gradients.passes = sends_anything(&terms->setup);
    else if (method->gradients)
        method->gradients(recipe->sections[FT_METHOD].options, &terms->gradients);
}

ft_status ft_terms_init(const ft_declaration *declaration, ft_terms *terms, ft_error *error) {
    const ft_recipe *recipe = declaration->setup.recipe;
    const ft_method *method = ft_recipe_method(recipe);
    const ft_choice *game = ft_recipe_section(recipe, "game");
    const unsigned facts = ft_declared_facts(declaration->round);
    const bool is_altered =
        facts & (FT_ALTERS_MESSAGES | FT_ALTERS_MEAN | FT_PICKS_COHORT | FT_LOSES_MESSAGES);
    *terms = (ft_terms){
        .setup = declaration->setup,
        .options = ft_recipe_privacy(recipe),
        .source = method->budgets              ? method->budgets
                  : ft_choice_is_default(game) ? FT_EQUAL_BUDGETS
                                               : FT_NASH_BUDGETS,
        .lambda =
            method->entropic_pull ? method->entropic_pull(recipe->sections[FT_METHOD].options) : 0,
        .holdings = recipe->inserted_rounds ? &declaration->setup.partition->splits[FT_TRAIN]
                                            : declaration->training,
        .training = declaration->training,
        .is_fedavg = !is_altered && !recipe->inserted_rounds && method->uniform && !method->train &&
                     !method->stage};
    choose_mechanism(terms);
    const ft_gradients taken = terms->gradients;
    if (taken.passes < 0 || taken.epochs < 0 || taken.per_batch < 1)
        return FT_REFUSE_AT(error, &recipe->sections[FT_METHOD].node,
                            "its `gradients` need passes and epochs from 0, and per_batch from 1");
    terms->charges_every_round = terms->mechanism == FT_NOISY_SUMS || facts & FT_PICKS_COHORT;
    ft_arena *arena = declaration->arena;
    FT_TRY(ft_blame(make_population(arena, terms, error), game, error));
    terms->budgets = FT_NEW(arena, double, terms->population.count);
    ft_split_groups(arena, terms, NULL);
    ft_choose_clipping(arena, terms);
    // A client's epsilon depends on its own budget alone, unless the others' noise counts for it.
    const ft_privacy_options *options = terms->options;
    terms->equalises =
        options->same_epsilon || (options->protect == FT_PROTECT_RECORDS &&
                                  !isnan(options->epsilon) && terms->source == FT_EQUAL_BUDGETS &&
                                  (options->observer == FT_SEES_MESSAGES || terms->no_pooling));
    terms->weighs_by_budget =
        method->budgets || (terms->source != FT_EQUAL_BUDGETS && !terms->equalises);
    return FT_OK;
}

void ft_terms_add_departure(ft_arena *arena, ft_terms *terms) {
    terms->departs = terms->setup.recipe->inserted_rounds > 0;
    if (terms->departs)
        ft_split_groups(arena, terms, NULL);
}
