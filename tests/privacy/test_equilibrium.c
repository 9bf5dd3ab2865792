#include "support/support.h"

#include <math.h>

#include "fedtrial/random.h"
#include "privacy/equilibrium.h"

enum { MOST = 40 };

static const double FOUR[] = {1, 4, 16, 64};
static const ft_privacy_rules USUAL = {1, 1, {4, FOUR}, .min_budget = 1e-9, .max_budget = 1e9};

typedef struct {
    ft_population population;
    double mean, *budgets;
} outcome;

static outcome solved(ft_arena *arena, ft_solver *solve, const ft_privacy_rules *rules,
                      int64_t clients) {
    outcome result;
    ft_error error;
    ft_equilibrium found;
    assert_ok(ft_population_create(arena, rules, clients, &result.population, &error), &error);
    result.budgets = FT_NEW(arena, double, result.population.count);
    assert_ok(solve(&result.population, result.budgets, &found, &error), &error);
    result.mean = found.mean;
    return result;
}

static void assert_solution(outcome found, const double *mean_then_budgets) {
    assert_near(found.mean, mean_then_budgets[0], 1e-9);
    for (int i = 0; i < 4; i++)
        assert_near(found.budgets[i], mean_then_budgets[i + 1], 1e-9);
}

static void nash_reference_values_by_both_routes(void **state) {
    ft_privacy_rules clamped = USUAL;
    clamped.min_budget = 0.2, clamped.max_budget = 1;
    ft_solver *const routes[] = {ft_solve_nash, ft_solve_nash_multiroot};
    for (int i = 0; i < FT_COUNT(routes); i++) {
        assert_solution(
            solved(*state, routes[i], &USUAL, 4),
            (double[]){0.542455954, 1.123231130, 0.590514064, 0.302774899, 0.153303723});
        assert_solution(
            solved(*state, routes[i], &USUAL, 16),
            (double[]){0.578702681, 1.225602913, 0.620468254, 0.312169036, 0.156570522});
        assert_solution(solved(*state, routes[i], &clamped, 4),
                        (double[]){0.521755900, 1, 0.586338486, 0.300685116, 0.2});
    }
}

static void mean_field_reference_values(void **state) {
    const outcome few = solved(*state, ft_solve_mean_field, &USUAL, 4);
    assert_solution(few,
                    (double[]){0.591315774, 1.261473652, 0.630736826, 0.315368413, 0.157684206});
    assert_near(ft_exploitability(&few.population, few.budgets), 1.37905e-2, 1e-7);
    const outcome more = solved(*state, ft_solve_mean_field, &USUAL, 64);
    assert_near(ft_exploitability(&more.population, more.budgets), 4.86860e-5, 1e-10);
    assert_near(ft_scaled_gap_limit(&few.population, few.mean), -0.203898950, 1e-9);
    assert_near(1e6 * (solved(*state, ft_solve_nash, &USUAL, 1000000).mean - few.mean),
                -0.203898950, 1e-7);

    ft_privacy_rules spread = USUAL;
    spread.law = FT_LOG_UNIFORM;
    spread.beta = (ft_reals){2, (double[]){1, 64}};
    assert_near(solved(*state, ft_solve_mean_field, &spread, 10).mean, 0.518528758, 1e-9);
}

static void a_clamped_continuous_law_is_the_limit_of_its_quantiles(void **state) {
    const ft_privacy_rules rules = {
        1, 3, {2, (double[]){1, 64}}, .law = FT_LOG_UNIFORM, .min_budget = 0.3, .max_budget = 1};
    const outcome field = solved(*state, ft_solve_mean_field, &rules, 100000);
    assert_near(1e5 * (solved(*state, ft_solve_nash, &rules, 100000).mean - field.mean),
                ft_scaled_gap_limit(&field.population, field.mean), 1e-4);
}

static double between(ft_stream *stream, double low, double high) {
    return low * pow(high / low, ft_random_uniform(stream));
}

// The whole cost, from its definition.
static double cost(const outcome *play, int64_t client, double budget) {
    const ft_population *population = &play->population;
    double total = budget;
    for (int64_t other = 0; other < population->clients; other++)
        total += other == client ? 0 : play->budgets[other % population->count];
    return population->beta[client] * budget +
           (population->rules->a + population->rules->gamma * total / (double)population->clients) /
               budget;
}

static double best_gain_on_a_grid(const outcome *play) {
    const ft_privacy_rules *rules = play->population.rules;
    double best = 0;
    for (int64_t i = 0; i < play->population.count; i++)
        for (int step = -20; step <= 20; step++) {
            const double tried = play->budgets[i] * exp(1e-4 * step * step * step);
            const double allowed = fmin(fmax(tried, rules->min_budget), rules->max_budget);
            best = fmax(best, cost(play, i, play->budgets[i]) - cost(play, i, allowed));
        }
    return best;
}

static void random_games(void **state) {
    ft_stream stream = ft_stream_at(1, "test", 0, 0);
    for (int trial = 0; trial < 300; trial++) {
        double beta[MOST], root_mean = 0;
        const int count = 1 + (int)ft_random_below(&stream, MOST);
        const int clients = count + (int)ft_random_below(&stream, MOST);
        for (int i = 0; i < count; i++)
            beta[i] = between(&stream, 1e-2, 1e3);
        ft_privacy_rules rules = {between(&stream, 1e-2, 1e2),
                                  between(&stream, 1e-2, 1e3),
                                  {count, beta},
                                  .min_budget = 1e-9,
                                  .max_budget = 1e9};
        if (trial % 2) {
            rules.min_budget = between(&stream, 1e-2, 1);
            rules.max_budget = rules.min_budget * between(&stream, 1, 100);
        }
        const outcome nash = solved(*state, ft_solve_nash, &rules, clients);
        const outcome other = solved(*state, ft_solve_nash_multiroot, &rules, clients);
        const outcome field = solved(*state, ft_solve_mean_field, &rules, clients);
        for (int i = 0; i < count; i++)
            assert_near(other.budgets[i] / nash.budgets[i], 1, 1e-9);
        assert_near(best_gain_on_a_grid(&nash), 0, 1e-8);
        assert_near(ft_exploitability(&nash.population, nash.budgets), 0, 1e-8);
        assert_true(ft_exploitability(&field.population, field.budgets) >=
                    best_gain_on_a_grid(&field) - 1e-8);
        for (int i = 0; i < clients; i++)
            root_mean += 1 / sqrt(beta[i % count]) / clients;
        const double half = rules.gamma * root_mean * root_mean / 2;
        if (trial % 2 == 0)
            assert_near((half + sqrt(half * half + rules.a * root_mean * root_mean)) / field.mean,
                        1, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(nash_reference_values_by_both_routes),
        ARENA_TEST(mean_field_reference_values),
        ARENA_TEST(a_clamped_continuous_law_is_the_limit_of_its_quantiles),
        ARENA_TEST(random_games),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
