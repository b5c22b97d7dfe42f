/* The policy by which systems and batches share a GPU. It reads no clock and takes no lock.
 *
 * Work of a lower rank goes first on the GPU, which keeps short steps quick but would starve long
 * ones. So every busy flow earns an equal share of the GPU time that is spent, and a flow that has
 * used its share up waits while it would hold up another. */
#ifndef SERVER_SCHEDULER_SCHEDULER_H
#define SERVER_SCHEDULER_SCHEDULER_H

#include "kernels/engine/gate.h"

/* One system's or batch's sequence of turns. All zero at first. */
typedef struct flow {
    struct flow *next; /* among the busy ones */
    enum { FLOW_IDLE, FLOW_BETWEEN_TURNS, FLOW_WAITING, FLOW_RUNNING } state;
    bool comes_in_bursts; /* its owner sets this: for planning or a batch, not for steps */
    demand work;
    double used;     /* seconds of the GPU, to be compared with the scheduler's earned */
    double began_at; /* the running turn, by the scheduler's spent */
    double ended;    /* the last turn, by the clock */
    bool is_eager;   /* it last came back at once */
} flow;

/* All zero at first. */
typedef struct scheduler {
    flow *busy;
    int busy_count, waiting_count, running[RANKS];
    double spent;  /* seconds of the GPU for each busy flow, in turns that have ended */
    double earned; /* likewise in all that were granted, and what others have left unused */
} scheduler;

/* Asks for a turn, which scheduler_next will grant. */
void scheduler_ask(scheduler *self, flow *asker, demand work, double now);

/* Grants one turn, or returns NULL. Call it until then after each ask and end, and now and then
 * while any flow waits. */
flow *scheduler_next(scheduler *self, double now);

void scheduler_end_turn(scheduler *self, flow *runner, double now);

/* For a flow that neither waits nor runs, before it is freed. */
void scheduler_forget(scheduler *self, flow *leaver);

#endif
