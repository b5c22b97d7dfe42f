#include "kernels/batch/windows.h"

#include "kernels/tables/ladder.h"
#include "kernels/tables/window.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { MOST_RUNGS_IN_LADDER = 32 };

static batch_window windows[WINDOW_ORDER + 1 - LEAST_WINDOW_ORDER][MOST_RUNGS_IN_LADDER];

/* The transform's Taylor series comes from the window's even moments. */
static void add_to_series(const double *row, int order, double centre, double *series) {
    double product[WINDOW_ORDER + 1 + 2 * WINDOW_TERMS] = {
        0}; /* the row times (centre - t)^n / n! */
    memcpy(product, row, (size_t)(order + 1) * sizeof *row);
    for (int n = 0; n < 2 * WINDOW_TERMS - 1; n++) {
        double half_power = 1;
        for (int p = 0; p <= order + n && n % 2 == 0; p += 2) {
            series[n / 2] += (n % 4 ? -1 : 1) * product[p] * half_power / (p + 1);
            half_power /= 4;
        }
        for (int p = order + n + 1; p >= 0; p--)
            product[p] = (centre * product[p] - (p ? product[p - 1] : 0)) / (n + 1);
    }
}

static void make_windows(void) {
    for (int order = LEAST_WINDOW_ORDER; order <= WINDOW_ORDER; order++) {
        const ladder rungs = ladder_of(false, order);
        for (int k = 0; k <= rungs.last - rungs.first && k < MOST_RUNGS_IN_LADDER; k++) {
            batch_window *out = &windows[order - LEAST_WINDOW_ORDER][k];
            window_of_rung(rungs.first + k, out->rows);
            for (int node = 0; node < order; node++)
                add_to_series(out->rows + node * (order + 1), order, node - (order - 1) / 2.0,
                              out->series);
        }
    }
}

const batch_window *batch_window_of(const window_rung *rung) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_windows);
    return &windows[rung->order - LEAST_WINDOW_ORDER][rung - ladder_of(false, rung->order).first];
}
