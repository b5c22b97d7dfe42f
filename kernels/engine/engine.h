/* The physics, behind one header. A process has one engine.
 *
 * engine_forward_positions, engine_submit and engine_poll never block, allocate or plan. The other
 * calls on a system may take long, and may run on any thread while that system has no step in
 * flight. */
#ifndef KERNELS_ENGINE_ENGINE_H
#define KERNELS_ENGINE_ENGINE_H

#include "kernels/engine/gate.h"
#include "kernels/engine/quota.h"
#include "kernels/engine/step.h"
#include "protocol/wire/region.h"

#include <stdatomic.h>

typedef struct engine_info {
    int32_t backend;
    char device[128];
    uint64_t capacity_bytes; /* the most memory that systems may take */
    bool needs_polling;      /* if not, the callback announces each finished step */
    fault skipped;           /* why "auto" passed over CUDA, if it did */
} engine_info;

typedef struct cache_counts {
    uint64_t entries, hits, misses;
} cache_counts;

typedef struct engine_caches {
    cache_counts fft_plans, tables;
} engine_caches;

/* Loads a back end from the folder of modules. */
coulomb_status engine_open(const char *folder, int32_t kind, int device, void (*on_step_end)(void),
                           engine_info *info, fault *why);
void engine_close(void);
engine_caches engine_count_caches(void);

/* Hands back what the back end keeps at hand for further planning. The caches stay. May block. */
void engine_rest(void);

/* Whether the device has failed for good, so that only a new process can use it. */
bool engine_is_broken(void);

/* The seconds for which a planning or a batch has now been blocked in one call of the back end. */
double engine_longest_wait(void);

job_io engine_io_of(const region *memory);

/* All memory in a job_io must be pinned. */
coulomb_status engine_pin(void *memory, size_t bytes, fault *why);
void engine_unpin(void *memory, size_t bytes);

typedef struct engine_system engine_system;

typedef struct system_request {
    int atoms;
    int32_t boundary;
    double coulomb_constant;
    double cell[9];
    coulomb_options options; /* already validated */
    size_t pair_count;
    int type_count;
    /* As in coulomb_description, and of the right lengths. */
    const int32_t *pairs, *types;
    const double *coulomb_scales, *sigmas, *epsilons, *type_table, *vdw_scales, *vdw_parameters;
    job_io io;                    /* holds the first positions and charges */
    const atomic_bool *cancelled; /* once set, planning gives up early */
    quota *device_quota, *pinned_quota;
    gate *turns; /* optional; for the work of planning and checking */
    /* Optional: of an earlier plan for this system, whose caller may rely on them. */
    double earlier_alpha, earlier_cutoff;
} system_request;

/* Keeps io, cancelled, the quotas and the gate, and no other pointer. */
coulomb_status engine_create(const system_request *request, engine_system **out, fault *why);
void engine_destroy(engine_system *system);
coulomb_plan engine_get_plan(const engine_system *system);
uint64_t engine_system_bytes(const engine_system *system);

/* See job_constants. It changes only with the plan. */
double engine_narrow_unit(const engine_system *system);

typedef struct step_request {
    double cell[9];
    uint32_t flags; /* STEP_* bits */
    uint32_t ticket;
    double lambda;
    uint32_t probe_count;   /* both already validated */
    bool check;             /* measure the error first */
    size_t forwarded_bytes; /* of this step's new positions, since the last engine_replan */
} step_request;

typedef enum step_state {
    STEP_RUNNING,
    STEP_DONE,
    STEP_FAILED,
    STEP_NEEDS_PLAN, /* call engine_replan, then submit the step again without check */
} step_state;

/* Tells which arrays a step has brought, as STEP_NEW_* bits. They count even if it is refused.
 * Call it once for each step, before all else. */
void engine_note_inputs(engine_system *system, uint32_t flags);

/* Between steps: starts that range of the next step's positions on its way to the device, unless
 * this returns false. Ranges follow each other from 0, in multiples of 6,144 bytes. */
bool engine_forward_positions(engine_system *system, size_t from_byte, size_t to_byte);

/* Of a step with the present plan. The caller of engine_submit sees to its turn. */
demand engine_step_demand(const engine_system *system);

step_state engine_submit(engine_system *system, const step_request *step, fault *why);
step_state engine_poll(engine_system *system, fault *why);

/* Lets steps be STEP_TIMED until the plan next changes. */
coulomb_status engine_prepare_timing(engine_system *system, fault *why);

/* Of the step that has just been done. False if it was not timed. */
bool engine_get_timings(const engine_system *system, double seconds[STAGES]);

typedef enum plan_need {
    NEEDS_ROOM,        /* for a pair list, which is quick */
    NEEDS_MEASUREMENT, /* by the monitor, which takes a few steps' time */
    NEEDS_FULL_CHECK,
    NEEDS_CHOICE,
} plan_need;

/* After STEP_NEEDS_PLAN: what engine_replan will do. */
plan_need engine_need(const engine_system *system);

/* Adds COULOMB_NOTE_* bits to *notes. On failure the old plan stays. */
coulomb_status engine_replan(engine_system *system, const step_request *step, uint32_t *notes,
                             fault *why);

/* The counts, the constant and the tolerance are already validated. The arrays are as in
 * coulomb_batch; the inputs may hold anything, and may change. The outputs are pinned, or NULL. */
typedef struct batch_request {
    int systems, atoms;
    int32_t array_type;
    double coulomb_constant, tolerance;
    const int32_t *atom_counts, *boundaries;
    const double *cells;
    const void *positions, *charges;
    void *forces, *potentials;
    double *energies, *virials;
    const atomic_bool *cancelled; /* once set, the batch gives up early */
    gate *turns;                  /* optional */
} batch_request;

/* The buffers that one thread's batches reuse. NULL if memory has run out. */
typedef struct batch_runner batch_runner;
batch_runner *engine_new_batch_runner(void);
void engine_free_batch_runner(batch_runner *runner);

/* Blocks until nothing uses the arrays any more. After a failure the outputs are undefined. */
coulomb_status engine_run_batch(batch_runner *runner, const batch_request *request, fault *why);

#endif
