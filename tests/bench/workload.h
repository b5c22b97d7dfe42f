/* The benchmark's systems: a trajectory of a small box of water, repeated in space. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "client/cli/report.h"
#include "client/examples/rigid_water.h"

enum { WORKLOAD_FRAMES = 200 };

/* A cube of whole molecules. */
typedef struct water_box {
    size_t atoms;
    double edge;
    double *positions;
} water_box;

/* Runs the example's dynamics under its thermostat for settling steps, then stores each of recorded
 * steps in frames. Leaves the last positions in the box. Says why it fails. */
bool box_simulate(coulomb_connection *connection, water_box *box, int settling, int recorded,
                  double *frames);

typedef struct trajectory {
    water_box box;
    double *frames; /* NULL until it has been made */
} trajectory;

typedef struct workload {
    const char *name;
    const trajectory *seed;
    int copies[3];
} workload;

/* Reads a box and runs its dynamics. Says why it fails. */
bool trajectory_make(coulomb_connection *connection, const char *path, trajectory *out);
void trajectory_free(trajectory *made);

size_t workload_atoms(const workload *load);

/* Writes the cell and positions of a step, scaled by stretch. The frames go to and fro. */
void workload_fill(const workload *load, long step, double stretch, int32_t array_type,
                   double cell[9], void *positions);

/* Creates the system at its first frame. Says why it fails. */
coulomb_system *workload_create(coulomb_connection *connection, const workload *load,
                                int32_t array_type, const coulomb_options *options);

#endif
