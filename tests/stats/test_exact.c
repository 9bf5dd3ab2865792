// The numerical tools that must give the same bits everywhere, against GSL and closed forms.
#include <gsl/gsl_eigen.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "fedtrial/elementary.h"
#include "stats/bracket.h"
#include "stats/normal.h"
#include "support/support.h"

static void the_normal_tail_is_good_to_rounding(void **state) {
    (void)state;
    for (int i = 0; i < 3500; i++) {
        const long double x = i / 128.0;
        const double exact = (double)(expl(x * x / 2) * erfcl(x / sqrtl(2)) / 2);
        assert_near(ft_scaled_normal_tail((double)x) / exact, 1, 1e-15);
    }
    assert_near(ft_scaled_normal_tail(1e9) * 1e9 * sqrt(2 * M_PI), 1, 1e-15);
}

static double cube_less_two(double x, void *calls) {
    ++*(int *)calls;
    return x * x * x - 2;
}

static double falls_at_a_third(double x, void *unused) {
    (void)unused;
    return x < 1.0 / 3 ? 1 : -5;
}

static void a_bracket_closes_on_roots_and_jumps(void **state) {
    (void)state;
    int calls = 0;
    const ft_bracket root = ft_narrow_bracket(cube_less_two, &calls, (ft_bracket){0, 10}, 1e-13);
    assert_true(calls < 20); // halving alone would take 49
    assert_true(root.low <= cbrt(2) && cbrt(2) <= root.high && root.high - root.low < 2e-13);
    const ft_bracket jump = ft_narrow_bracket(falls_at_a_third, NULL, (ft_bracket){-100, 100}, 0);
    assert_true(jump.low < 1.0 / 3 && 1.0 / 3 <= jump.high && jump.high - jump.low < 1e-15);
    assert_true(isnan(ft_narrow_bracket(cube_less_two, &calls, (ft_bracket){2, 3}, 0).low));
}

enum { MOST = 24 };

static void solve_with_gsl(const double *lower, int n, const double *target, double *result) {
    double copy[MOST * MOST], vectors[MOST * MOST], values[MOST];
    memcpy(copy, lower, sizeof copy);
    gsl_matrix_view matrix = gsl_matrix_view_array(copy, n, n);
    gsl_matrix_view basis = gsl_matrix_view_array(vectors, n, n);
    gsl_vector_view spectrum = gsl_vector_view_array(values, n);
    gsl_eigen_symmv_workspace *workspace = gsl_eigen_symmv_alloc(n);
    gsl_eigen_symmv(&matrix.matrix, &spectrum.vector, &basis.matrix, workspace);
    gsl_eigen_symmv_free(workspace);
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n * n && values[k] > 1e-10 * gsl_vector_max(&spectrum.vector); i++)
            result[i / n] +=
                vectors[i / n * n + k] * vectors[i % n * n + k] * target[i % n] / values[k];
}

// Gram matrices of vectors with small whole entries: zero, repeated, too many, or independent.
static void the_pseudo_inverse_is_that_of_the_eigenvalues(void **state) {
    (void)state;
    ft_stream stream = ft_stream_at(3, "test", 0, 0);
    for (int trial = 0; trial < 400; trial++) {
        const int n = 1 + trial % MOST, width = (int)ft_random_below(&stream, 2 * n + 1);
        double gram[MOST * MOST] = {0}, found[MOST], expected[MOST] = {0}, size = 0;
        for (int k = 0; k < width; k++) {
            double column[MOST];
            for (int i = 0; i < n; i++) {
                column[i] = ft_random_below(&stream, 3) - 1.0;
                for (int j = 0; j <= i; j++)
                    gram[i * n + j] += column[i] * column[j];
            }
        }
        for (int i = 0; i < n; i++)
            found[i] = ft_random_normal(&stream);
        solve_with_gsl(gram, n, found, expected);
        ft_apply_pseudo_inverse(gram, n, 1e-10, found);
        for (int i = 0; i < n; i++)
            size = fmax(size, fabs(expected[i]));
        for (int i = 0; i < n; i++)
            assert_near(found[i], expected[i], 1e-9 * size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_normal_tail_is_good_to_rounding),
        cmocka_unit_test(a_bracket_closes_on_roots_and_jumps),
        cmocka_unit_test(the_pseudo_inverse_is_that_of_the_eigenvalues)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
