/* What the remote driver keeps in a connection and in a system. */
#ifndef CLIENT_REMOTE_STATE_H
#define CLIENT_REMOTE_STATE_H

#include "client/lib/remote/dial.h"
#include "protocol/wire/batch.h"
#include "protocol/wire/region.h"

#define DEFAULT_TIMEOUT 600.0

typedef struct remote_connection {
    contact daemon;      /* the latest; its link is NULL while another is sought */
    uint64_t generation; /* counts the daemons, from 1 */
    fault lost;          /* set while there is no link of any use */
    bool recovers;
    directory book;
    dialler redial;
    double last_submission;
    uint64_t last_request_id;
    uint64_t overdue_batch_id; /* of a batch or reserve whose call has timed out, or 0 */
} remote_connection;

typedef enum step_phase {
    STEP_NONE,
    STEP_UNSENT,    /* its inputs are in the region, and no daemon knows of it */
    STEP_RESTORING, /* the same, but a daemon has been asked to create the system anew */
    STEP_SENT,
} step_phase;

/* A system on ZeroMQ has a region too, all its own. Replies are put there, so that waiting for a
 * step ends alike on both carriers. */
typedef struct remote_system {
    uint64_t token;
    uint64_t generation;       /* of the daemon that knows that token */
    uint64_t twins_generation; /* of the last that was asked to share GPU memory */

    message origin; /* joins it anew, or creates it from the configuration of its latest plan */
    void *origin_arrays;
    void *added_arrays[ARRAY_NAMES]; /* for parameters that it was created without */
    bool has_new_parameters;         /* since the origin's configuration */
    bool is_restored;                /* since its last successful step */
    struct {
        int count; /* in this step */
        time_limit patience;
        double retry; /* by clock_seconds() */
        fault latest;
    } refusals; /* to create it anew, for lack of room */

    uint32_t ticket;
    uint64_t request_id, request_generation;
    int losses[STEP_SENT + 1]; /* of daemons, in each phase of this step */
} remote_system;

#endif
