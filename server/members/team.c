#include "server/members/team.h"

#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/scheduler/resident.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_FLAGS = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | COULOMB_STEP_ABORT | BRINGS_POSITIONS |
                  BRINGS_CHARGES | PATCH_BRINGS_CHARGES_B | PATCH_BRINGS_CELL | WANTS_POTENTIALS |
                  WANTS_FURTHER_OUTPUTS,
};

team *team_create(uint32_t members, array_shape patch_shape, double patience) {
    team *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (team){.members = members,
                   .patch_shape = patch_shape,
                   .patience = patience,
                   .is_taken = calloc(members, sizeof(bool)),
                   .seated = calloc(members, sizeof(resident *))};
    if (self->is_taken && self->seated)
        return self;
    team_free(self);
    return NULL;
}

void team_free(team *self) {
    if (!self)
        return;
    assembly_close(&self->whole);
    free(self->is_taken);
    free(self->seated);
    free(self);
}

static void answer(resident *member, const fault *failure) {
    member->place.is_waiting = false;
    region_finish(member->place.memory.header, member->place.ticket, failure);
    if (!member->is_shared)
        inbox_post(&the_daemon.front, &member->step_note, NOTE_STEPPED, member);
}

/* NULL unless that member has brought its patch. */
static seat *waiting_at(const team *self, uint32_t number) {
    resident *member = self->seated[number];
    return member && member->place.is_waiting ? &member->place : NULL;
}

static void end_step(team *self, const fault *failure) {
    for (uint32_t number = 0; number < self->members; number++)
        if (waiting_at(self, number))
            answer(self->seated[number], failure);
    self->failure.status = COULOMB_OK;
    if (failure)
        self->failure = *failure;
    self->phase = TEAM_COLLECTING;
    self->waiting = 0;
    self->sequence++;
}

/* For a step that has not reached the engine. */
static void give_up(team *self, const fault *why) {
    the_counters.failed_steps++;
    end_step(self, why);
}

static bool has_new_ticket(seat *place) {
    const uint32_t ticket = atomic_load(&place->memory.header->submitted);
    if (place->is_waiting || ticket == place->ticket)
        return false;
    place->ticket = ticket;
    return true;
}

static coulomb_status read_patch(seat *place, fault *why) {
    const region *memory = &place->memory;
    const volatile region_header *header = memory->header;
    const uint32_t flags = header->flags;
    place->brought = (patch){.memory = memory,
                             .member = place->member,
                             .flags = flags,
                             .atoms = header->patch_atoms,
                             .inputs = region_patch_inputs(flags, header->patch_inputs)};
    place->lambda = header->lambda;
    memcpy(place->cell, memory->header->cell, sizeof place->cell);
    step_inputs inputs = {
        .atoms = place->brought.atoms, .probe_count = header->probe_count, .lambda = place->lambda};
    for (array_set named = place->brought.inputs | ARRAY_BIT(ARRAY_INDICES) |
                           arrays_of_outputs(outputs_of_flags(flags));
         named;)
        inputs.arrays.of[array_set_take(&named)] = ""; /* only its presence counts */
    fault cause;
    if (validate_step_flags(flags, KNOWN_FLAGS, &cause) != COULOMB_OK ||
        validate_step(&inputs, &memory->shape, &cause) != COULOMB_OK)
        return FAIL(why, cause.status, "member %u: %.300s", place->member, cause.text);
    if (flags & COULOMB_STEP_ABORT)
        return FAIL(why, COULOMB_E_MEMBER, "member %u has aborted the step, or brought a bad one",
                    place->member);
    return COULOMB_OK;
}

static void turn_away(const team *self, resident *member, uint64_t sequence) {
    fault why;
    fault_format(&why, COULOMB_E_MEMBER,
                 "member %u brings step %" PRIu64 ", but the others have gone on to step %" PRIu64,
                 member->place.member, sequence, self->sequence);
    const bool has_just_failed = sequence + 1 == self->sequence && self->failure.status;
    answer(member, has_just_failed ? &self->failure : &why);
}

