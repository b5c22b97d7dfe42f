/* Turns a choice of parameters into a job, running on the back end. */
#ifndef KERNELS_PLAN_SETUP_H
#define KERNELS_PLAN_SETUP_H

#include "kernels/backend.h"
#include "kernels/plan/parameters.h"
#include "kernels/plan/snapshot.h"

typedef struct setup_request {
    const subject *fixed;    /* outlives the setup */
    const snapshot *planned; /* one for each channel */
    parameters values[CHANNELS];
    uint32_t terms;
    bool is_trial, allows_overlap;
    double charge_margin;
    job_io io;
} setup_request;

typedef struct setup {
    parameters values[CHANNELS];
    double per_length[CHANNELS]; /* from the caller's lengths to the channel's */
    double planned_cell[9];
    basis_change basis; /* from the caller's cell to the bins' */
    job work;
    instance *running;
} setup;

coulomb_status setup_create(const setup_request *request, setup **out, fault *why);

/* Accepts NULL. */
void setup_destroy(setup *made);

/* Fills in all of the step that follows from a cell that has passed cell_check. */
coulomb_status setup_geometry(const setup *made, const double cell[9], step_input *step,
                              fault *why);

/* Computes one step from scratch and waits for it. */
coulomb_status setup_run(setup *made, const double cell[9], uint32_t flags, uint32_t ticket,
                         fault *why);

#endif
