#include "kernels/tables/split.h"

static const double gaussian_range = 40;

static long double erf_over_r(const even_series *unused, long double r2) {
    (void)unused;
    return erfl(sqrtl(r2)) / sqrtl(r2);
}

static long double erf_over_r_slope(const even_series *unused, long double r2) {
    return (M_2_SQRTPIl * expl(-r2) - erf_over_r(unused, r2)) / (2 * r2);
}

static long double gaussian(const even_series *unused, long double k2) {
    (void)unused;
    return expl(-k2 / 4);
}

static long double gaussian_slope(const even_series *unused, long double k2) {
    return -gaussian(unused, k2) / 4;
}

split split_of(double bandwidth) {
    if (bandwidth == 0)
        return (split){{.value = erf_over_r, .slope = erf_over_r_slope, .range = gaussian_range},
                       {.value = gaussian, .slope = gaussian_slope, .range = 4 * gaussian_range},
                       M_2_SQRTPI,
                       M_PI};
    const even_series psi = prolate_of(bandwidth);
    split made = {{.value = series_value, .slope = series_slope, .range = 1},
                  {.value = series_value, .slope = series_slope, .range = bandwidth * bandwidth},
                  (double)psi.term[0],
                  0};
    long double second_moment = 0, scale = 1 / psi.term[0];
    for (int m = 0; m < PROLATE_TERMS; m++) {
        made.smooth.series.term[m] = psi.term[m] / (2 * m + 1);
        made.filter.series.term[m] = psi.term[m] * scale;
        second_moment += psi.term[m] / (2 * m + 3);
        scale /= made.filter.range;
    }
    made.background = (double)(2 * M_PIl * second_moment);
    return made;
}

double gaussian_reach(double cutoff) {
    return fmin(cutoff, sqrt(gaussian_range));
}
