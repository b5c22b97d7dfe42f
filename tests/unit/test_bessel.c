/* K0 and K1, against their defining integrals in long double. */
#include "kernels/math/bessel.h"
#include "tests/support/harness.h"

/* Of exp(-x cosh t) cosh(order t), from 0 on. */
static long double integral(long double x, int order) {
    const long double step = 1.0L / 64;
    long double sum = expl(-x) / 2;
    for (int n = 1; x * (coshl(n * step) - 1) < 60; n++)
        sum += expl(-x * coshl(n * step)) * coshl(order * n * step);
    return step * sum;
}

static void assert_right_at(double x) {
    const bessel_pair got = bessel_k(x);
    name_case("x = %.17g", x);
    assert_at_most((double)fabsl(got.k0 / integral(x, 0) - 1), 3e-15);
    assert_at_most((double)fabsl(got.k1 / integral(x, 1) - 1), 3e-15);
}

TEST(both_are_right_to_rounding_at_every_scale) {
    for (int n = -300; n <= 60; n++)
        assert_right_at(exp(n / 14.0));
}

TEST(both_are_right_where_the_series_ends) {
    for (int n = -100; n <= 100; n++)
        assert_right_at(2 + n / 200.0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_are_right_to_rounding_at_every_scale),
        cmocka_unit_test(both_are_right_where_the_series_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
