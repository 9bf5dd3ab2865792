#include "unlearning/audit.h"

#include <math.h>

#include "base/text.h"
#include "engine/cohort.h"
#include "engine/engine.h"
#include "robustness/backdoor.h"
#include "store/file.h"
#include "unlearning/gaps.h"
#include "unlearning/membership.h"
#include "unlearning/relatives.h"
#include "unlearning/side_effects.h"

enum { UNLEARNED = FT_FIRST_SHADOW, SUBJECTS };

// Every row is scored on the model that its client deploys.
typedef struct {
    ft_arena *arena;
    const ft_unlearner *self;
    const ft_recipe *recipe;
    const ft_results *results;
    ft_backdoor *backdoor; // or NULL
    ft_stayers stayers;
    ft_row_list test_rows, forgotten_rows;
    const float *models[SUBJECTS]; // global; NULL when it diverged, and then so is the rest
    const ft_prediction *test[SUBJECTS], *margins[SUBJECTS];
    double accuracy[SUBJECTS], forget_accuracy[SUBJECTS], lost_accuracy[SUBJECTS],
        backdoor_success[SUBJECTS];
} audit;

static void put(const audit *a, const char *name, const char *suffix, double value) {
    ft_table *summary = a->results->summary;
    *ft_table_add_reals(summary, ft_format(summary->arena, "%s%s", name, suffix)) = value;
}

static double retraining_noise(const double *values) {
    return fabs(values[FT_RETRAINED] - values[FT_RETRAINED_AGAIN]);
}

static void put_measure(const audit *a, const char *name, const double *values) {
    if (!ft_table_find(a->results->summary, name))
        put(a, name, "", values[UNLEARNED]);
    put(a, name, "_original", values[FT_ORIGINAL]);
    put(a, name, "_retrained", values[FT_RETRAINED]);
    put(a, name, "_noise", retraining_noise(values));
}

// 0 for the original model's value and 1 for the retrained one's. Undefined unless those two differ
// by more than two retrainings do.
static double forget_score(const double *values) {
    const double gap = values[FT_RETRAINED] - values[FT_ORIGINAL];
    return fabs(gap) > retraining_noise(values) ? (values[UNLEARNED] - values[FT_ORIGINAL]) / gap
                                                : NAN;
}

static double accuracy_of(const ft_prediction *predictions, ft_row_list rows) {
    int64_t hits = 0, targets = 0;
    for (int64_t i = 0; i < rows.count; i++)
        hits += predictions[i].hits, targets += predictions[i].targets;
    return targets ? (double)hits / (double)targets : NAN;
}

static void score_subject(audit *a, int i, ft_models models) {
    const ft_round *round = a->self->round;
    a->accuracy[i] = a->forget_accuracy[i] = a->lost_accuracy[i] = a->backdoor_success[i] = NAN;
    if (!models.global)
        return;
    float *copy = FT_NEW(a->arena, float, round->size);
    ft_vector_copy(copy, models.global, round->size);
    a->models[i] = copy;
    a->test[i] = ft_predict(a->arena, round, models, a->test_rows, FT_LOSSES);
    a->margins[i] = ft_predict(a->arena, round, models, a->self->split.candidates, FT_MARGINS);
    a->accuracy[i] = accuracy_of(a->test[i], a->test_rows);
    a->forget_accuracy[i] = accuracy_of(
        ft_predict(a->arena, round, models, a->forgotten_rows, FT_LOSSES), a->forgotten_rows);
    a->lost_accuracy[i] = ft_lost_class_accuracy(&a->stayers, a->test[i]);
    if (a->backdoor)
        a->backdoor_success[i] = ft_backdoor_success(a->backdoor, models);
}

// One at a time, since a reference brings all its clients' states with it.
static ft_status score_subjects(audit *a, ft_error *error) {
    const ft_round *round = a->self->round;
    score_subject(a, UNLEARNED, (ft_models){round, a->results->diverged ? NULL : round->global});
    for (int i = 0; i < UNLEARNED; i++) {
        ft_arena *scratch = ft_arena_create();
        ft_models models;
        const ft_status status =
            ft_load_models(scratch, round, &a->recipe->references[i], &models, error);
        if (status == FT_OK)
            score_subject(a, i, models);
        ft_arena_destroy(scratch);
        FT_TRY(status);
    }
    return FT_OK;
}

static void put_accuracies(const audit *a) {
    const double *test = a->accuracy;
    put(a, "forget_round", "", (double)ft_recipe_departure(a->recipe));
    put(a, "forget_rows", "", (double)a->forgotten_rows.count);
    put_measure(a, "accuracy", test);
    put(a, "normalised_accuracy", "",
        test[FT_RETRAINED] > 0 ? test[UNLEARNED] / test[FT_RETRAINED] : NAN);
    put_measure(a, "forget_accuracy", a->forget_accuracy);
    put(a, "forget_score", "", forget_score(a->forget_accuracy));
    put_measure(a, "lost_class_accuracy", a->lost_accuracy);
    if (a->backdoor)
        put_measure(a, FT_BACKDOOR_SUCCESS, a->backdoor_success);
}

