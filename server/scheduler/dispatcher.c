/* The thread that takes each step from its region to the engine and back. It never blocks while
 * there is work, and uses no processor time while there is none. */
#include "protocol/model/clock.h"
#include "protocol/wire/validate.h"
#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/scheduler/watch_list.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* A full check, a longer pair list, a measurement and a new choice may each need the planner. More
 * means that the inputs are moving. */
enum { MOST_PLANS_IN_A_STEP = 5 };

enum {
    KNOWN_FLAGS = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | REGION_NEW_POSITIONS |
                  REGION_NEW_CHARGES | REGION_POTENTIALS | REGION_NARROW_FORCES,
};

/* The start of the latest round, or of the oldest step on a GPU; infinite during sleep. */
static _Atomic double waiting_since = INFINITY;

double dispatcher_seconds_waiting(void) {
    return clock_seconds() - waiting_since;
}

/* Only this thread writes these counts, so they need no locked instruction. */
static void add_to(_Atomic uint64_t *count, uint64_t more) {
    atomic_store_explicit(count, *count + more, memory_order_relaxed);
}

static void count_step(resident *system) {
    const uint64_t nanoseconds = (uint64_t)(1e9 * (clock_seconds() - system->began));
    int bucket = 0;
    for (uint64_t bound = FIRST_STEP_BUCKET_NANOSECONDS;
         nanoseconds > bound && bucket < STEP_BUCKETS - 1; bound *= STEP_BUCKET_RATIO)
        bucket++;
    add_to(&the_counters.steps[bucket], 1);
    add_to(&the_counters.step_nanoseconds, nanoseconds);
    add_to(&system->steps, 1);
}

static void end_step(resident *system, const fault *failure) {
    system->state = RESIDENT_IDLE;
    if (failure) {
        exit_if_device_is_broken(failure);
        add_to(&the_counters.failed_steps, 1);
    } else {
        count_step(system);
        system->notes = 0;
    }
    if (!failure && (system->step.flags & STEP_TIMED)) /* a new plan has to be prepared anew */
        system->timing =
            engine_get_timings(system->engine, system->stage_seconds) ? TIMING_DONE : TIMING_WANTED;
    region_finish(system->memory.header, system->step.ticket, failure);
    if (!system->is_shared && !system->led)
        inbox_post(&the_daemon.front, &system->step_note, NOTE_STEPPED, system);
}

static inbox *crew_for(const resident *system, note_kind task) {
    if (task == NOTE_TIME || engine_need(system->engine) == NEEDS_ROOM)
        return &the_daemon.chores;
    if (engine_need(system->engine) != NEEDS_MEASUREMENT)
        return &the_daemon.new_choices;
    return resident_is_small(system) ? &the_daemon.small_checks : &the_daemon.large_checks;
}

static void send_to_planner(resident *system, note_kind task) {
    system->state = RESIDENT_PLANNING;
    inbox_post(crew_for(system, task), &system->planning_note, task, system);
}

static void follow(resident *system, step_state state) {
    if (state == STEP_RUNNING) {
        system->state = RESIDENT_RUNNING;
        return;
    }
    turns_end(&system->turns, clock_seconds());
    if (state != STEP_NEEDS_PLAN) {
        end_step(system, state == STEP_DONE ? NULL : &system->failure);
    } else if (system->plans_this_step++ < MOST_PLANS_IN_A_STEP) {
        send_to_planner(system, NOTE_REPLAN);
    } else {
        fault_format(
            &system->failure, COULOMB_E_STATE,
            "the step outgrew %d plans in a row: its arrays changed while it was in flight",
            MOST_PLANS_IN_A_STEP);
        end_step(system, &system->failure);
    }
}

static void launch(resident *system, double now) {
    if (system->notes) /* before the device can tell the client that the step is done */
        system->memory.header->notes = system->notes;
    system->launched = now;
    follow(system, engine_submit(system->engine, &system->step, &system->failure));
}

static void queue(resident *system, double now) {
    system->state = RESIDENT_QUEUED;
    turns_ask(&system->turns, engine_step_demand(system->engine), now);
    if (system->turns.is_granted)
        launch(system, now);
}

static coulomb_status check_step(const resident *system, uint32_t flags, fault *why) {
    const region_inputs inputs = {.probe_positions = system->memory.probe_positions,
                                  .probe_count = system->step.probe_count,
                                  .lambda = system->step.lambda};
    TRY(validate_step_flags(flags, KNOWN_FLAGS, why));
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
                 (flags & REGION_NEW_CHARGES ? STEP_NEW_CHARGES : 0) |
                 (system->timing == TIMING_PREPARED ? STEP_TIMED : 0),
        .ticket = ticket,
        .lambda = header->lambda,
        .probe_count = header->probe_count,
        .check = flags & COULOMB_STEP_CHECK,
        .forwarded_bytes = was_announced ? system->forwarded_bytes : 0,
    };
    system->forwarded_bytes = 0;
    memcpy(system->step.cell, system->memory.header->cell, sizeof system->step.cell);
    system->plans_this_step = 0;
    system->began = clock_seconds();
    engine_note_inputs(system->engine, system->step.flags);
    if (check_step(system, flags, &system->failure) == COULOMB_OK)
        queue(system, system->began);
    else
        end_step(system, &system->failure);
}

