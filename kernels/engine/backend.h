/* The seam between the engine and a back end: a loadable module that exports one function table. */
#ifndef KERNELS_ENGINE_BACKEND_H
#define KERNELS_ENGINE_BACKEND_H

#include "kernels/batch/part.h"
#include "kernels/engine/engine.h"
#include "kernels/engine/job.h"

/* What a step's parts cost, in nanoseconds. */
typedef struct cost_model {
    double pair;          /* an atom and an entry of its cluster's list, with the list's upkeep */
    double stencil_point; /* spread and gather */
    double grid_point;    /* both transforms and the multiplication */
    double mesh_overhead;
    double ewald_atom;  /* whatever the wave vectors */
    double ewald_term;  /* an atom and a wave vector */
    double direct_term; /* an ordered pair of the direct sum */
    double buffer;      /* the best for a pair list, in mean distances between atoms */

    /* These are the same for every plan, so only a device that is shared out needs them. */
    double launch;     /* of a step or a batch's part */
    double atom;       /* its position in and its force out, as floats */
    double doubles;    /* how many times as long the sums take in double precision */
    double batch_term; /* see batch/intake.h */
} cost_model;

typedef struct instance instance;
typedef struct batch_lane batch_lane;

typedef struct backend {
    char version[32]; /* a module serves only the daemon that it was built with */
    bool has_mixed_precision;
    cost_model cost;

    coulomb_status (*open)(int device, void (*on_step_end)(void), engine_info *info, fault *why);
    void (*close)(void);
    cache_counts (*count_fft_plans)(void);
    void (*rest)(bool is_empty); /* optional; see engine_rest */
    void (*evict)(void);         /* frees all that no system is using */
    bool (*is_broken)(void);
    coulomb_status (*pin)(void *memory, size_t bytes, fault *why);
    void (*unpin)(void *memory, size_t bytes);

    /* The job outlives the instance. The first step has STEP_ALL_NEW. */
    coulomb_status (*create)(const job *work, instance **out, fault *why);
    void (*destroy)(instance *self);
    uint64_t (*bytes)(const instance *self);

    /* After PROBLEM_LIST_FULL: allocates what that step lacked. On failure nothing changes. */
    coulomb_status (*make_room)(instance *self, fault *why);

    /* Optional. Starts to copy that range of io.positions to the device, and does not block. From 0
     * it starts afresh, and otherwise where the last ended. Any call may follow, destroy too. */
    void (*forward_positions)(instance *self, size_t from_byte, size_t to_byte);

    /* A status reports a failing device; what is wrong with the step goes to *problem. The step
     * takes its first forwarded_bytes of positions from that copy, and the rest from io. */
    coulomb_status (*submit)(instance *self, const step_input *step, size_t forwarded_bytes,
                             fault *why);
    coulomb_status (*poll)(instance *self, bool *finished, step_problem *problem, fault *why);
    coulomb_status (*run)(instance *self, const step_input *step, step_problem *problem,
                          fault *why); /* blocks */

    /* Of the last step, if the job is monitored and the step wrote its outputs. */
    gauge_readings (*read_gauges)(const instance *self);

    coulomb_status (*prepare_timing)(instance *self, fault *why); /* optional */
    const double *(*stage_seconds)(const instance *self); /* NULL unless the last step was timed */

    /* A lane sums one part of a batch at a time, and lanes may run side by side. The part is
     * pinned, and is the lane's until await_part has returned, which follows even a start that
     * fails. */
    coulomb_status (*open_lane)(batch_lane **out, fault *why);
    void (*close_lane)(batch_lane *lane);
    coulomb_status (*start_part)(batch_lane *lane, batch_part *part, fault *why);
    coulomb_status (*await_part)(batch_lane *lane, fault *why);
} backend;

#define BACKEND_SYMBOL "coulombd_backend"

/* Each module defines this. */
extern __attribute__((visibility("default"))) const backend coulombd_backend;

/* The table that engine_open loaded. */
const backend *active_backend(void);

/* The table's calls that allocate. Where memory runs out, they empty the caches and try again. */
coulomb_status backend_create(const job *work, instance **out, fault *why);
coulomb_status backend_make_room(instance *self, fault *why);
coulomb_status backend_open_lane(batch_lane **out, fault *why);

/* These two, and backend_create, count towards engine_longest_wait. */
coulomb_status backend_run(instance *self, const step_input *step, step_problem *problem,
                           fault *why);
coulomb_status backend_await_part(batch_lane *lane, fault *why);

#endif
