/* Greets all of a directory's daemons at once, and keeps the least loaded. */
#ifndef CLIENT_REMOTE_DIAL_H
#define CLIENT_REMOTE_DIAL_H

#include "client/lib/remote/directory.h"

/* A daemon that has answered. */
typedef struct contact {
    link_end *link;
    int place; /* in the directory */
    coulomb_server_info server;
    bool shares_regions, shares_with_gpu;
} contact;

typedef struct dial_attempt {
    link_end *link; /* NULL once it has answered or failed */
    bool has_sent;
} dial_attempt;

/* By when a daemon must answer: one that is running, and one that a service manager may be
 * starting.
 */
typedef struct dial_patience {
    time_limit running, starting;
} dial_patience;

/* Starts zeroed. */
typedef struct dialler {
    bool is_under_way;
    dial_patience ends;
    dial_attempt attempt[MAX_ENDPOINTS];
    contact best;
    double best_load;
    fault failures;
} dialler;

enum { ANY_PLACE = -1 };

/* Starts, or goes on after COULOMB_E_TIMEOUT. The daemons must answer within the patience that
 * was given at the start. */
coulomb_status dial(dialler *self, const directory *book, int only_place, dial_patience patience,
                    time_limit deadline, contact *out, fault *why);

/* From 0 to 1. */
double draw_lot(void);

/* Gives up on what is under way. */
void dial_end(dialler *self, bool is_forked);

#endif
