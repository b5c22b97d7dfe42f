#include "server/members/team.h"

#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/scheduler/resident.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FLAGS_OF_WHOLE =
        COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | WANTS_POTENTIALS | WANTS_FURTHER_OUTPUTS,
    KNOWN_FLAGS = FLAGS_OF_WHOLE | COULOMB_STEP_ABORT | BRINGS_POSITIONS | BRINGS_CHARGES |
                  PATCH_BRINGS_CHARGES_B | PATCH_BRINGS_CELL | WANTS_NARROW_FORCES,
};

team *team_create(uint32_t members, double patience) {
    team *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (team){.members = members,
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

/* For a failure outside the whole's step. */
static void give_up(team *self, const fault *why) {
    exit_if_device_is_broken(why);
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

/* Member 0's arrays without a row for each atom stay, so every step takes them. */
static patch patch_of(const seat *place, array_set inputs, uint32_t atoms) {
    const region *memory = &place->memory;
    patch part = {.arrays = memory->arrays.of[ARRAY_POSITIONS],
                  .brings = (inputs | ARRAY_BIT(ARRAY_POSITIONS)) & ~ARRAY_BIT(ARRAY_CELL),
                  .atoms = atoms,
                  .member = (uint16_t)place->member,
                  .wants_narrow_forces = place->flags & WANTS_NARROW_FORCES};
    for (array_set rest = ARRAY_RANGE(ARRAY_FORCES, ARRAY_POTENTIALS) |
                          (memory->shape.optional & MULTIPOLE_ARRAYS);
         rest;) {
        const array_name name = array_set_take(&rest);
        if (region_returns(name, place->flags, &memory->shape))
            part.wants |= ARRAY_BIT(name);
        if (place->member == 0 && array_kinds[name].row != PER_ATOM)
            part.brings |= ARRAY_BIT(name);
    }
    return part;
}

static coulomb_status read_patch(seat *place, fault *why) {
    const region *memory = &place->memory;
    const volatile region_header *header = memory->header;
    const uint32_t flags = place->flags = header->flags, atoms = header->patch_atoms;
    const array_set brought = region_patch_inputs(flags, header->patch_inputs);
    place->brought = patch_of(place, brought, atoms);
    place->is_moved = false;
    place->lambda = header->lambda;
    memcpy(place->cell, memory->header->cell, sizeof place->cell);
    step_inputs inputs = {
        .atoms = atoms, .probe_count = header->probe_count, .lambda = place->lambda};
    for (array_set named =
             brought | ARRAY_BIT(ARRAY_INDICES) | arrays_of_outputs(outputs_of_flags(flags));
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
        engine_restart_assembly(self->assembler);
    }
    place->is_waiting = true;
    if (read_patch(place, &why) != COULOMB_OK)
        give_up(self, &why);
}

/* Starts a transfer of the waiting patches that this phase has yet to move, if there are any. */
static coulomb_status move_patches(team *self, const region *whole, fault *why) {
    for (uint32_t number = 0; number < self->members; number++) {
        seat *place = waiting_at(self, number);
        if (place && !place->is_moved)
            place->is_moved =
                engine_add_patch(self->assembler, &place->brought, self->phase == TEAM_HANDING_OUT);
    }
    self->moving_since = clock_seconds();
    return engine_start_transfer(self->assembler, whole->header->narrow_unit, &self->is_moving,
                                 why);
}

static coulomb_status check_agreement(const seat *place, const seat *first, fault *why) {
    bool is_same = true;
    for (int i = 0; i < 9 && (place->flags & PATCH_BRINGS_CELL); i++)
        is_same &= place->cell[i] == first->cell[i];
    if (place == first || (is_same && place->lambda == first->lambda))
        return COULOMB_OK;
    return FAIL_OTHER_THAN_LEADERS(why, place->member,
                                   place->lambda == first->lambda ? "cell" : "lambda");
}

static coulomb_status submit_whole(team *self, const resident *creator, fault *why) {
    const seat *first = &creator->place;
    region_header *whole = creator->memory.header;
    uint32_t asked = 0, brought = 0;
    seat *place;
    for (uint32_t number = 0; number < self->members && (place = waiting_at(self, number));
         number++) {
        TRY(check_agreement(place, first, why));
        asked |= place->flags;
        place->is_moved = false;
    }
    TRY(engine_complete_assembly(self->assembler, &brought, why));
    memcpy(whole->cell, first->cell, sizeof whole->cell);
    whole->lambda = first->lambda;
    region_submit(whole, ++self->ticket, brought | (asked & FLAGS_OF_WHOLE));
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

/* Patches go to the engine as they come, so the early ones cost the step nothing. */
static bool collect(team *self, const resident *creator, double *deadline) {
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
    const bool are_all_here = self->waiting == self->members;
    coulomb_status status = move_patches(self, &creator->memory, &why);
    if (status == COULOMB_OK && !self->is_moving)
        status = are_all_here ? submit_whole(self, creator, &why) : check_time(self, &why);
    if (status != COULOMB_OK)
        give_up(self, &why);
    else if (!are_all_here && self->next_look < *deadline)
        *deadline = self->next_look;
    return moved || self->is_moving || are_all_here || status != COULOMB_OK;
}

static void share_result(const team *self, const region_header *whole) {
    for (uint32_t number = 0; number < self->members; number++) {
        region_header *header = self->seated[number]->place.memory.header;
        header->result = whole->result;
        header->notes = whole->notes;
        header->plan = whole->plan;
        header->narrow_unit = whole->narrow_unit;
    }
}

/* All are answered at once, so that a daemon's death is unlikely to leave them a step apart. */
static void hand_out(team *self, const region *whole, bool is_first) {
    fault why;
    if (move_patches(self, whole, &why) != COULOMB_OK) {
        give_up(self, &why);
        return;
    }
    if (is_first) /* while the outputs cross the bus */
        share_result(self, whole->header);
    if (!self->is_moving)
        end_step(self, NULL);
}

static void blame_leaver(const resident *member, fault *why) {
    fault_format(why, COULOMB_E_MEMBER, "member %u has left the system", member->place.member);
}

static bool await_whole(team *self, const resident *creator) {
    const region_header *whole = creator->memory.header;
    if (atomic_load(&whole->finished) != self->ticket)
        return false;
    fault why;
    if (region_outcome(whole, 0, &(coulomb_result){0}, &why) == COULOMB_OK) {
        self->phase = TEAM_HANDING_OUT;
        hand_out(self, &creator->memory, true);
        return true;
    }
    if (creator->is_cancelled) /* which has cancelled the planning too */
        blame_leaver(creator, &why);
    end_step(self, &why);
    return true;
}

/* Returns whether the transfer has ended. */
static bool follow_transfer(team *self) {
    fault why;
    bool has_ended = false;
    const coulomb_status status = engine_poll_transfer(self->assembler, &has_ended, &why);
    self->is_moving = !has_ended;
    if (status != COULOMB_OK)
        give_up(self, &why);
    return has_ended;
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
    const bool was_moving = self->is_moving;
    if (was_moving && !follow_transfer(self))
        return !the_daemon.info.needs_polling; /* a CPU's poll is a slice of the work */
    if (self->phase == TEAM_COLLECTING)
        return collect(self, member, deadline) || was_moving;
    if (self->phase == TEAM_RUNNING)
        return await_whole(self, member);
    hand_out(self, &member->memory, false);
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
    if (self->phase != TEAM_COLLECTING || self->is_moving)
        return false;
    self->has_ended = true;
    if (member->is_cancelled)
        blame_leaver(member, &self->end);
    for (uint32_t number = 0; number < self->members; number++)
        if (self->seated[number])
            unseat(self->seated[number], &self->end);
    return true;
}
