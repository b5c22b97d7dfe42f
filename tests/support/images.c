#include "tests/support/images.h"

#include <math.h>

void find_dual(const sample *system, double dual[3][3]) {
    const double *cell = system->cell;
    for (int a = 0; a < 3; a++) {
        const double *u = cell + 3 * ((a + 1) % 3), *v = cell + 3 * ((a + 2) % 3);
        const double normal[3] = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2],
                                  u[0] * v[1] - u[1] * v[0]};
        for (int c = 0; c < 3; c++)
            dual[a][c] = normal[c] / inner(normal, cell + 3 * a);
    }
}

typedef struct tour {
    const sample *system;
    double cutoff, dual[3][3];
    void (*visit)(const image *, void *);
    void *context;
} tour;

static void visit_pair(const tour *t, int i, int j, int listed) {
    const double *x = t->system->positions, *cell = t->system->cell;
    const double apart[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1],
                             x[3 * i + 2] - x[3 * j + 2]};
    double fraction[3];
    int low[3], high[3], n[3];
    for (int a = 0; a < 3; a++) {
        const double cells = t->cutoff * sqrt(inner(t->dual[a], t->dual[a])) + (listed < 0 ? 0 : 2);
        fraction[a] = inner(apart, t->dual[a]);
        low[a] = high[a] = 0;
        if (t->system->boundary >> a & 1)
            continue;
        fraction[a] = remainder(fraction[a], 1);
        low[a] = (int)ceil(-cells - fraction[a]);
        high[a] = (int)floor(cells - fraction[a]);
    }
    image nearest = {.r = INFINITY};
    for (n[0] = low[0]; n[0] <= high[0]; n[0]++)
        for (n[1] = low[1]; n[1] <= high[1]; n[1]++)
            for (n[2] = low[2]; n[2] <= high[2]; n[2]++) {
                image next = {i, j, -1, {0}, 0};
                for (int a = 0; a < 3; a++)
                    for (int c = 0; c < 3; c++)
                        next.d[c] += (fraction[a] + n[a]) * cell[3 * a + c];
                next.r = sqrt(inner(next.d, next.d));
                if (listed >= 0 &&
                    next.r < nearest.r) { /* hold it back, and take the one it beat */
                    const image beaten = nearest;
                    nearest = next;
                    next = beaten;
                }
                if (next.r < t->cutoff)
                    t->visit(&next, t->context);
            }
    nearest.listed = listed;
    if (listed >= 0)
        t->visit(&nearest, t->context);
}

void visit_images(const sample *system, double cutoff, void (*visit)(const image *, void *),
                  void *context) {
    static int listed[MOST_ATOMS];
    tour t = {.system = system, .cutoff = cutoff, .visit = visit, .context = context};
    find_dual(system, t.dual);
    for (int i = 0; i < system->atoms; i++) {
        for (int j = 0; j < system->atoms; j++)
            listed[j] = -1;
        for (int k = 0; k < 2 * system->pair_count; k++)
            if (system->pairs[k] == i)
                listed[system->pairs[k ^ 1]] = k / 2;
        for (int j = 0; j < system->atoms; j++)
            visit_pair(&t, i, j, listed[j]);
    }
}
