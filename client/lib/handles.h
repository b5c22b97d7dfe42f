/* What the public handles hold, and how a connection's requests meet their replies. */
#ifndef CLIENT_HANDLES_H
#define CLIENT_HANDLES_H

#include "client/lib/dial.h"
#include "protocol/wire/batch.h"

#include <sys/types.h>

struct coulomb_connection {
    contact daemon;      /* the latest; its link is NULL while another is sought */
    uint64_t generation; /* counts the daemons, from 1 */
    fault lost;          /* set while there is no link of any use */
    bool recovers;
    directory book;
    dialler redial;

    pid_t process;
    running_clock clock; /* of all its deadlines */
    double timeout, last_submission;
    uint64_t last_request_id;
    coulomb_system *systems;
    char *report;
    batch_region batch_memory;
    uint64_t overdue_batch_id; /* of a batch or reserve whose call has timed out, or 0 */
};

typedef enum step_phase {
    STEP_NONE,
    STEP_UNSENT,    /* its inputs are in the region, and no daemon knows of it */
    STEP_RESTORING, /* the same, but a daemon has been asked to create the system anew */
    STEP_SENT,
} step_phase;

/* A remote system has a region too, all its own. Replies are put there, so that waiting for a step
 * ends alike on both carriers. */
struct coulomb_system {
    coulomb_connection *connection;
    coulomb_system *next;
    uint64_t token;
    uint64_t generation; /* of the daemon that knows that token */
    region memory;
    coulomb_plan plan;
    uint64_t atoms, members; /* of the whole system */
    uint32_t member;
    uint64_t sequence; /* of a member's latest step */
    fault mistake;     /* for which that step was sent as an abort, or no status */

    message origin; /* joins it anew, or creates it from the configuration of its latest plan */
    void *origin_arrays;
    bool is_restored; /* since its last successful step */
    bool owes_inputs; /* the region holds some that no step has brought to the daemon */
    struct {
        int count; /* in this step */
        time_limit patience;
        double retry; /* by clock_seconds() */
        fault latest;
    } refusals; /* to create it anew, for lack of room */

    step_phase phase;
    uint32_t ticket, region_flags;
    uint64_t request_id, request_generation;
    int losses[STEP_SENT + 1]; /* of daemons, in each phase of this step */
    coulomb_step step;
};

static inline bool step_is_done(const coulomb_system *system) {
    return region_is_done(system->memory.header, system->ticket);
}

static inline bool connection_is_lost(const coulomb_connection *connection) {
    return connection->lost.status != COULOMB_OK;
}

static inline bool system_is_resident(const coulomb_system *system) {
    return !connection_is_lost(system->connection) &&
           system->generation == system->connection->generation;
}

/* Refuses a connection that another process opened, or that is lost and does not recover. */
coulomb_status connection_check(const coulomb_connection *connection, fault *why);

time_limit connection_deadline(coulomb_connection *connection);

/* By when a running or private daemon must answer a hello that is sent now. */
time_limit connection_patience(coulomb_connection *connection);

/* Gives the request its id and sends it. NULL sends the doorbell. */
coulomb_status connection_send(coulomb_connection *connection, message *request,
                               time_limit deadline, fault *why);

/* Wakes the dispatcher. Should that fail, waiting for the step will find out why. */
void connection_ring(coulomb_connection *connection);

/* Sends a request and waits for its reply, which lasts until the connection next receives. An error
 * reply is a failure. The caller closes *fd unless that is -1; fd may be NULL. */
coulomb_status connection_call(coulomb_connection *connection, message *request, message *reply,
                               int *fd, time_limit deadline, fault *why);

/* The second half of connection_call, for a request that has been sent. */
coulomb_status connection_await(coulomb_connection *connection, const message *request,
                                message *reply, int *fd, time_limit deadline, fault *why);

/* Waits for one reply that no call is waiting for, and puts it where it belongs. */
coulomb_status connection_pump(coulomb_connection *connection, time_limit deadline, fault *why);

/* Takes the reply to a create or join, with the region that came with it. A system that has a
 * region keeps its address and its arrays. */
coulomb_status system_settle(coulomb_system *system, const message *reply, int fd, fault *why);

/* Frees a system without telling the daemon. */
void system_free(coulomb_system *system);

#endif
