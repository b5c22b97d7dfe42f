/* Takes some systems of a batch through the back end's stages together, in one turn. */
#ifndef KERNELS_BATCH_PART_H
#define KERNELS_BATCH_PART_H

#include "kernels/batch/plan.h"
#include "kernels/batch/workspace.h"

enum { PART_SYSTEMS = 4096 };

typedef struct batch_part {
    workspace *space;
    const batch_arrays *arrays;

    int systems;
    bool is_double;
    double nanoseconds;
    batch_outline *outlines; /* their rows are set here */
    batch_plan *plans;       /* and their memory; NULL for a survey */
} batch_part;

/* The readings have a row for each system, and last until the workspace's next use. */
coulomb_status part_run(const batch_part *part, const double **readings, fault *why);

/* Takes a turn for the copies, and waits for them. */
coulomb_status part_copy(const batch_part *part, const batch_copies *copies, fault *why);

#endif
