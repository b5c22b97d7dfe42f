/* Consecutive frames of a periodic system, with its force field: simulated water, or from files. */
#ifndef BENCH_TRAJECTORY_H
#define BENCH_TRAJECTORY_H

#include "client/cli/pair_list.h"
#include "client/examples/rigid_water.h"

/* A cube of whole molecules. */
typedef struct water_box {
    size_t atoms;
    double edge;
    double *positions;
} water_box;

/* Runs the example's dynamics under its thermostat for settling steps, then stores each of recorded
 * steps in frames. Leaves the last positions in the box. Says why it fails. */
bool box_simulate(coulomb_connection *connection, water_box *box, int settling, int recorded,
                  float *frames);

typedef struct trajectory {
    xyz_frame model; /* the cell, and each atom's charge, sigma and epsilon */
    pair_list listed;
    float *frames; /* [frame_count][atoms][3]; NULL until they have been made */
    long frame_count;
} trajectory;

/* These fill a zeroed trajectory, and say why they fail. Free it whatever the outcome. */
bool trajectory_simulate(coulomb_connection *connection, const char *water_path, trajectory *out);

/* From STEM.xyz and STEM.pairs, as `coulomb eval` reads them, and the raw floats of STEM.frames. */
bool trajectory_read(const char *stem, trajectory *out);

void trajectory_free(trajectory *made);

#endif