static void put_stayers(const audit *a) {
    double pooled[SUBJECTS], mean[SUBJECTS], tail[SUBJECTS], worst[SUBJECTS];
    for (int i = 0; i < SUBJECTS; i++) {
        pooled[i] = mean[i] = tail[i] = worst[i] = NAN;
        if (!a->models[i])
            continue;
        const ft_spread spread = ft_stayers_accuracy(a->arena, &a->stayers, a->test[i], &pooled[i]);
        mean[i] = spread.mean, tail[i] = spread.tail, worst[i] = spread.worst;
    }
    put_measure(a, "retained_accuracy", pooled);
    put(a, "retained_client_mean", "", mean[UNLEARNED]);
    put(a, "retained_client_tail", "", tail[UNLEARNED]);
    put(a, "retained_client_worst", "", worst[UNLEARNED]);
}

static void put_attack_scores(const audit *a, const char *name, const ft_roc *rocs) {
    double auc[SUBJECTS], accuracy[SUBJECTS], tpr[SUBJECTS];
    for (int i = 0; i < SUBJECTS; i++)
        auc[i] = rocs[i].auc, accuracy[i] = rocs[i].accuracy, tpr[i] = rocs[i].tpr;
    put_measure(a, ft_format(a->arena, "%s_auc", name), auc);
    put_measure(a, ft_format(a->arena, "%s_accuracy", name), accuracy);
    put_measure(a, ft_format(a->arena, "%s_tpr", name), tpr);
    put(a, name, "_score", forget_score(auc));
}

static ft_status put_membership(const audit *a, ft_error *error) {
    const int64_t pairs = a->self->split.pairs;
    ft_roc rocs[SUBJECTS];
    for (int i = 0; i < SUBJECTS; i++)
        rocs[i] = ft_loss_attack(a->arena, a->margins[i], a->models[i] ? pairs : 0);
    put(a, "membership_pairs", "", (double)pairs);
    put_attack_scores(a, "membership", rocs);
    if (ft_recipe_shadows(a->recipe) == 0)
        return FT_OK;
    // The original model is attacked with shadows that were not unlearned, and all others with the
    // unlearned shadows.
    const ft_shadow_fit *fits[2];
    for (int unlearned = 0; unlearned < 2; unlearned++)
        FT_TRY(ft_fit_shadows(a->arena, a->self, unlearned, &fits[unlearned], error));
    for (int i = 0; i < SUBJECTS; i++)
        rocs[i] = ft_lira_attack(a->arena, a->margins[i], fits[i != FT_ORIGINAL],
                                 a->models[i] ? pairs : 0);
    put_attack_scores(a, "lira", rocs);
    return FT_OK;
}

static void put_comparison(const audit *a, int after, int before, const char *suffix) {
    const size_t size = a->self->round->size;
    ft_table *clients = a->results->clients;
    double effects[FT_SIDE_EFFECTS], distance = NAN;
    for (int i = 0; i < FT_SIDE_EFFECTS; i++)
        effects[i] = NAN;
    double *changes =
        ft_table_add_reals(clients, ft_format(clients->arena, "accuracy_change%s", suffix));
    if (a->models[after] && a->models[before]) {
        ft_side_effects(a->arena, &a->stayers, a->test[after], a->test[before], effects,
                        a->results->diverged ? NULL : changes);
        float *gap = FT_NEW(a->arena, float, size);
        ft_vector_combine(gap, 1, a->models[after], -1, a->models[before], size);
        distance = sqrt(ft_vector_dot(gap, gap, size));
    }
    for (int i = 0; i < FT_SIDE_EFFECTS; i++)
        put(a, ft_side_effect_names[i], suffix, effects[i]);
    put(a, "distance", suffix, distance);
}

static void put_side_effects(const audit *a) {
    ft_table *clients = a->results->clients;
    int64_t *forgotten = ft_table_add_integers(clients, "n_forgotten");
    for (int64_t client = 0; client < clients->rows; client++)
        forgotten[client] = ft_rows_held(&a->self->split.forgotten, client);
    put_comparison(a, UNLEARNED, FT_ORIGINAL, "_original");
    put_comparison(a, UNLEARNED, FT_RETRAINED, "_retrained");
    put_comparison(a, FT_RETRAINED_AGAIN, FT_RETRAINED, "_noise");
    const ft_dataset *dataset = a->self->setup->dataset;
    for (int g = 0; g < dataset->group_count; g++) {
        double parity[SUBJECTS], odds[SUBJECTS];
        for (int i = 0; i < SUBJECTS; i++) {
            const ft_gaps gaps =
                a->models[i] ? ft_group_gaps(dataset, &dataset->groups[g], a->test_rows, a->test[i])
                             : (ft_gaps){NAN, NAN};
            parity[i] = gaps.parity, odds[i] = gaps.odds;
        }
        put_measure(a, ft_format(a->arena, "%s.parity_gap", dataset->groups[g].name), parity);
        put_measure(a, ft_format(a->arena, "%s.odds_gap", dataset->groups[g].name), odds);
    }
}

