/* A system that several members step together. Each has a region for its patch, and the dispatcher
 * acts as the one client of the whole: it puts the patches in order, and hands out the forces. */
#ifndef SERVER_MEMBERS_TEAM_H
#define SERVER_MEMBERS_TEAM_H

#include "protocol/model/time_limit.h"
#include "server/members/assembly.h"
#include "server/members/process_state.h"

struct resident;

/* One member's place. All but the first two members are the dispatcher's. */
typedef struct seat {
    uint32_t member;
    region memory;
    struct team *team;     /* NULL once any member has left */
    fault end;             /* why; it has no status if the daemon is stopping */
    process_state process; /* its client's; the front sets the pid before handing it over */
    uint32_t ticket;
    bool is_waiting;
    patch brought;
    double cell[9], lambda;
} seat;

/* It belongs to member 0's resident, which also holds the engine and the whole's region. */
typedef struct team {
    uint32_t members;
    array_shape patch_shape;
    double patience;
    bool *is_taken; /* the front thread's */

    /* The dispatcher's. */
    struct resident **seated;
    assembly whole;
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
team *team_create(uint32_t members, array_shape patch_shape, double patience);
void team_free(team *self);

/* The rest is for the dispatcher. */

void team_seat(struct resident *member);

/* Does a bounded amount of work, and returns whether there was any. Lowers *deadline to the time,
 * by clock_seconds(), at which it must be called again. */
bool team_advance(struct resident *member, double *deadline);

/* Ends the team, unless it is in the middle of a step. Returns whether the member may go. */
bool team_leave(struct resident *member);

#endif