static void receive(team *self, resident *member) {
    seat *place = &member->place;
    const uint64_t sequence = ((const volatile region_header *)place->memory.header)->sequence;
    fault why;
    if (sequence == 0) {
        fault_format(&why, COULOMB_E_INVALID, "a patch needs a sequence, counted from 1");
        answer(member, &why);
        return;
    }
    if (sequence < self->sequence) {
        turn_away(self, member, sequence);
        return;
    }
    if (sequence > self->sequence) {
        fault_format(&why, COULOMB_E_MEMBER, "member %u has gone on to step %" PRIu64,
                     place->member, sequence);
        if (self->waiting)
            give_up(self, &why);
        self->failure = why;
        self->sequence = sequence;
    }
    if (self->waiting++ == 0) {
        self->deadline = time_limit_in(&self->clock, self->patience);
        self->next_look = self->clock.read_at + fmin(self->patience, TIME_SLICE_SECONDS);
        assembly_restart(&self->whole);
    }
    place->is_waiting = true;
    if (read_patch(place, &why) != COULOMB_OK)
        give_up(self, &why);
}

/* The first waiting member's that has atoms still to be moved, and how many to move now. */
static patch *next_slice(const team *self, uint32_t *atoms) {
    for (uint32_t number = 0; number < self->members; number++) {
        seat *place = waiting_at(self, number);
        const uint32_t left = place ? place->brought.atoms - place->brought.moved : 0;
        *atoms = left < SLICE_ATOMS ? left : SLICE_ATOMS;
        if (left)
            return &place->brought;
    }
    return NULL;
}

static coulomb_status refuse_other(const seat *place, const char *what, fault *why) {
    return FAIL(why, COULOMB_E_INVALID, "member %u gives another %s than member 0", place->member,
                what);
}

static coulomb_status check_agreement(const seat *place, const seat *first, fault *why) {
    if (place == first)
        return COULOMB_OK;
    if (place->lambda != first->lambda)
        return refuse_other(place, "lambda", why);
    for (int i = 0; i < 9 && (place->brought.flags & PATCH_BRINGS_CELL); i++)
        if (place->cell[i] != first->cell[i])
            return refuse_other(place, "cell", why);
    for (array_set rest = place->brought.inputs & MULTIPOLE_ARRAYS; rest;) {
        const array_name name = array_set_take(&rest);
        if (array_kinds[name].row != PER_ATOM &&
            memcmp(place->memory.arrays.of[name], first->memory.arrays.of[name],
                   array_bytes(name, &first->memory.shape)) != 0)
            return refuse_other(place, array_kinds[name].name, why);
    }
    return COULOMB_OK;
}

/* No atom has come twice, so the count tells whether all have. */
static coulomb_status submit_whole(team *self, const seat *first, fault *why) {
    const region *whole = self->whole.memory;
    uint64_t atoms = 0;
    uint32_t flags = 0;
    array_set inputs = 0;
    seat *place;
    for (uint32_t number = 0; number < self->members && (place = waiting_at(self, number));
         number++) {
        TRY(check_agreement(place, first, why));
        atoms += place->brought.atoms;
        flags |= place->brought.flags;
        inputs |= place->brought.inputs;
        place->brought.moved = 0;
    }
    if (atoms != whole->shape.atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the patches hold %" PRIu64 " of the system's %" PRIu64 " atoms", atoms,
                    whole->shape.atoms);
    region_store_common(whole, &(step_inputs){.arrays = first->memory.arrays});
    region_store_inputs(whole, &(step_inputs){.arrays.of[ARRAY_CELL] = (void *)first->cell,
                                              .lambda = first->lambda});
    region_submit(whole->header, ++self->ticket, assembly_complete(&self->whole, flags, inputs));
    self->phase = TEAM_RUNNING;
    return COULOMB_OK;
}

/* Looks only at the first local member that is waiting, or that is not: a job is suspended as a
 * whole, and other systems wait meanwhile. A client that waits on a shared region wakes twice in a
 * slice, to see whether the daemon is still there. */
static bool is_first_stopped(const team *self, bool is_waiting) {
    for (uint32_t number = 0; number < self->members; number++) {
        resident *member = self->seated[number];
        if (member && member->place.process.pid > 0 && member->place.is_waiting == is_waiting)
            return process_is_stopped(&member->place.process, "", is_waiting && member->is_shared);
    }
    return false;
}

