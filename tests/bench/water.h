/* Dynamics of rigid TIP3P water at 300 K, with 2 fs steps. The daemon gives the Coulomb forces. */
#ifndef BENCH_WATER_H
#define BENCH_WATER_H

#include "client/cli/report.h"

#define OXYGEN_SIGMA 3.15061
#define OXYGEN_EPSILON 0.00659568

/* A cube of whole molecules, each O, H, H; in angstrom, e and eV. */
typedef struct water_box {
    size_t atoms;
    double edge;
    double *positions;
} water_box;

double water_charge(size_t atom);

/* The three pairs within each molecule: 2 * atoms indices, for the caller to free. */
int32_t *water_exclusions(size_t atoms);

/* Randomly turned molecules on a lattice, at the liquid's density. */
water_box water_on_lattice(size_t molecules);

/* Runs under a thermostat for settling steps, then stores each of recorded steps in frames.
 * Leaves the last positions in the box. Says why it fails. */
bool water_run(coulomb_connection *connection, water_box *box, int settling, int recorded,
               double *frames);

#endif
