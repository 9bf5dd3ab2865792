#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

#include "nn/fixture.h"
#include "nn/vector.h"

static float *noise(ft_arena *arena, size_t count, float deviation, int client) {
    float *values = FT_NEW(arena, float, count);
    const ft_stream stream = ft_stream_at(7, "noise", 1, client);
    ft_vector_add_noise(values, count, deviation, &stream);
    return values;
}

static void sums_and_products_match_at_any_length(void **state) {
    for (size_t count = 0; count < 100; count++) {
        const float *x = noise(*state, count + 1, 1, 0) + 1, *y = noise(*state, count, 1, 1);
        float *result = noise(*state, count, 1, 1);
        ft_vector_combine(result, 0.3F, x, -2, result, count);
        double dot = 0;
        for (size_t i = 0; i < count; i++) {
            assert_true(result[i] == 0.3F * x[i] - 2 * y[i]);
            dot += (double)x[i] * y[i];
        }
        assert_near(ft_vector_dot(x, y, count), dot, 1e-12);
    }
}

static void fixed_point_rounds_to_nearest_at_every_size(void **state) {
    enum { COUNT = 203 };
    float *after = noise(*state, COUNT, 1, 0), *before = noise(*state, COUNT, 1, 1), values[COUNT];
    for (int i = 0; i < COUNT; i++)
        after[i] = ldexpf(after[i], i % 64 - 45), before[i] = ldexpf(before[i], i % 64 - 45);
    int64_t sum[COUNT] = {0}, expected[COUNT];
    assert_true(ft_fixed_add(sum, 0.3, -1.7, after, before, COUNT));
    assert_true(ft_fixed_add(sum, 0.5, 1, after, before, COUNT));
    for (int i = 0; i < COUNT; i++) {
        const double change = (double)after[i] - before[i];
        expected[i] = llrint(0.3 * (-1.7 * change) * 0x1p40) + llrint(change * 0x1p39);
    }
    assert_memory_equal(sum, expected, sizeof sum);
    ft_fixed_take(sum, values, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_true(sum[i] == 0 && values[i] == (float)((long double)expected[i] * 0x1p-40));
}

static void fixed_point_keeps_ties_even_and_refuses_the_unbounded(void **state) {
    (void)state;
    const float good[] = {0x1p22F, -0x1p22F, 0x1p-41F, 0x3p-41F, -0x3p-41F, 0x1p-149F};
    const int64_t units[] = {INT64_C(1) << 62, -(INT64_C(1) << 62), 0, 2, -2, 0};
    const float bad[] = {NAN, -NAN, INFINITY, -INFINITY, 0x1.000002p22F, -3e38F};
    for (int i = 0; i < 6 * 37; i++) {
        float after[37] = {0}, before[37] = {0};
        int64_t sum[37] = {0};
        after[i / 6] = good[i % 6];
        assert_true(ft_fixed_add(sum, 1, 1, after, before, 37));
        assert_true(sum[i / 6] == units[i % 6]);
        after[i / 6] = bad[i % 6];
        assert_false(ft_fixed_add(sum, i % 2, 1, after, before, 37));
    }
}

// Each tolerance is four standard errors.
static void noise_is_normal_and_independent(void **state) {
    enum { COUNT = 400000 };
    const float *x = noise(*state, COUNT + 64, 2, 0), *other = noise(*state, COUNT, 2, 1);
    const double error = 4 / sqrt(COUNT), moments[] = {1, 0, 1, 0, 3, 0, 15, 0, 105};
    for (size_t power = 1; power <= 4; power++) {
        double sum = 0;
        for (int i = 0; i < COUNT; i++)
            sum += pow(x[i] / 2.0, (double)power);
        assert_near(sum / COUNT, moments[power],
                    error * sqrt(moments[2 * power] - pow(moments[power], 2)));
    }
    for (int edge = -7; edge <= 7; edge++) {
        const double share = gsl_cdf_gaussian_P(edge, 2);
        double below = 0;
        for (int i = 0; i < COUNT; i++)
            below += x[i] < (float)edge;
        assert_near(below / COUNT, share, error * sqrt(share * (1 - share)));
    }
    for (int lag = 1; lag <= 64; lag *= 2)
        assert_near(ft_vector_dot(x, x + lag, COUNT) / 4 / COUNT, 0, error);
    assert_near(ft_vector_dot(x, other, COUNT) / 4 / COUNT, 0, error);
}

static void noise_depends_on_its_address_alone(void **state) {
    const float *expected = noise(*state, 5000, 1, 0);
    for (size_t count = 1; count < 5000; count = 3 * count + 2) {
        float *values = noise(*state, count, 1, 0);
        assert_memory_equal(values, expected, count * sizeof *values);
        ft_stream used = ft_stream_at(7, "noise", 1, 0);
        ft_random_bits(&used);
        ft_vector_add_noise(values, count, 1, &used);
        assert_true(values[count - 1] == 2 * expected[count - 1]);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(sums_and_products_match_at_any_length),
        ARENA_TEST(fixed_point_rounds_to_nearest_at_every_size),
        ARENA_TEST(fixed_point_keeps_ties_even_and_refuses_the_unbounded),
        ARENA_TEST(noise_is_normal_and_independent),
        ARENA_TEST(noise_depends_on_its_address_alone),
    };
    choose_kernels(argc > 1 ? argv[1] : "");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
