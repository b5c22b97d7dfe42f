/* The planners' rest: a while after their last work, they hand back what they keep at hand. */
#ifndef SERVER_SCHEDULER_PLANNER_H
#define SERVER_SCHEDULER_PLANNER_H

#include "protocol/model/fault.h"

/* Front thread only. Call planners_close whatever the outcome, once the planners have ended. */
coulomb_status planners_open(fault *why);
void planners_close(void);

/* Puts the rest off. Any thread may. */
void planners_note_work(void);

#endif
