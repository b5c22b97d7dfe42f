/* A resident system: what system.c plans, and step_loop.c steps. */
#ifndef KERNELS_ENGINE_SYSTEM_H
#define KERNELS_ENGINE_SYSTEM_H

#include "kernels/tune/monitor.h"

/* What lasts until the parameters are chosen again. */
typedef struct system_plan {
    choice chosen;
    enclosure around;
    setup *current; /* NULL without atoms */
    monitor *watch; /* NULL if it has no error to watch */
    /* After new parameters: those two cannot run any more; the choice has to go too. */
    bool is_outdated, is_unsuited;
} system_plan;

/* The step that is under way. */
typedef struct step_progress {
    step_request request; /* its views are the copy below */
    device_views views;
    size_t forwarded_bytes;
    int plans;
    plan_need need;
    uint32_t sequel; /* with which its solver goes on; see solver_sequel */
    enum { NOT_MEASURED, HAS_PASSED, HAS_FAILED } measured; /* by the monitor */
} step_progress;

/* What one step leaves for the next. */
typedef struct step_history {
    step_input input; /* its geometry belongs to cell */
    double cell[9], padded_cell[9];
    bool has_geometry;
    uint32_t pending; /* the STEP_NEW_* inputs that the back end has not yet accepted */
    size_t forwarded_bytes;
    uint32_t serial, notes;
    bool are_notes_delivered, has_timings;
    bool is_solution_on_device; /* a solver's latest; a plan's first step leaves one on the host */
    double stage_seconds[STAGES];
    uint64_t steps, rechosen;
} step_history;

struct engine_system {
    topology fixed;
    array_shape shape;
    job_io io;
    system_plan plan;
    step_progress step;
    step_history last;
};

/* Chooses parameters for the snapshots, one for each channel. On failure the old plan stays. */
coulomb_status system_plan_anew(engine_system *system, const snapshot *now, fault *why);

/* The same with the choice that it has, which must hold for the snapshots. */
coulomb_status system_rebuild(engine_system *system, const snapshot *now, fault *why);

#endif