static bool begin_any_step(resident *system) {
    const uint32_t ticket = atomic_load(&system->memory.header->submitted);
    if (ticket == system->step.ticket)
        return false;
    begin_step(system, ticket);
    return true;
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
    if (system->state == RESIDENT_QUEUED && system->turns.is_granted) {
        launch(system, clock_seconds());
        return true;
    }
    if (system->state == RESIDENT_RUNNING) {
        const step_state state = engine_poll(system->engine, &system->failure);
        moved = state != STEP_RUNNING;
        if (moved)
            follow(system, state);
    }
    if (system->state != RESIDENT_IDLE)
        return moved;
    if (system->is_retiring) {
        const bool may_step = system->has_last_step || system->led;
        system->has_last_step = false;
        return (may_step && begin_any_step(system)) || moved;
    }
    if (system->timing == TIMING_WANTED) {
        send_to_planner(system, NOTE_TIME);
        return true;
    }
    return begin_any_step(system) || forward_positions(system) || moved;
}

static void read_note(const note *mail, double now) {
    resident *system = mail->system;
    watch_list_wake(system, now);
    if (mail->kind == NOTE_WATCH) {
        if (system->has_seat)
            team_seat(system);
    } else if (mail->kind == NOTE_CALL) {
        system->is_called = false;
    } else if (mail->kind == NOTE_RETIRE) {
        system->is_retiring = true;
        system->has_last_step = !system->is_cancelled;
    } else if (mail->kind == NOTE_TIMEABLE) {
        system->state = RESIDENT_IDLE;
        system->timing = system->failure.status == COULOMB_OK ? TIMING_PREPARED : TIMING_NONE;
    } else if (system->failure.status != COULOMB_OK) {
        end_step(system, &system->failure);
    } else {
        system->step.check = false;
        system->step.forwarded_bytes = 0; /* they went to buffers that may be gone */
        queue(system, clock_seconds());
    }
}

typedef struct outlook {
    double oldest;   /* launch in flight */
    double deadline; /* at which a member is late */
    bool has_queue;
} outlook;

static bool attend(resident *system, double now, outlook *ahead) {
    bool moved = system->has_seat && team_advance(system, &ahead->deadline);
    if (!resident_is_guest(system))
        moved |= advance(system);
    else if (system->place.team) /* member 0 looks for every member's patches */
        watch_list_wake(system->place.team->seated[0], now);
    if (moved)
        system->quiet_since = now;
    if (system->state == RESIDENT_RUNNING && system->launched < ahead->oldest)
        ahead->oldest = system->launched;
    ahead->has_queue |= system->state == RESIDENT_QUEUED;
    return moved;
}

/* One look at everything that is watched. Returns whether anything happened. */
static bool make_round(double now, outlook *ahead) {
    bool moved = false;
    for (const note *mail; (mail = inbox_take(&the_daemon.dispatcher)); moved = true)
        read_note(mail, now);
    *ahead = (outlook){INFINITY, INFINITY, false};
    for (resident **link = watch_list_head(); *link;) {
        resident *system = *link;
        moved |= attend(system, now, ahead);
        if (system->is_retiring && system->state == RESIDENT_IDLE && team_leave(system)) {
            moved = true; /* the other members may have steps to be refused */
            *link = system->next_watched;
            inbox_post(&the_daemon.front, &system->retire_note, NOTE_RETIRED, system);
        } else if (!watch_list_let_rest(link, now)) {
            link = &system->next_watched;
        }
    }
    return moved;
}

static void sleep_until_rung(double now) {
    outlook ahead;
    watch_list_mark_asleep(true);
    if (!make_round(now, &ahead)) {
        waiting_since = INFINITY;
        inbox_sleep(&the_daemon.dispatcher, ahead.deadline);
        waiting_since = clock_seconds();
    }
    watch_list_mark_asleep(false);
}

void *dispatcher_run(void *box) {
    (void)box;
    double last_busy = 0, last_yield = 0;
    while (!the_daemon.is_stopping) {
        outlook ahead;
        const double now = clock_seconds();
        const bool moved = make_round(now, &ahead);
        /* A step on the CPU may rightly take minutes. */
        atomic_store_explicit(&waiting_since,
                              the_daemon.engine.needs_polling && ahead.oldest < now ? ahead.oldest
                                                                                    : now,
                              memory_order_relaxed);
        if (moved || isfinite(ahead.oldest) || ahead.has_queue)
            last_busy = now;
        if (moved) {
            last_yield = now;
        } else if (!the_daemon.engine.needs_polling || now - last_busy > QUIET_SECONDS) {
            sleep_until_rung(now);
        } else if (now - last_yield > DISPATCHER_TURN_SECONDS) {
            if (ahead.has_queue)
                turns_look(now);
            sched_yield(); /* a client may be waiting for this core */
            last_yield = now;
        } else {
            spin_pause();
        }
    }
    return NULL;
}
