// The elementary functions against the C library's long double ones, which hold 11 more bits.
#include <float.h>
#include <math.h>

#include "base/random.h"
#include "fedtrial/elementary.h"
#include "support/support.h"

enum { DRAWS = 200000 };

static double ulps(double found, long double exact) {
    if (isinf((double)exact))
        return found == (double)exact ? 0 : INFINITY;
    const int exponent = fabsl(exact) < DBL_MIN ? DBL_MIN_EXP - 1 : ilogbl(exact);
    return (double)ldexpl(fabsl(found - exact), DBL_MANT_DIG - 1 - exponent);
}

static double between(ft_stream *stream, double low, double high) {
    return low + (high - low) * ft_random_uniform(stream);
}

// Draws x evenly from the range, or with `by_exponent` x = sign 2^u for u drawn so.
static void check(const char *name, double (*own)(double), long double (*exact)(long double),
                  double low, double high, int by_exponent) {
    ft_stream stream = ft_stream_at(1, name, 0, 0);
    double worst = 0;
    for (int i = 0; i < DRAWS; i++) {
        const double u = between(&stream, low, high), x = by_exponent ? by_exponent * exp2(u) : u;
        const double error = ulps(own(x), exact(x));
        if (!(error < 1))
            fail_msg("%s(%a) errs by %g units in the last place", name, x, error);
        worst = fmax(worst, error);
    }
    print_message("%s: at most %.3f units in the last place\n", name, worst);
}

static void exponentials_err_by_less_than_a_unit(void **state) {
    (void)state;
    check("exp", ft_exp, expl, -750, 712, 0);
    check("exp", ft_exp, expl, -2, 2, 0);
    check("expm1", ft_expm1, expm1l, -50, 712, 0);
    check("expm1", ft_expm1, expm1l, -2, 2, 0);
    check("expm1", ft_expm1, expm1l, -80, 0, 1);
    check("expm1", ft_expm1, expm1l, -1074, 6, -1);
}

static void logarithms_err_by_less_than_a_unit(void **state) {
    (void)state;
    check("log", ft_log, logl, -1074, 1024, 1);
    check("log", ft_log, logl, 0, 3, 0);
    check("log", ft_log, logl, 1 - 1e-9, 1 + 1e-9, 0);
    check("log1p", ft_log1p, log1pl, -1, 2, 0);
    check("log1p", ft_log1p, log1pl, -80, 80, 1);
    check("log1p", ft_log1p, log1pl, -80, 0, -1);
}

static void powers_err_by_less_than_a_unit(void **state) {
    (void)state;
    ft_stream stream = ft_stream_at(1, "pow", 0, 0);
    for (int i = 0; i < DRAWS; i++) {
        const double base = i % 2 ? between(&stream, 0, 2) : exp2(between(&stream, -1074, 1024));
        const double exponent = between(&stream, -760, 720) / log(base);
        if (!(ulps(ft_pow(base, exponent), powl(base, exponent)) < 1))
            fail_msg("pow(%a, %a) is %a", base, exponent, ft_pow(base, exponent));
        assert_true(ft_pow(base, 1) == base);
    }
    for (int n = -1074; n < 1024; n++)
        assert_true(ft_pow(2, n) == ldexp(1, n));
}

static void assert_same(double found, double expected) {
    if (isnan(expected) ? !isnan(found)
                        : found != expected || !signbit(found) != !signbit(expected))
        fail_msg("%a is not %a", found, expected);
}

static void special_values_are_the_c_library_s(void **state) {
    (void)state;
    const double edges[] = {0., -0., INFINITY, -INFINITY, NAN, -DBL_MAX};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
        const double x = edges[i];
        assert_same(ft_exp(x), exp(x));
        assert_same(ft_expm1(x), expm1(x));
        assert_same(ft_log(x), log(x));
        assert_same(ft_log1p(x), log1p(x));
        const double bases[] = {0, 0.5, 1, 2, INFINITY, NAN};
        for (size_t j = 0; j < sizeof bases / sizeof *bases; j++)
            assert_same(ft_pow(bases[j], x), pow(bases[j], x));
    }
    assert_same(ft_log(1), 0);
    assert_same(ft_log1p(-1), -INFINITY);
    assert_same(ft_pow(0, 2), 0);
    assert_same(ft_pow(-2, 2), NAN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponentials_err_by_less_than_a_unit),
        cmocka_unit_test(logarithms_err_by_less_than_a_unit),
        cmocka_unit_test(powers_err_by_less_than_a_unit),
        cmocka_unit_test(special_values_are_the_c_library_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
