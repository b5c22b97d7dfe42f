/* A connection's batch region, and the batch that is in it. Its members are grouped by the thread
 * that may touch them. */
#ifndef SERVER_SCHEDULER_BATCH_DESK_H
#define SERVER_SCHEDULER_BATCH_DESK_H

#include "protocol/wire/batch.h"
#include "server/admin/account.h"
#include "server/scheduler/inbox.h"

typedef struct batch_desk {
    /* Fixed at creation. */
    batch_region memory;
    bool is_shared;
    account *payer;

    atomic_bool is_cancelled;

    /* The front thread. */
    struct client *owner; /* NULL once it has let go */
    bool is_in_flight;

    /* The front thread; or a batch worker, from a note to it until its answer. */
    message request; /* without its arrays */
    bool is_pinned;
    fault failure;
    note mail;
} batch_desk;

/* Blocks for long only if the desk is pinned. */
void batch_desk_free(batch_desk *desk);

#endif
