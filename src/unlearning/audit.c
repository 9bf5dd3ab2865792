#include "unlearning/audit.h"

#include <math.h>

#include "base/text.h"
#include "robustness/backdoor.h"
#include "unlearning/membership.h"
#include "unlearning/relatives.h"
#include "unlearning/side_effects.h"

enum { UNLEARNED = FT_FIRST_SHADOW, SUBJECTS };
enum { MEAN = FT_MOST_BACKDOORS, DEPLOYED };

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
    double accuracy[SUBJECTS], forget_accuracy[SUBJECTS], lost_accuracy[SUBJECTS];
    // Each backdoor's success, then their mean, and then that mean in the models that clients
    // deploy.
    double backdoors[FT_MOST_BACKDOORS + 2][SUBJECTS];
    double signs[SUBJECTS][FT_MOST_REQUESTS][FT_SIGNS]; // of a list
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

static void score_backdoors(audit *a, int subject, ft_models models) {
    const int count = a->backdoor ? ft_backdoor_count(a->backdoor) : 0;
    for (int i = 0; i < count; i++) {
        a->backdoors[i][subject] = ft_backdoor_success(a->backdoor, i, models, false);
        a->backdoors[MEAN][subject] += a->backdoors[i][subject] / count;
        if (ft_backdoor_misses_deployed(a->backdoor))
            a->backdoors[DEPLOYED][subject] +=
                ft_backdoor_success(a->backdoor, i, models, true) / count;
    }
}

static void score_subject(audit *a, int i, ft_models models) {
    const ft_round *round = a->self->round;
    a->accuracy[i] = a->forget_accuracy[i] = a->lost_accuracy[i] = NAN;
    score_backdoors(a, i, models);
    const int requests = ft_request_count(a->recipe);
    for (int k = 0; requests > 1 && k < requests; k++)
        ft_measure_signs(a->self, k, models, a->signs[i][k]);
    if (!models.global)
        return;
    a->models[i] = ft_duplicate(a->arena, models.global, round->size * sizeof(float));
    a->test[i] = ft_predict(a->arena, round, models, a->test_rows, FT_LOSSES);
    a->margins[i] = ft_predict(a->arena, round, models, a->self->split.candidates, FT_MARGINS);
    a->accuracy[i] = ft_accuracy_of(a->test[i], a->test_rows.count);
    a->forget_accuracy[i] = ft_accuracy_of(
        ft_predict(a->arena, round, models, a->forgotten_rows, FT_LOSSES), a->forgotten_rows.count);
    a->lost_accuracy[i] = ft_lost_class_accuracy(&a->stayers, a->test[i]);
}

// One at a time, since a reference brings all its clients' states with it.
static ft_status score_subjects(audit *a, ft_error *error) {
    const ft_round *round = a->self->round;
    score_subject(a, UNLEARNED,
                  (ft_models){round, a->results->diverged ? NULL : ft_scored_global(round)});
    for (int i = 0; i < UNLEARNED; i++) {
        FT_SCOPED ft_arena *scratch = ft_arena_create();
        ft_models models;
        FT_TRY(ft_load_models(scratch, round, &a->recipe->references[i], &models, error));
        score_subject(a, i, models);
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
}

static void put_backdoors(const audit *a) {
    if (!a->backdoor)
        return;
    put_measure(a, FT_BACKDOOR_SUCCESS, a->backdoors[MEAN]);
    if (ft_backdoor_misses_deployed(a->backdoor))
        put_measure(a, "deployed_" FT_BACKDOOR_SUCCESS, a->backdoors[DEPLOYED]);
    const int count = ft_backdoor_count(a->backdoor);
    for (int i = 0; count > 1 && i < count; i++)
        put_measure(a, ft_backdoor_column(a->arena, i), a->backdoors[i]);
}

static ft_status measure_reference(const audit *a, int reference, int request, double *signs,
                                   ft_error *error) {
    FT_SCOPED ft_arena *scratch = ft_arena_create();
    ft_models models;
    FT_TRY(
        ft_load_models(scratch, a->self->round, &a->recipe->references[reference], &models, error));
    ft_measure_signs(a->self, request, models, signs);
    return FT_OK;
}

// Empty unless one client holds all the request's rows.
static void put_leaver(const audit *a, int request, const char *prefix) {
    const ft_setup *setup = a->self->setup;
    if (!ft_client_name(setup->partition, setup->dataset, 0))
        return;
    int64_t leavers = 0, last = 0;
    for (int64_t client = 0; client < a->self->round->clients; client++)
        if (ft_rows_held(&a->self->split.requests[request].leaving, client) > 0)
            leavers++, last = client;
    ft_table *summary = a->results->summary;
    *ft_table_add_texts(summary, ft_format(summary->arena, "%sclient_name", prefix)) =
        leavers == 1 ? ft_client_name(setup->partition, setup->dataset, last) : "";
}

// A request's signs in the final models and, with "_then", in the runs that serve no later request.
static ft_status put_request(const audit *a, int request, ft_error *error) {
    const int retraining = ft_retraining_after(a->recipe, request);
    double then[FT_SIGNS], then_retrained[FT_SIGNS];
    if (retraining != FT_RETRAINED) {
        FT_TRY(measure_reference(a, retraining, request, then_retrained, error));
        FT_TRY(measure_reference(a, retraining + 1, request, then, error));
    }
    const char *prefix = ft_format(a->arena, "request_%d.", request + 1);
    put_leaver(a, request, prefix);
    put(a, prefix, "forget_round", (double)ft_request_round(a->recipe, request));
    put(a, prefix, "forget_rows",
        a->self->split.requests[request].leaving.start[a->self->round->clients]);
    for (int sign = 0; sign < FT_SIGNS; sign++) {
        if (sign == FT_OWN_BACKDOORS && !a->backdoor)
            continue;
        const char *name = ft_format(a->arena, "%s%s", prefix, ft_sign_names[sign]);
        double values[SUBJECTS];
        for (int i = 0; i < SUBJECTS; i++)
            values[i] = a->signs[i][request][sign];
        put_measure(a, name, values);
        if (retraining != FT_RETRAINED) {
            put(a, name, "_then", then[sign]);
            put(a, name, "_then_retrained", then_retrained[sign]);
        }
    }
    return FT_OK;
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

ft_status ft_audit(const ft_unlearner *self, const ft_results *results, ft_error *error) {
    FT_SCOPED ft_arena *arena = ft_arena_create();
    const ft_partition *partition = self->setup->partition;
    audit a = {.arena = arena,
               .self = self,
               .recipe = self->setup->recipe,
               .results = results,
               .backdoor = ft_suite_context(self->round, "backdoor"),
               .stayers = ft_stayers_of(arena, self->setup, &self->split),
               .test_rows = ft_list_rows(arena, &partition->splits[FT_TEST], partition->clients),
               .forgotten_rows = ft_list_rows(arena, &self->split.forgotten, partition->clients)};
    FT_TRY(score_subjects(&a, error));
    put_accuracies(&a);
    put_backdoors(&a);
    put_stayers(&a);
    FT_TRY(put_membership(&a, error));
    put_side_effects(&a);
    const int requests = ft_request_count(a.recipe);
    for (int i = 0; requests > 1 && i < requests; i++)
        FT_TRY(put_request(&a, i, error));
    return ft_put_costs(arena, self, results, error);
}