// What retraining costs up to the departure. Its seconds are scaled from the whole run's.
typedef struct {
    double gradients, share, seconds;
} retraining_cost;

static ft_status read_retraining_cost(const audit *a, retraining_cost *retraining,
                                      ft_error *error) {
    const char *folder = a->recipe->references[FT_RETRAINED].folder;
    ft_file *file = ft_file_open(a->arena, ft_format(a->arena, "%s/" FT_RESULT_FILE, folder));
    double whole = 0;
    ft_get_rows(file, "rounds/train_samples", FT_FLOAT64, ft_recipe_departure(a->recipe) - 1, 1, 1,
                &retraining->gradients);
    ft_get_rows(file, "summary/train_samples", FT_FLOAT64, 0, 1, 1, &whole);
    ft_get_rows(file, "summary/unlearn_seconds", FT_FLOAT64, 0, 1, 1, &retraining->seconds);
    retraining->share = whole > 0 ? retraining->gradients / whole : 0;
    return ft_file_status(file, error);
}

// A model to each member of each cohort, and one back.
static double bytes_until(const audit *a, int64_t last) {
    const ft_round *round = a->self->round;
    ft_cohort *cohort =
        ft_cohort_create(a->arena, a->recipe, &a->self->split.retained, round->clients,
                         ft_amount_of(ft_recipe_train(a->recipe)->cohort, round->clients), 1);
    int64_t members = 0, count = 0;
    for (int64_t number = 1; number <= last; number++, members += count)
        ft_cohort_draw(cohort, round->seed, number, &count);
    return 2 * (double)members * (double)(round->parameters * sizeof(float));
}

static ft_status put_costs(const audit *a, ft_error *error) {
    const ft_comm *comm = ft_round_comm(a->self->round);
    const bool diverged = a->results->diverged;
    retraining_cost retraining = {NAN, NAN, NAN};
    const bool reads = ft_comm_rank(comm) == 0 && a->models[FT_RETRAINED];
    FT_TRY(ft_comm_agree(comm, reads ? read_retraining_cost(a, &retraining, error) : FT_OK, error));
    const int64_t round = ft_recipe_departure(a->recipe);
    double gradients = 0, costs[FT_COSTS] = {0};
    if (a->self->method->retrains) {
        gradients = retraining.gradients;
        costs[FT_CORE_SECONDS] = retraining.seconds * retraining.share;
        costs[FT_BYTES_SENT] = diverged ? NAN : bytes_until(a, round);
    } else if (a->self->method->rounds) {
        const int64_t *samples = ft_table_integers(a->results->rounds, "train_samples");
        gradients =
            diverged
                ? NAN
                : (double)(samples[round + a->recipe->inserted_rounds - 1] - samples[round - 1]);
        for (int i = 0; i < FT_COSTS; i++)
            costs[i] = diverged ? NAN : a->self->costs[i];
    }
    put(a, "cost", "", retraining.gradients > 0 ? gradients / retraining.gradients : NAN);
    put(a, "unlearn_gradients", "", gradients);
    put(a, "unlearn_seconds", "", costs[FT_CORE_SECONDS]);
    put(a, "retrain_seconds", "", retraining.seconds * retraining.share);
    put(a, "bytes_sent", "", costs[FT_BYTES_SENT]);
    put(a, "history_bytes", "", costs[FT_HISTORY_BYTES]);
    return FT_OK;
}

static ft_status put_all(audit *a, ft_error *error) {
    FT_TRY(score_subjects(a, error));
    put_accuracies(a);
    put_stayers(a);
    FT_TRY(put_membership(a, error));
    put_side_effects(a);
    return put_costs(a, error);
}

ft_status ft_audit(const ft_unlearner *self, const ft_results *results, ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const ft_partition *partition = self->setup->partition;
    audit a = {.arena = arena,
               .self = self,
               .recipe = self->setup->recipe,
               .results = results,
               .backdoor = ft_suite_context(self->round, "backdoor"),
               .stayers = ft_stayers_of(arena, self->setup, &self->split),
               .test_rows = ft_list_rows(arena, &partition->splits[FT_TEST], partition->clients),
               .forgotten_rows = ft_list_rows(arena, &self->split.forgotten, partition->clients)};
    const ft_status status = put_all(&a, error);
    ft_arena_destroy(a.arena);
    return status;
}
