#include "server/scheduler/scheduler.h"

#include <math.h>
#include <stddef.h>

/* Enough turns at once to fill a GPU. More would only queue in the driver, where order is lost. */
static const int most_running[RANKS] = {16, 8, 4, 3, 2};

/* A flow keeps its claim to a share for this long after a turn. */
static const double busy_seconds = 20e-3;

/* What work that comes in bursts may save up. It covers a small newcomer's planning. */
static const double burst_savings = 5e-3;

/* What a turn takes on the host and the bus, during which others can use the GPU. */
static const double latency = 25e-6;

/* Within a rank the GPU takes turns step by step, which is fair up to this ratio of their lengths.
 */
static const double fair_ratio = 2;

static double pause_allowed(const flow *each) {
    return latency + each->work.seconds / 2;
}

static double longest_turn(const scheduler *self) {
    double longest = 0;
    for (const flow *each = self->busy; each; each = each->next)
        longest = each->work.seconds > longest ? each->work.seconds : longest;
    return longest;
}

void scheduler_ask(scheduler *self, flow *asker, demand work, double now) {
    if (asker->state == FLOW_IDLE) {
        asker->next = self->busy;
        self->busy = asker;
        self->busy_count++;
    }
    /* Shares come in whole turns, so any flow may keep the longest one's worth. */
    const double floor = self->earned - (asker->comes_in_bursts ? burst_savings : 0);
    if (asker->ended == 0)
        asker->used = -INFINITY;
    if (asker->used < floor)
        asker->used = fmax(asker->used, floor - longest_turn(self));
    asker->is_eager = now - asker->ended < pause_allowed(asker);
    asker->work = work;
    asker->state = FLOW_WAITING;
    self->waiting_count++;
}

static void drop(scheduler *self, flow **link) {
    (*link)->state = FLOW_IDLE;
    *link = (*link)->next;
    self->busy_count--;
}

void scheduler_forget(scheduler *self, flow *leaver) {
    for (flow **link = &self->busy; *link && leaver->state != FLOW_IDLE;)
        if (*link == leaver)
            drop(self, link);
        else
            link = &(*link)->next;
}

void scheduler_end_turn(scheduler *self, flow *runner, double now) {
    self->spent += runner->work.seconds / self->busy_count;
    self->running[runner->work.rank]--;
    runner->state = FLOW_BETWEEN_TURNS;
    runner->ended = now;
}

typedef struct survey {
    int last_rank;              /* of any work that waits or runs */
    int last_overdue_rank;      /* of work that equal shares would have finished by now */
    double shortest_due[RANKS]; /* turn of the flows that have a share left, and want it */
} survey;

static void note_flow(const scheduler *self, const flow *each, double now, survey *seen) {
    const int rank = each->work.rank;
    const bool has_work = each->state != FLOW_BETWEEN_TURNS;
    if (has_work && rank > seen->last_rank)
        seen->last_rank = rank;
    if (each->state == FLOW_RUNNING && self->spent - each->began_at > each->work.seconds &&
        rank > seen->last_overdue_rank)
        seen->last_overdue_rank = rank;
    const bool is_expected =
        has_work || (each->is_eager && now - each->ended < pause_allowed(each));
    if (is_expected && each->used <= self->earned + each->work.seconds &&
        each->work.seconds < seen->shortest_due[rank])
        seen->shortest_due[rank] = each->work.seconds;
}

static survey take_survey(scheduler *self, double now) {
    survey seen = {0};
    for (int rank = 0; rank < RANKS; rank++)
        seen.shortest_due[rank] = INFINITY;
    for (flow **link = &self->busy; *link;) {
        if ((*link)->state == FLOW_BETWEEN_TURNS && now - (*link)->ended > busy_seconds) {
            drop(self, link);
            continue;
        }
        note_flow(self, *link, now, &seen);
        link = &(*link)->next;
    }
    return seen;
}

static bool may_run(const scheduler *self, const flow *asker, const survey *seen) {
    const int rank = asker->work.rank;
    if (self->running[rank] >= most_running[rank] || rank < seen->last_overdue_rank)
        return false;
    const bool would_hold_up =
        rank < seen->last_rank ||
        asker->work.seconds > fair_ratio * (seen->shortest_due[rank] + latency);
    return asker->used <= self->earned || !would_hold_up;
}

flow *scheduler_next(scheduler *self, double now) {
    if (!self->waiting_count)
        return NULL;
    const survey seen = take_survey(self, now);
    flow *best = NULL;
    for (flow *each = self->busy; each; each = each->next)
        if (each->state == FLOW_WAITING && (!best || each->used < best->used) &&
            may_run(self, each, &seen))
            best = each;
    if (!best)
        return NULL;
    /* What one flow gets beyond its share, because it holds up nobody, all others may have too. */
    self->earned = fmax(self->earned, best->used) + best->work.seconds / self->busy_count;
    best->used += best->work.seconds;
    best->began_at = self->spent;
    best->state = FLOW_RUNNING;
    self->waiting_count--;
    self->running[best->work.rank]++;
    return best;
}
