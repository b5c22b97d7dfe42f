/* What the public handles hold, and how a connection's requests meet their replies. */
#ifndef CLIENT_HANDLES_H
#define CLIENT_HANDLES_H

#include "client/lib/api.h"
#include "client/lib/link.h"
#include "protocol/batch.h"

#include <sys/types.h>

struct coulomb_connection {
    link_end *link;
    endpoint place;
    pid_t process;
    double timeout;
    coulomb_server_info server;
    bool shares_regions, shares_with_gpu;
    uint64_t last_request_id;
    fault lost; /* set once the link is of no more use */
    coulomb_system *systems;
    char *report;
    batch_region batch_memory;
    uint64_t overdue_batch_id; /* of a batch or reserve whose call has timed out, or 0 */
};

/* A remote system has a region too, all its own. Replies are put there, so that waiting for a step
 * ends alike on both carriers. */
struct coulomb_system {
    coulomb_connection *connection;
    coulomb_system *next;
    uint64_t token;
    region memory;
    coulomb_plan plan;

    bool is_in_flight;
    uint32_t ticket;
    uint64_t request_id;
    coulomb_step step;
};

static inline bool step_is_done(const coulomb_system *system) {
    return region_is_done(system->memory.header, system->ticket);
}

/* Refuses a connection that is lost, or that another process opened. */
coulomb_status connection_check(const coulomb_connection *connection, fault *why);

double connection_deadline(const coulomb_connection *connection);

/* Gives the request its id and sends it. NULL sends the doorbell. */
coulomb_status connection_send(coulomb_connection *connection, message *request, double deadline,
                               fault *why);

/* Wakes the dispatcher. Should that fail, waiting for the step will find out why. */
void connection_ring(coulomb_connection *connection);

/* Sends a request and waits for its reply, which lasts until the connection next receives. An error
 * reply is a failure. The caller closes *fd unless that is -1; fd may be NULL. */
coulomb_status connection_call(coulomb_connection *connection, message *request, message *reply,
                               int *fd, double deadline, fault *why);

/* The second half of connection_call, for a request that has been sent. */
coulomb_status connection_await(coulomb_connection *connection, const message *request,
                                message *reply, int *fd, double deadline, fault *why);

/* Waits for one reply that no call is waiting for, and puts it where it belongs. */
coulomb_status connection_pump(coulomb_connection *connection, double deadline, fault *why);

/* Frees a system without telling the daemon. */
void system_free(coulomb_system *system);

#endif
