#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "base/random.h"
#include "support/support.h"

static void philox_gives_the_published_answers(void **state) {
    (void)state;
    uint32_t block[4];
    ft_philox((uint32_t[4]){0}, (uint32_t[2]){0}, block);
    const uint32_t zeros[4] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    assert_memory_equal(block, zeros, sizeof block);
    ft_philox((uint32_t[4]){0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
              (uint32_t[2]){0xa4093822, 0x299f31d0}, block);
    const uint32_t pi[4] = {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
    assert_memory_equal(block, pi, sizeof block);
}

static void every_part_of_an_address_matters(void **state) {
    (void)state;
    const ft_stream base = ft_stream_at(1, "a", 2, 3), branch = ft_stream_branch(&base, 0);
    ft_stream streams[] = {base,
                           ft_stream_at(1 + (1ULL << 32), "a", 2, 3),
                           ft_stream_at(2, "a", 2, 3),
                           ft_stream_at(1, "b", 2, 3),
                           ft_stream_at(1, "a", 3, 2),
                           ft_stream_at(1, "a", 2, 4),
                           branch,
                           ft_stream_branch(&base, 1),
                           ft_stream_branch(&branch, 0)};
    double first[FT_COUNT(streams)];
    for (int i = 0; i < FT_COUNT(streams); i++) {
        first[i] = ft_random_uniform(&streams[i]);
        for (int j = 0; j < i; j++)
            assert_true(first[i] != first[j]);
    }
    // A branch ignores what its parent has drawn.
    ft_stream again = ft_stream_branch(&streams[0], 0);
    assert_true(ft_random_uniform(&again) == first[6]);
}

static void assert_uniform(const int *counts, int cells, int draws) {
    double chi_squared = 0;
    for (int i = 0; i < cells; i++)
        chi_squared += pow(counts[i] - (double)draws / cells, 2) / ((double)draws / cells);
    assert_true(gsl_cdf_chisq_Q(chi_squared, cells - 1) > 1e-4);
}

static void draws_follow_their_laws(void **state) {
    (void)state;
    enum { DRAWS = 60000, CELLS = 6 };
    int below[CELLS] = {0}, normal[CELLS] = {0}, orders[CELLS] = {0};
    ft_stream stream = ft_stream_at(7, "test", 0, 0);
    for (int i = 0; i < DRAWS; i++) {
        // A plain remainder would make the first third of this range twice as likely.
        below[ft_random_below(&stream, 3U << 30) >> 29]++;
        normal[(int)(CELLS * gsl_cdf_ugaussian_P(ft_random_normal(&stream)))]++;
        int32_t values[] = {0, 1, 2};
        ft_shuffle(&stream, values, 3);
        orders[2 * values[0] + (values[1] > values[2])]++;
    }
    assert_uniform(below, CELLS, DRAWS);
    assert_uniform(normal, CELLS, DRAWS);
    assert_uniform(orders, CELLS, DRAWS);
}

static void normal_draws_are_those_of_gsl(void **state) {
    (void)state;
    ft_stream own = ft_stream_at(7, "test", 0, 0), other = own;
    const gsl_rng generator = ft_stream_gsl(&other);
    int tails = 0;
    for (int i = 0; i < 400000; i++) {
        const double expected = gsl_ran_gaussian_ziggurat(&generator, 1);
        tails += fabs(expected) > 3.5;
        assert_near(ft_random_normal(&own), expected, fabs(expected) < 3.44 ? 0 : 0x1p-50);
    }
    assert_true(tails > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(philox_gives_the_published_answers),
                                       cmocka_unit_test(every_part_of_an_address_matters),
                                       cmocka_unit_test(draws_follow_their_laws),
                                       cmocka_unit_test(normal_draws_are_those_of_gsl)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
