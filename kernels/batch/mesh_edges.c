#include "kernels/batch/mesh_edges.h"

#include "kernels/batch/work.h"

#include <pthread.h>

_Static_assert(MOST_RADIX *MOST_RADIX *MOST_RADIX >= MAX_GRID_EDGE, "three passes reach any edge");

/* In falling order, and 1 where a pass is spared. All 0 if the edge has no such factors. */
static unsigned char radices_of[MAX_GRID_EDGE + 1][3];

/* The first to be found has the smallest butterflies. Short edges take no third pass. */
static void factor_edges(void) {
    for (int passes = 1; passes <= 3; passes++)
        for (int a = 2; a <= MOST_RADIX; a++)
            for (int b = 1; b <= (passes > 1 ? a : 1); b++)
                for (int c = 1; c <= (passes > 2 ? b : 1); c++) {
                    unsigned char *radices = radices_of[a * b * c];
                    if (radices[0] || !IS_RADIX(a) || !IS_RADIX(b) || !IS_RADIX(c) ||
                        (c > 1 && a * b * c <= MOST_RADIX * MOST_RADIX))
                        continue;
                    radices[0] = (unsigned char)a;
                    radices[1] = (unsigned char)b;
                    radices[2] = (unsigned char)c;
                }
}

int mesh_edge_from(int least) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, factor_edges);
    while (!radices_of[least][0])
        least++;
    return least;
}

int mesh_edge_radices(int edge, int radices[3]) {
    int count = 0;
    for (; count < 3 && radices_of[edge][count] > 1; count++)
        radices[count] = radices_of[edge][count];
    return count;
}
