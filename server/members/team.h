/* A system that several members step together. Each has a region for its patch, and the dispatcher
 * acts as the one client of the whole: it has the engine assemble the patches, step, and hand out
 * the outputs. */
#ifndef SERVER_MEMBERS_TEAM_H
#define SERVER_MEMBERS_TEAM_H

#include "kernels/engine/engine.h"
#include "protocol/model/time_limit.h"
#include "protocol/wire/region.h"
#include "server/members/process_state.h"

struct resident;

/* One member's place. From its team on, it is the dispatcher's. */
typedef struct seat {
    uint32_t member;
    uint64_t host; /* the number of the system that a guest has asked to join */
    array_shape shape;
    region memory;
    struct team *team;     /* NULL once any member has left */
    fault end;             /* why; it has no status if the daemon is stopping */
    process_state process; /* its client's; the front sets the pid before handing it over */
    uint32_t ticket;
    bool is_waiting;

    /* Checked copies of what it has brought. */
    patch brought;
    bool is_moved; /* in this phase */
    uint32_t flags;
    double cell[9], lambda;
} seat;

/* It belongs to member 0's resident, which also holds the engine and the whole's region. */
typedef struct team {
    uint32_t members;
    double patience;
    bool *is_taken; /* the front thread's */

    /* The dispatcher's. */
    struct resident **seated;
    assembly *assembler; /* made with the engine's system */
    bool is_moving;      /* the engine is using members' regions, so no step may end */
    double moving_since;
    enum { TEAM_COLLECTING, TEAM_RUNNING, TEAM_HANDING_OUT } phase;
    uint64_t sequence; /* of the step that is under way, or the lowest that may come next */
    uint32_t waiting, ticket;
    running_clock clock; /* also leaves out the time in which a member is stopped */
    time_limit deadline; /* for the last patch, once the first has come */
    double next_look;    /* at that deadline, by clock_seconds() */
    fault failure;       /* of the step before */
    bool has_ended;
    fault end;
} team;

/* NULL if memory has run out. */
team *team_create(uint32_t members, double patience);
void team_free(team *self);

/* The rest is for the dispatcher. */

void team_seat(struct resident *member);

/* Does a bounded amount of work, and returns whether there was any. Lowers *deadline to the time,
 * by clock_seconds(), at which it must be called again. */
bool team_advance(struct resident *member, double *deadline);

/* Ends the team, unless it is in the middle of a step. Returns whether the member may go. */
bool team_leave(struct resident *member);

#endif
