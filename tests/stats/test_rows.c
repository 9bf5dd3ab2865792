#include "support/support.h"

#include <math.h>

#include "fedtrial/random.h"
#include "stats/paired.h"
#include "stats/scores.h"

enum { SEEDS = 8, ROWS = 100, SAMPLES = 60, TRIALS = 600 };

// On each seed a row's difference is its own effect, the seed's, and noise. The true mean is 0.
static ft_t_test simulate(ft_stream *stream, double row_effect, double *seeds_margin) {
    static double differences[SEEDS][ROWS], resampled[SEEDS * SAMPLES];
    double means[SEEDS] = {0}, own[ROWS];
    for (int row = 0; row < ROWS; row++)
        own[row] = row_effect * ft_random_normal(stream);
    for (int seed = 0; seed < SEEDS; seed++) {
        const double luck = 0.05 * ft_random_normal(stream);
        for (int row = 0; row < ROWS; row++)
            means[seed] +=
                (differences[seed][row] = own[row] + luck + ft_random_normal(stream)) / ROWS;
    }
    for (int sample = 0; sample < SAMPLES; sample++) {
        double totals[SEEDS] = {0};
        for (int draw = 0; draw < ROWS; draw++) {
            const uint32_t row = ft_random_below(stream, ROWS);
            for (int seed = 0; seed < SEEDS; seed++)
                totals[seed] += differences[seed][row] / ROWS;
        }
        for (int seed = 0; seed < SEEDS; seed++)
            resampled[seed * SAMPLES + sample] = totals[seed];
    }
    const ft_moments moments = ft_moments_of(means, SEEDS);
    *seeds_margin = ft_margin_of(moments);
    return ft_t_test_of(moments, ft_shared_variance(resampled, SEEDS, SAMPLES), SAMPLES);
}

static void the_wide_interval_holds_the_truth_19_times_in_20(void **state) {
    (void)state;
    ft_stream stream = ft_stream_at(0, "coverage", 0, 0);
    for (int row_effect = 0; row_effect < 2; row_effect++) {
        int wide = 0, narrow = 0, significant = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double margin = 0;
            const ft_t_test test = simulate(&stream, row_effect, &margin);
            wide += test.low <= 0 && test.high >= 0;
            narrow += fabs(test.low + test.high) / 2 <= margin;
            significant += test.p < FT_ALPHA;
        }
        // Three standard errors of the count are 16.
        assert_in_range(wide, 554, 586);
        assert_in_range(significant, 14, 46);
        assert_true(row_effect ? narrow < 450 : narrow > 550);
    }
}

static void a_weight_counts_a_row_that_often(void **state) {
    enum { COUNT = 40, CLASSES = 3 };
    ft_stream stream = ft_stream_at(0, "weights", 0, 0);
    ft_scored_row rows[COUNT], repeated[3 * COUNT];
    float logits[COUNT][CLASSES], repeated_logits[3 * COUNT][CLASSES];
    uint8_t weights[COUNT];
    int total = 0;
    for (int i = 0; i < COUNT; i++) {
        const int32_t label = (int32_t)ft_random_below(&stream, CLASSES),
                      guess = (int32_t)ft_random_below(&stream, CLASSES);
        rows[i] =
            (ft_scored_row){label, guess, label == guess, 1, (float)ft_random_uniform(&stream)};
        for (int c = 0; c < CLASSES; c++)
            logits[i][c] = (float)ft_random_below(&stream, 2); // with many ties
        weights[i] = (uint8_t)ft_random_below(&stream, 4);
        for (int copy = 0; copy < weights[i]; copy++, total++) {
            repeated[total] = rows[i];
            for (int c = 0; c < CLASSES; c++)
                repeated_logits[total][c] = logits[i][c];
        }
    }
    ft_scorer *weighted = ft_scorer_create(*state, rows, COUNT, CLASSES, *logits, CLASSES);
    ft_scorer *plain =
        ft_scorer_create(*state, repeated, total, CLASSES, *repeated_logits, CLASSES);
    for (ft_score_kind kind = 0; kind < FT_SCORE_KINDS; kind++)
        assert_true(fabs(ft_score_of(weighted, kind, 0, COUNT, weights) -
                         ft_score_of(plain, kind, 0, total, NULL)) < 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_wide_interval_holds_the_truth_19_times_in_20),
        ARENA_TEST(a_weight_counts_a_row_that_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
