#include "kernels/plan/gaussian.h"

static long double smooth_value(long double r2) {
    return erfl(sqrtl(r2)) / sqrtl(r2);
}

static long double smooth_slope(long double r2) {
    return (M_2_SQRTPIl * expl(-r2) - smooth_value(r2)) / (2 * r2);
}

static long double filter_value(long double k2) {
    return expl(-k2 / 4);
}

static long double filter_slope(long double k2) {
    return -filter_value(k2) / 4;
}

const curve_function gaussian_smooth = {smooth_value, smooth_slope, 40};
const curve_function gaussian_filter = {filter_value, filter_slope, 160};
