/* A system that the daemon holds. Its members are grouped by the thread that may touch them. */
#ifndef SERVER_RESIDENT_H
#define SERVER_RESIDENT_H

#include "kernels/engine.h"
#include "protocol/message.h"
#include "protocol/region.h"
#include "server/inbox.h"

/* What the status report shows of a system's plan. */
typedef struct summary {
    coulomb_plan plan;
    uint64_t bytes;
} summary;

typedef struct resident {
    /* Fixed at creation. */
    uint64_t token; /* random, so that nobody else can name the system */
    uint64_t number;
    bool is_shared; /* the client maps the region and starts its own steps */
    region memory;

    /* Any thread. */
    atomic_bool is_cancelled;
    _Atomic uint64_t steps, replans;
    pthread_mutex_t summary_lock;
    summary latest;

    /* The front thread. */
    struct client *owner; /* NULL once it has let go */
    struct resident *next_of_owner;
    bool is_ready, owes_step_reply;
    uint64_t request_id;
    uint32_t relayed_ticket;
    int region_fd;

    /* The dispatcher; or the planner, from a note to it until its answer. */
    engine_system *engine;
    bool is_pinned;
    system_request request;
    void *request_array[ARRAY_NAMES]; /* what it points at, until the system is planned */
    step_request step;
    uint32_t notes; /* kept until a successful step has carried them to the client */
    fault failure;

    /* The dispatcher alone. */
    struct resident *next_watched;
    enum { RESIDENT_IDLE, RESIDENT_RUNNING, RESIDENT_PLANNING } state;
    int plans_this_step;
    size_t forwarded_bytes; /* of the next ticket's positions */
    bool is_retiring;

    note planning_note, watch_note, step_note, retire_note;
} resident;

/* Copies what it needs from a validated request. Quick: the planning is resident_plan's. */
coulomb_status resident_create(const message *request, resident **out, fault *why);

/* These may take long. The first two leave their outcome in system->failure. */
void resident_plan(resident *system);
void resident_replan(resident *system);
void resident_destroy(resident *system);

summary resident_summary(resident *system);

#endif
