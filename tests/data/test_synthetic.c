#include <math.h>
#include <string.h>

#include "data/fixtures.h"

static void rows_are_unit_noise_around_centres(void **state) {
    enum { FEATURES = 200, CLASSES = 4, EACH = 500 };
    const ft_dataset data = load(
        *state, "{synthetic: 2000, features: 200, classes: 4, separation: 30, test_samples: 100%}");
    double centres[2][CLASSES][FEATURES] = {0}, noise = 0, apart = 0, drift = 0;
    for (int row = 0; row < 2 * CLASSES * EACH; row++)
        for (int i = 0; i < FEATURES; i++)
            centres[row >= data.train_rows][data.samples.labels[row]][i] +=
                data.samples.values[row * FEATURES + i] / EACH;
    for (int row = 0; row < data.train_rows; row++)
        for (int i = 0; i < FEATURES; i++)
            noise += pow(data.samples.values[row * FEATURES + i] -
                             centres[0][data.samples.labels[row]][i],
                         2);
    for (int label = 0; label < CLASSES; label++)
        for (int i = 0; i < FEATURES; i++) {
            apart += pow(centres[0][label][i] - centres[0][(label + 1) % CLASSES][i], 2);
            drift += pow(centres[0][label][i] - centres[1][label][i], 2);
        }
    assert_near(noise / (CLASSES * (EACH - 1) * FEATURES), 1, 0.01);
    assert_near(sqrt(apart / CLASSES), 30, 3);
    // The test rows have the same centres, and noise of their own.
    assert_near(drift / (CLASSES * FEATURES), 2.0 / EACH, 0.4 / EACH);
}

static void a_row_depends_on_its_number_and_the_seed(void **state) {
    const char *yaml = "{synthetic: 300, features: 7, test_samples: 400}";
    const ft_dataset small = load(*state, yaml);
    const ft_dataset large = load(*state, "{synthetic: 1000, features: 7, test_samples: 400}");
    const size_t row = 7 * sizeof(float);
    assert_memory_equal(small.samples.values, large.samples.values, 300 * row);
    assert_memory_equal(small.samples.values + 300 * 7, large.samples.values + 1000 * 7, 400 * row);

    const ft_choice choice = choose(*state, &ft_data_kind, yaml);
    ft_dataset other;
    ft_error error;
    assert_ok(ft_dataset_load(*state, ft_comm_self(), &choice, 1, &other, &error), &error);
    assert_memory_not_equal(other.samples.values, small.samples.values, row);
}

static void the_outline_is_the_data_without_features(void **state) {
    const ft_choice choice = choose(*state, &ft_data_kind, "synthetic");
    const ft_choice mnist = choose(*state, &ft_data_kind, "mnist");
    assert_true(ft_dataset_is_generated(&choice) && !ft_dataset_is_generated(&mnist));
    const ft_dataset data = load(*state, "synthetic");
    ft_dataset outline;
    ft_error error;
    assert_ok(ft_dataset_without_features(*state, &choice, 0, &outline, &error), &error);
    assert_true(outline.train_rows == 10000 && outline.test_rows == 2000 &&
                !outline.samples.values);
    assert_true(outline.samples.shape.channels == 20 && outline.samples.outputs == 10);
    assert_memory_equal(outline.samples.labels, data.samples.labels, 12000 * sizeof(int32_t));
    assert_near(outline.bytes, 12000 * 21 * 4, 128);
    assert_true(data.bytes == outline.bytes && data.digest == 0);
}

static void sizes_past_the_limits_are_refused(void **state) {
    assert_contains(load_refusal(*state, "{synthetic: 1e9}"), "limit of 1000000000 rows");
    assert_contains(load_refusal(*state, "{name: synthetic, features: 1e6, classes: 1000}"),
                    "classes times features");
    assert_contains(load_refusal(*state, "{synthetic: 1e8, features: 1e7}"), "of memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(rows_are_unit_noise_around_centres),
        ARENA_TEST(a_row_depends_on_its_number_and_the_seed),
        ARENA_TEST(the_outline_is_the_data_without_features),
        ARENA_TEST(sizes_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
