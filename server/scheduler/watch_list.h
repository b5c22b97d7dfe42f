/* The systems that the dispatcher looks at in every round. One that has been quiet for a while lies
 * dormant and costs nothing, until its client rings. */
#ifndef SERVER_SCHEDULER_WATCH_LIST_H
#define SERVER_SCHEDULER_WATCH_LIST_H

#include "server/scheduler/resident.h"

/* Waking costs tens of microseconds, so a GPU's dispatcher spins through a client's own work. */
#define QUIET_SECONDS 10e-3

/* The dispatcher sleeps after this instead, if it has no core of its own. */
#define CROWDED_QUIET_SECONDS 50e-6

/* The dispatcher's. The links are next_watched. */
resident **watch_list_head(void);

/* Adds the system, unless it is in the list, and starts its quiet time anew. */
void watch_list_wake(resident *system, double now);

/* Takes the system out if it has been quiet for long enough. Returns whether it has. */
bool watch_list_let_rest(resident **link, double now);

/* Tells the clients of all systems in the list whether they have to ring. */
void watch_list_mark_asleep(bool is_asleep);

/* The front thread's, when the system's client has rung. */
void watch_list_call(resident *system);

#endif
