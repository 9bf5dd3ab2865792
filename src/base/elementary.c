#include "fedtrial/elementary.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

_Static_assert(FLT_EVAL_METHOD == 0, "every operation must round to its own type");

// ln 2 in two parts. The first ends in 21 zero bits, so its product with an exponent is exact.
static const double LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;

// The number high + low, which holds about twice the digits of a double.
typedef struct {
    double high, low;
} pair;

static pair exact_sum(double a, double b) {
    const double sum = a + b, from_b = sum - a;
    return (pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

static pair exact_product(double a, double b) {
    return (pair){a * b, fma(a, b, -(a * b))};
}

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

// c[0] + c[1] x + ... + c[11] x^11, in groups that the CPU can work on side by side.
static inline double polynomial(const double c[12], double x) {
    const double x2 = x * x, x4 = x2 * x2;
    const double middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * x2;
    const double last = (c[8] + c[9] * x) + (c[10] + c[11] * x) * x2;
    return c[0] + (c[1] * x + ((c[2] + c[3] * x) * x2 + (middle + last * x4) * x4));
}

// exp(x) - less, as 2^k (1 - less / 2^k + r + r^2 / 2! + ...) with x = k ln 2 + r. `less` is 0
// or 1.
static inline double exp_less(pair x, double less) {
    static const double taylor[12] = {1. / 2,       1. / 6,        1. / 24,        1. / 120,
                                      1. / 720,     1. / 5040,     1. / 40320,     1. / 362880,
                                      1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    if (!(x.high < 710))
        return x.high + INFINITY;
    if (x.high < (less ? -40 : -746))
        return 0 - less;
    const int k = (int)(x.high * M_LOG2E + copysign(0.5, x.high));
    const pair r = exact_sum(x.high - k * LN2_HIGH, x.low - k * LN2_LOW);
    const double rest = r.high * r.high * polynomial(taylor, r.high) + r.low * (1 + r.high);
    const pair one = less && k < 100 ? exact_sum(1, -power_of_two(-k)) : (pair){1, 0};
    const pair first = exact_sum(one.high, r.high);
    // Two factors, since 2^k itself may be out of range.
    return (first.high + (rest + (first.low + one.low))) * power_of_two(k / 2) *
           power_of_two(k - k / 2);
}

double ft_exp(double x) {
    return exp_less((pair){x, 0}, 0);
}

double ft_expm1(double x) {
    return x == 0 ? x : exp_less((pair){x, 0}, 1);
}

// Returns f and sets k so that x = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
static inline double split(double x, int *k) {
    const int is_subnormal = x < DBL_MIN;
    const double normal = is_subnormal ? x * 0x1p54 : x;
    uint64_t bits = 0;
    memcpy(&bits, &normal, sizeof bits);
    const int exponent = (int)((bits + 0x95f619980c433) >> 52) - 1023; // carries from sqrt(2) up
    bits -= (uint64_t)exponent << 52;
    memcpy(&x, &bits, sizeof x);
    *k = exponent - 54 * is_subnormal;
    return x - 1;
}

// With s = f / (2 + f), ln(1 + f) = 2 s + 2 s^3 / 3 + 2 s^5 / 5 + ... These start at s^3.
static const double ATANH[14] = {2. / 3,  2. / 5,  2. / 7,  2. / 9,  2. / 11, 2. / 13, 2. / 15,
                                 2. / 17, 2. / 19, 2. / 21, 2. / 23, 2. / 25, 2. / 27, 2. / 29};

// ln(x) + small. Since 2 s = f - (1 - s) f^2 / 2, the largest term is f, which is exact.
static inline double log_plus(double x, double small) {
    if (!(x > 0 && x < INFINITY))
        return x == 0 ? -INFINITY : x < 0 ? NAN : x;
    int k = 0;
    const double f = split(x, &k), s = f / (2 + f), half_square = f * f / 2;
    const double rest = s * (half_square + s * s * polynomial(ATANH, s * s));
    const pair first = exact_sum(k * LN2_HIGH, f);
    return first.high + ((rest + (k * LN2_LOW + small + first.low)) - half_square);
}

double ft_log(double x) {
    return log_plus(x, 0);
}

double ft_log1p(double x) {
    const pair sum = exact_sum(1, x);
    return fabs(x) < 0x1p-54 ? x : log_plus(sum.high, sum.low / sum.high);
}

static pair add(pair a, pair b) {
    const pair sum = exact_sum(a.high, b.high);
    return exact_sum(sum.high, sum.low + (a.low + b.low));
}

static pair multiply(pair a, pair b) {
    const pair product = exact_product(a.high, b.high);
    return (pair){product.high, product.low + (a.high * b.low + a.low * b.high)};
}

// A power multiplies the logarithm's error by up to 745, so this one keeps a dozen more bits.
static pair precise_log(double x) {
    const pair two_thirds = {2. / 3, 0x1p-53 / 3}, two_fifths = {2. / 5, -0x1p-53 / 5};
    int k = 0;
    const double f = split(x, &k);
    const pair divisor = exact_sum(2, f);
    pair s = {f / divisor.high, 0};
    s.low = (fma(-s.high, divisor.high, f) - s.high * divisor.low) / divisor.high;
    const pair z = multiply(s, s);
    pair series = add(two_fifths, (pair){z.high * polynomial(ATANH + 2, z.high), 0});
    series = add(two_thirds, multiply(z, series));
    series = add((pair){2, 0}, multiply(z, series));
    return add(exact_sum(k * LN2_HIGH, k * LN2_LOW), multiply(s, series));
}

double ft_pow(double base, double exponent) {
    if (base == 1 || exponent == 0)
        return 1;
    const double rough = exponent * ft_log(base);
    if (!(fabs(rough) < 750))
        return ft_exp(rough);
    return exp_less(multiply((pair){exponent, 0}, precise_log(base)), 0);
}
