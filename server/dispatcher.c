/* The thread that takes each step from its region to the engine and back. It never blocks while
 * there is work, and uses no processor time while there is none. */
#include "protocol/clock.h"
#include "protocol/validate.h"
#include "server/daemon.h"
#include "server/resident.h"

#include <sched.h>
#include <string.h>

/* Waking costs tens of microseconds, so a GPU's dispatcher spins through a client's own work. */
static const double spin_seconds = 10e-3;

/* A check, a longer pair list and new charges may each need the planner. More means that the inputs
 * are moving. */
enum { MOST_PLANS_IN_A_STEP = 3 };

enum {
    KNOWN_FLAGS = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | REGION_NEW_POSITIONS |
                  REGION_NEW_CHARGES | REGION_POTENTIALS | REGION_NARROW_FORCES,
};

static resident *watched;

static void end_step(resident *system, const fault *failure) {
    system->state = RESIDENT_IDLE;
    if (!failure) {
        system->steps++;
        system->notes = 0;
    }
    region_finish(system->memory.header, system->step.ticket, failure);
    if (!system->is_shared)
        inbox_post(&the_daemon.front, &system->step_note, NOTE_STEPPED, system);
    if (failure)
        exit_if_device_is_broken(failure);
}

static void follow(resident *system, step_state state) {
    if (state == STEP_RUNNING) {
        system->state = RESIDENT_RUNNING;
    } else if (state == STEP_NEEDS_PLAN && system->plans_this_step++ < MOST_PLANS_IN_A_STEP) {
        system->state = RESIDENT_PLANNING;
        inbox_post(&the_daemon.planners, &system->planning_note, NOTE_REPLAN, system);
    } else {
        end_step(system, state == STEP_DONE ? NULL : &system->failure);
    }
}

static void launch(resident *system) {
    if (system->notes) /* before the device can tell the client that the step is done */
        system->memory.header->notes = system->notes;
    follow(system, engine_submit(system->engine, &system->step, &system->failure));
}

static coulomb_status check_step(const resident *system, uint32_t flags, fault *why) {
    const region_inputs inputs = {.probe_positions = system->memory.probe_positions,
                                  .probe_count = system->step.probe_count,
                                  .lambda = system->step.lambda};
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "step flags %#x are not supported",
                    flags & ~(uint32_t)KNOWN_FLAGS);
    return validate_step(&inputs, &system->memory.shape, why);
}

static void begin_step(resident *system, uint32_t ticket) {
    const volatile region_header *header = system->memory.header;
    const uint32_t flags = header->flags;
    const bool was_announced = ticket == system->step.ticket + 1 && (flags & REGION_NEW_POSITIONS);
    system->step = (step_request){
        .flags = (flags & COULOMB_STEP_ENERGY ? STEP_ENERGY : 0) |
                 (flags & REGION_POTENTIALS ? STEP_POTENTIALS : 0) |
                 (flags & REGION_NARROW_FORCES ? STEP_NARROW_FORCES : 0) |
                 (flags & REGION_NEW_POSITIONS ? STEP_NEW_POSITIONS : 0) |
                 (flags & REGION_NEW_CHARGES ? STEP_NEW_CHARGES : 0),
        .ticket = ticket,
        .lambda = header->lambda,
        .probe_count = header->probe_count,
        .check = flags & COULOMB_STEP_CHECK,
        .forwarded_bytes = was_announced ? system->forwarded_bytes : 0,
    };
    system->forwarded_bytes = 0;
    memcpy(system->step.cell, system->memory.header->cell, sizeof system->step.cell);
    system->plans_this_step = 0;
    engine_note_inputs(system->engine, system->step.flags);
    if (check_step(system, flags, &system->failure) == COULOMB_OK)
        launch(system);
    else
        end_step(system, &system->failure);
}

/* It only grows, and by whole pieces, so no client can make much work of it. */
static bool forward_positions(resident *system) {
    const size_t stored = region_stored_bytes(&system->memory, system->step.ticket + 1);
    if (stored <= system->forwarded_bytes ||
        !engine_forward_positions(system->engine, system->forwarded_bytes, stored))
        return false;
    system->forwarded_bytes = stored;
    return true;
}

/* Returns whether anything happened. */
static bool advance(resident *system) {
    bool moved = false;
    if (system->state == RESIDENT_RUNNING) {
        const step_state state = engine_poll(system->engine, &system->failure);
        moved = state != STEP_RUNNING;
        if (moved)
            follow(system, state);
    }
    if (system->state != RESIDENT_IDLE || system->is_retiring)
        return moved;
    const uint32_t ticket = atomic_load(&system->memory.header->submitted);
    if (ticket == system->step.ticket)
        return forward_positions(system) || moved;
    begin_step(system, ticket);
    return true;
}

static void read_note(const note *mail) {
    resident *system = mail->system;
    if (mail->kind == NOTE_WATCH) {
        system->next_watched = watched;
        watched = system;
    } else if (mail->kind == NOTE_RETIRE) {
        system->is_retiring = true;
    } else if (system->failure.status != COULOMB_OK) {
        end_step(system, &system->failure);
    } else {
        system->step.check = false;
        system->step.forwarded_bytes = 0; /* they went to buffers that may be gone */
        launch(system);
    }
}

/* One look at everything. Returns whether anything happened. */
static bool make_round(bool *any_running) {
    bool moved = false;
    for (const note *mail; (mail = inbox_take(&the_daemon.dispatcher)); moved = true)
        read_note(mail);
    *any_running = false;
    for (resident **link = &watched; *link;) {
        resident *system = *link;
        moved |= advance(system);
        *any_running |= system->state == RESIDENT_RUNNING;
        if (system->is_retiring && system->state == RESIDENT_IDLE) {
            *link = system->next_watched;
            inbox_post(&the_daemon.front, &system->retire_note, NOTE_RETIRED, system);
        } else {
            link = &system->next_watched;
        }
    }
    return moved;
}

static void mark_asleep(uint32_t asleep) {
    for (const resident *system = watched; system; system = system->next_watched)
        atomic_store(&system->memory.header->daemon_asleep, asleep);
}

static void sleep_until_rung(void) {
    bool any_running;
    mark_asleep(1);
    if (!make_round(&any_running))
        inbox_sleep(&the_daemon.dispatcher);
    mark_asleep(0);
}

void *dispatcher_run(void *unused) {
    double last_busy = 0, last_yield = 0;
    while (!the_daemon.is_stopping) {
        bool any_running;
        const bool moved = make_round(&any_running);
        const double now = clock_seconds();
        if (moved || any_running)
            last_busy = now;
        if (moved) {
            last_yield = now;
        } else if (!the_daemon.engine.needs_polling || now - last_busy > spin_seconds) {
            sleep_until_rung();
        } else if (now - last_yield > DISPATCHER_TURN_SECONDS) {
            sched_yield(); /* a client may be waiting for this core */
            last_yield = now;
        } else {
            spin_pause();
        }
    }
    return unused;
}
