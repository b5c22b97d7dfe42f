/* A system that the daemon holds, or one client's place in another's. */
#ifndef SERVER_SCHEDULER_RESIDENT_H
#define SERVER_SCHEDULER_RESIDENT_H

#include "kernels/engine/engine.h"
#include "protocol/wire/message.h"
#include "protocol/wire/region.h"
#include "server/admin/account.h"
#include "server/members/team.h"
#include "server/scheduler/inbox.h"
#include "server/scheduler/turns.h"

#include <jansson.h>

/* What the status report shows of a system's plan. */
typedef struct summary {
    system_summary planned;
    uint64_t edition; /* counts them */
} summary;

/* A request's frames, which its carrier has handed over. Any thread may release them. */
typedef struct parcel {
    void *contents;
    void (*release)(void *contents);
} parcel;

/* The front thread leaves the first two, and the dispatcher the last. */
typedef enum timing_state { TIMING_NONE, TIMING_DONE, TIMING_WANTED } timing_state;

/* The front thread's. */
typedef struct resident_front {
    struct client *owner; /* NULL once it has let go */
    struct resident *next_of_owner;
    bool is_ready, is_leaving, owes_step_reply, owes_change_reply, has_asked_to_share;
    uint64_t request_id;
    uint64_t destroyer,
        destroy_id; /* a client's number, or 0, and its request; set before it leaves */
    uint32_t relayed_ticket;
    int region_fd;
    json_t *description; /* in the last report */
    uint64_t described_changes;
} resident_front;

/* The dispatcher's; or a planner's, from a note to it until its answer. */
typedef struct resident_work {
    engine_system *engine;
    bool is_pinned, is_patch_pinned;
    uint64_t charged_bytes; /* of pinned memory */
    message request;        /* until the system is planned; it points into the parcel */
    parcel frames;
    turn_taker turns;
    step_state after_plan;
    fault failure;
} resident_work;

/* The dispatcher's alone. */
typedef struct resident_watch {
    struct resident *next_watched;
    bool is_watched;
    double quiet_since;
    enum { RESIDENT_IDLE, RESIDENT_QUEUED, RESIDENT_RUNNING, RESIDENT_PLANNING } state;
    uint32_t ticket; /* of the latest step */
    bool is_timed;
    double began, launched;          /* the step, and its latest try */
    bool awaits_change;              /* which goes ahead of the next step */
    bool is_retiring, has_last_step; /* a step that is already submitted may still begin */
} resident_watch;

/* A request for new parameters. It belongs to the thread that has the note about it. */
typedef struct resident_change {
    span array[ARRAY_NAMES]; /* they point into the parcel */
    parcel frames;
    uint64_t charged_bytes;
    fault outcome;
} resident_change;

/* Twins of the region's arrays, in GPU memory that the client maps too. Fixed once they are there.
 */
typedef struct resident_twins {
    shared_block block;
    step_arrays arrays;
    atomic_bool are_there;
} resident_twins;

typedef struct resident {
    /* Fixed at creation. */
    uint64_t token; /* random, so that nobody else can name the system */
    uint64_t number;
    bool is_shared; /* the client maps the region and starts its own steps */
    array_shape shape;
    account *payer;
    bool has_seat; /* the client's steps are then patches, in place.memory */
    seat place;
    team *led; /* only member 0 has this, an engine and the whole's memory */

    region memory; /* fixed once it is planned */
    resident_twins twins;

    /* Any thread. */
    atomic_bool is_cancelled;
    _Atomic uint64_t steps;
    pthread_mutex_t summary_lock;
    summary latest;
    atomic_bool is_dormant, is_called; /* see watch_list.h */
    _Atomic uint32_t last_ticket;      /* before it fell dormant */
    _Atomic timing_state timing;
    double stage_seconds[STAGES]; /* the front's with TIMING_DONE, and otherwise the dispatcher's */

    resident_front front;
    resident_work work;
    resident_watch watch;
    resident_change change;
    note planning_note, watch_note, step_note, change_note, retire_note;
} resident;

static inline bool resident_is_guest(const resident *system) {
    return system->has_seat && !system->led;
}

/* Up to this size, planning takes a GPU a fraction of a second. */
static inline bool resident_is_small(const resident *system) {
    return system->shape.atoms <= 50000;
}

/* The region that its client's steps pass through. */
static inline const region *resident_door(const resident *system) {
    return system->has_seat ? &system->place.memory : &system->memory;
}

/* Charges for a validated request. Quick: all copying and planning is resident_plan's, and the
 * caller sets frames before that. */
coulomb_status resident_create(const message *request, account *payer, resident **out, fault *why);

/* Likewise for a guest of the host's team. To plan it is to pin its region; it has no team yet. */
coulomb_status resident_join(const message *request, const resident *host, account *payer,
                             resident **out, fault *why);

/* These may take long, and leave their outcome in work.failure. A system that cannot be planned
 * is released at once. */
void resident_plan(resident *system);
void resident_replan(resident *system);

/* Likewise, with its outcome in change.outcome. */
void resident_set_parameters(resident *system);

/* Makes the twins, for a system that is ready. The caller closes *fd. */
coulomb_status resident_share(resident *system, int *fd, fault *why);

/* Frees all but the struct. Slow only for a system that has been planned; harmless twice. */
void resident_release(resident *system);

/* Releases it too. */
void resident_free(resident *system);

summary resident_summary(resident *system);

#endif