static coulomb_status check_time(team *self, fault *why) {
    if (clock_seconds() < self->next_look)
        return COULOMB_OK;
    const bool is_suspended = is_first_stopped(self, false) || is_first_stopped(self, true);
    if (is_suspended)
        running_clock_advance(&self->clock, 0);
    const double pause = is_suspended ? TIME_SLICE_SECONDS : time_slice(self->deadline);
    self->next_look = clock_seconds() + pause;
    if (pause > 0)
        return COULOMB_OK;
    uint32_t late = 0;
    while (waiting_at(self, late))
        late++;
    return FAIL(why, COULOMB_E_MEMBER,
                "member %u %s within %g s of the first patch of step %" PRIu64 " (member_timeout)",
                late, self->seated[late] ? "has brought nothing" : "has not joined", self->patience,
                self->sequence);
}

static bool collect(team *self, const seat *first, double *deadline) {
    bool moved = false;
    for (uint32_t number = 0; number < self->members; number++) {
        resident *member = self->seated[number];
        if (member && has_new_ticket(&member->place)) {
            receive(self, member);
            moved = true;
        }
    }
    if (!self->waiting)
        return moved;
    fault why;
    uint32_t atoms = 0;
    patch *part = next_slice(self, &atoms);
    const bool are_all_here = self->waiting == self->members;
    const coulomb_status status = part           ? assembly_take(&self->whole, part, atoms, &why)
                                  : are_all_here ? submit_whole(self, first, &why)
                                                 : check_time(self, &why);
    if (status != COULOMB_OK)
        give_up(self, &why);
    else if (!are_all_here && self->next_look < *deadline)
        *deadline = self->next_look;
    return moved || part || are_all_here || status != COULOMB_OK;
}

/* All are answered at once, so that a daemon's death is unlikely to leave them a step apart. */
static void hand_out(team *self) {
    uint32_t atoms = 0;
    patch *part = next_slice(self, &atoms);
    if (part) {
        assembly_give(&self->whole, part, atoms);
        return;
    }
    const region_header *whole = self->whole.memory->header;
    for (uint32_t number = 0; number < self->members; number++) {
        region_header *header = self->seated[number]->place.memory.header;
        header->result = whole->result;
        header->notes = whole->notes;
        header->plan = whole->plan;
    }
    end_step(self, NULL);
}

static void blame_leaver(const resident *member, fault *why) {
    fault_format(why, COULOMB_E_MEMBER, "member %u has left the system", member->place.member);
}

static bool await_whole(team *self, const resident *creator) {
    const region_header *whole = self->whole.memory->header;
    if (atomic_load(&whole->finished) != self->ticket)
        return false;
    fault why;
    if (region_outcome(whole, 0, &(coulomb_result){0}, &why) == COULOMB_OK) {
        self->phase = TEAM_HANDING_OUT;
        return true;
    }
    if (creator->is_cancelled) /* which has cancelled the planning too */
        blame_leaver(creator, &why);
    end_step(self, &why);
    return true;
}

bool team_advance(resident *member, double *deadline) {
    seat *place = &member->place;
    team *self = place->team;
    if (!self) {
        const bool is_refused = place->end.status != COULOMB_OK && has_new_ticket(place);
        if (is_refused)
            answer(member, &place->end);
        return is_refused;
    }
    if (place->member > 0)
        return false;
    if (self->phase == TEAM_COLLECTING)
        return collect(self, place, deadline);
    if (self->phase == TEAM_RUNNING)
        return await_whole(self, member);
    hand_out(self);
    return true;
}

static void unseat(resident *member, const fault *end) {
    member->place.team = NULL;
    member->place.end = *end;
    if (member->place.is_waiting && end->status != COULOMB_OK)
        answer(member, end);
}

void team_seat(resident *member) {
    team *self = member->place.team;
    if (self->has_ended)
        unseat(member, &self->end);
    else
        self->seated[member->place.member] = member;
}

/* A daemon that is stopping leaves the steps unanswered, so that the members repeat them. */
bool team_leave(resident *member) {
    team *self = member->place.team;
    if (!self)
        return true;
    if (self->phase != TEAM_COLLECTING)
        return false;
    self->has_ended = true;
    if (member->is_cancelled)
        blame_leaver(member, &self->end);
    for (uint32_t number = 0; number < self->members; number++)
        if (self->seated[number])
            unseat(self->seated[number], &self->end);
    return true;
}
