// The laws of `gaussian` and `linear`. Tolerances are about five standard errors.
#include <math.h>

#include "data/fixtures.h"

static void gaussian_variances_are_totals(void **state) {
    enum { CLIENTS = 500, EACH = 40, WIDTH = 16, ROWS = CLIENTS * EACH };
    const ft_dataset data = load(*state, "{gaussian: 20000, test_samples: 100%, clients: 500, "
                                         "dimension: 16, mean: 12, variance: 4, heterogeneity: 9}");
    double(*means)[CLIENTS][WIDTH] = ft_alloc(*state, 2, sizeof *means);
    double within = 0, between = 0, drift = 0, centre = 0;
    for (int i = 0; i < 2 * ROWS * WIDTH; i++)
        means[i / WIDTH / ROWS][data.client[i / WIDTH]][i % WIDTH] +=
            data.samples.targets[i] / EACH;
    for (int i = 0; i < ROWS * WIDTH; i++)
        within += pow(data.samples.targets[i] - means[0][data.client[i / WIDTH]][i % WIDTH], 2);
    for (int client = 0; client < CLIENTS; client++)
        for (int i = 0; i < WIDTH; i++) {
            centre += means[0][client][i] / (CLIENTS * WIDTH);
            between += pow(means[0][client][i] - 3, 2) / CLIENTS;
            drift += pow(means[0][client][i] - means[1][client][i], 2) / CLIENTS;
        }
    assert_near(centre, 12 / sqrt(WIDTH), 0.04);
    assert_near(within / (ROWS - CLIENTS), 4, 0.05);
    assert_near(between, 9 + 4.0 / EACH, 0.7);
    assert_near(drift, 2 * 4.0 / EACH, 0.016);

    const ft_partition partition = deal(*state, &data, "natural", 0);
    assert_int_equal(partition.clients, CLIENTS);
    assert_int_equal(ft_rows_held(&partition.splits[FT_TEST], 7), EACH);
    assert_contains(load_refusal(*state, "{gaussian: 5, clients: 6}"), "every client needs a row");
}

// With 4 features and weights of norm 6, each weight is 3.
static double score_of(const ft_dataset *data, int row) {
    double score = 0, square = 0;
    for (int i = 0; i < 4; i++) {
        score += 3 * data->samples.values[row * 4 + i];
        square += pow(data->samples.values[row * 4 + i], 2);
    }
    assert_near(square, 1, 1e-6);
    return score;
}

static void linear_targets_are_the_score_and_noise(void **state) {
    const ft_dataset data =
        load(*state, "{linear: 10000, features: 4, weights: 6, task: targets, noise: 0.5}");
    assert_true(data.test_rows == 40000 && data.samples.outputs == 1);
    double signal = 0, noise = 0;
    for (int row = 0; row < 50000; row++) {
        signal += pow(score_of(&data, row), 2) / 50000;
        noise += pow(data.samples.targets[row] - score_of(&data, row), 2) / 50000;
    }
    assert_near(signal, 36.0 / 4, 0.2);
    assert_near(noise, 0.25, 0.008);
}

static void linear_labels_are_calibrated(void **state) {
    const char *yaml = "{linear: 10000, features: 4, weights: 6}";
    const ft_dataset data = load(*state, yaml);
    double excess[10] = {0}, variance[10] = {0};
    for (int row = 0; row < 50000; row++) {
        const double chance = 1 / (1 + exp(-score_of(&data, row)));
        excess[(int)(10 * chance)] += data.samples.labels[row] - chance;
        variance[(int)(10 * chance)] += chance * (1 - chance);
    }
    for (int bin = 0; bin < 10; bin++)
        assert_true(fabs(excess[bin]) < 5 * sqrt(variance[bin]));

    const ft_choice choice = choose(*state, &ft_data_kind, yaml);
    ft_dataset outline;
    ft_error error;
    assert_ok(ft_dataset_without_features(*state, &choice, 0, &outline, &error), &error);
    assert_memory_equal(outline.samples.labels, data.samples.labels, 50000 * sizeof(int32_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(gaussian_variances_are_totals),
        ARENA_TEST(linear_targets_are_the_score_and_noise),
        ARENA_TEST(linear_labels_are_calibrated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
