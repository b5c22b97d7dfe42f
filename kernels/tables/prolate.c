#include "kernels/tables/prolate.h"

/* The series of a solution of (1 - x^2) y'' - 2 x y' + (eigenvalue - c^2 x^2) y = 0. Going down
 * from the last term picks the one without a pole. Returns the term in x^-2, which must be 0. */
static long double descend(long double c, long double eigenvalue, even_series *series) {
    long double above = 0, own = 1;
    for (int m = PROLATE_TERMS - 1; m >= 0; m--) {
        const long double below =
            ((2 * m + 2) * (2 * m + 1) * above - (2 * m * (2 * m + 1) - eigenvalue) * own) /
            (c * c);
        series->term[m] = above = own;
        own = below;
    }
    return own;
}

even_series prolate_of(double bandwidth) {
    even_series series;
    long double low = 0, high = bandwidth + 1, integral = 0; /* only the least lies between them */
    const int low_sign = descend(bandwidth, low, &series) > 0;
    for (int i = 0; i < 70; i++) {
        const long double middle = (low + high) / 2;
        *((descend(bandwidth, middle, &series) > 0) == low_sign ? &low : &high) = middle;
    }
    for (int m = 0; m < PROLATE_TERMS; m++)
        integral += series.term[m] / (2 * m + 1);
    for (int m = 0; m < PROLATE_TERMS; m++)
        series.term[m] /= integral;
    return series;
}

long double series_value(const even_series *series, long double x2) {
    long double sum = 0;
    for (int m = PROLATE_TERMS - 1; m >= 0; m--)
        sum = sum * x2 + series->term[m];
    return sum;
}

long double series_slope(const even_series *series, long double x2) {
    long double sum = 0;
    for (int m = PROLATE_TERMS - 1; m > 0; m--)
        sum = sum * x2 + m * series->term[m];
    return sum;
}
