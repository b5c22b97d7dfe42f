/* The thread that takes each step from its region to the engine, and gives it the turns and the
 * planners that the engine asks for. It never blocks while there is work, and uses no processor
 * time while there is none. */
#include "protocol/model/clock.h"
#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/scheduler/watch_list.h"

#include <math.h>
#include <sched.h>
#include <string.h>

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
    const uint64_t nanoseconds = (uint64_t)(1e9 * (clock_seconds() - system->watch.began));
    int bucket = 0;
    for (uint64_t bound = FIRST_STEP_BUCKET_NANOSECONDS;
         nanoseconds > bound && bucket < STEP_BUCKETS - 1; bound *= STEP_BUCKET_RATIO)
        bucket++;
    add_to(&the_counters.steps[bucket], 1);
    add_to(&the_counters.step_nanoseconds, nanoseconds);
    add_to(&system->steps, 1);
}

static void end_step(resident *system, const fault *failure) {
    system->watch.state = RESIDENT_IDLE;
    if (failure) {
        exit_if_device_is_broken(failure);
        add_to(&the_counters.failed_steps, 1);
    } else {
        count_step(system);
    }
    if (!failure && system->watch.is_timed)
        system->timing = engine_get_timings(system->work.engine, system->stage_seconds)
                             ? TIMING_DONE
                             : TIMING_NONE;
    region_finish(system->memory.header, system->watch.ticket, failure);
    if (!system->is_shared && !system->led)
        inbox_post(&the_daemon.front, &system->step_note, NOTE_STEPPED, system);
}

static inbox *checkers_of(const resident *system) {
    return resident_is_small(system) ? &the_daemon.small_checks : &the_daemon.large_checks;
}

static inbox *crew_for(const resident *system) {
    const plan_need need = engine_need(system->work.engine);
    if (need == NEEDS_ROOM || need == NEEDS_PREPARATION)
        return &the_daemon.chores;
    return need == NEEDS_MEASUREMENT ? checkers_of(system) : &the_daemon.new_choices;
}

/* For a step that does not run yet, or any more. */
static void follow(resident *system, step_state state, double now) {
    if (state == STEP_READY) {
        system->watch.state = RESIDENT_QUEUED;
        turns_ask(&system->work.turns, engine_step_demand(system->work.engine), now);
    } else if (state == STEP_NEEDS_PLANNER) {
        system->watch.state = RESIDENT_PLANNING;
        inbox_post(crew_for(system), &system->planning_note, NOTE_REPLAN, system);
    } else {
        end_step(system, state == STEP_DONE ? NULL : &system->work.failure);
    }
}

/* For a step that has a turn. Returns whether that has ended. */
static bool follow_turn(resident *system, step_state state) {
    if (state == STEP_RUNNING)
        return false;
    const double now = clock_seconds();
    turns_end(&system->work.turns, now);
    if (state == STEP_READY && system->is_cancelled) { /* a solver's further iterations */
        fault_format(&system->work.failure, COULOMB_E_STATE,
                     "the system was destroyed before its solver had converged");
        state = STEP_FAILED;
    }
    follow(system, state, now);
    return true;
}

static bool launch_if_granted(resident *system) {
    if (system->watch.state != RESIDENT_QUEUED || !system->work.turns.is_granted)
        return false;
    system->watch.state = RESIDENT_RUNNING;
    system->watch.launched = clock_seconds();
    follow_turn(system, engine_launch(system->work.engine, &system->work.failure));
    return true;
}

/* The notes go first, since the device may tell the client that the step is done. */
static void go_on(resident *system, step_state state, double now) {
    const uint32_t notes = engine_step_notes(system->work.engine);
    if (notes)
        system->memory.header->notes = notes;
    follow(system, state, now);
    launch_if_granted(system);
}

static void begin_step(resident *system, uint32_t ticket) {
    const volatile region_header *header = system->memory.header;
    step_request request = {
        .flags = header->flags,
        .lambda = header->lambda,
        .probe_count = header->probe_count,
        .done_value = ticket,
        .is_timed = system->timing == TIMING_WANTED,
        .was_forwarded = ticket == system->watch.ticket + 1,
    };
    memcpy(request.cell, system->memory.header->cell, sizeof request.cell);
    if ((request.flags & REGION_ON_DEVICE) && system->twins.are_there) {
        request.flags &= ~(uint32_t)REGION_ON_DEVICE;
        request.on_device = &system->twins.arrays;
    }
    if (system->led)
        request.on_device = engine_assembled_arrays(system->led->assembler);
    system->watch.ticket = ticket;
    system->watch.is_timed = request.is_timed;
    system->watch.began = clock_seconds();
    go_on(system, engine_begin_step(system->work.engine, &request, &system->work.failure),
          system->watch.began);
}

static bool begin_any_step(resident *system) {
    const uint32_t ticket = atomic_load(&system->memory.header->submitted);
    if (ticket == system->watch.ticket)
        return false;
    begin_step(system, ticket);
    return true;
}

/* It only grows, and by whole pieces, so no client can make much work of it. */
static bool forward_positions(resident *system) {
    return engine_forward_positions(system->work.engine,
                                    region_stored_bytes(&system->memory, system->watch.ticket + 1));
}

/* It has waited for the system to be idle, since a client may see a step's end before we do. */
static void begin_change(resident *system) {
    system->watch.awaits_change = false;
    system->watch.state = RESIDENT_PLANNING;
    inbox_post(checkers_of(system), &system->planning_note, NOTE_CHANGE, system);
}

/* Returns whether anything happened. */
static bool advance(resident *system) {
    if (launch_if_granted(system))
        return true;
    const bool moved =
        system->watch.state == RESIDENT_RUNNING &&
        follow_turn(system, engine_poll(system->work.engine, false, &system->work.failure));
    if (system->watch.state != RESIDENT_IDLE)
        return moved;
    if (system->watch.awaits_change) {
        begin_change(system);
        return true;
    }
    if (system->watch.is_retiring) {
        const bool may_step = system->watch.has_last_step || system->led;
        system->watch.has_last_step = false;
        return (may_step && begin_any_step(system)) || moved;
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
    } else if (mail->kind == NOTE_CHANGE) {
        system->watch.awaits_change = true;
    } else if (mail->kind == NOTE_CHANGED) {
        system->watch.state = RESIDENT_IDLE;
        inbox_post(&the_daemon.front, &system->change_note, NOTE_CHANGED, system);
    } else if (mail->kind == NOTE_RETIRE) {
        system->watch.is_retiring = true;
        system->watch.has_last_step = !system->is_cancelled;
    } else {
        go_on(system, system->work.after_plan, clock_seconds());
    }
}

typedef struct outlook {
    double oldest;   /* launch in flight */
    double deadline; /* at which a member is late */
    bool has_queue;
    int members; /* of the systems that are watched */
} outlook;

static bool attend(resident *system, double now, outlook *ahead) {
    bool moved = system->has_seat && team_advance(system, &ahead->deadline);
    if (!resident_is_guest(system))
        moved |= advance(system);
    else if (system->place.team) /* member 0 looks for every member's patches */
        watch_list_wake(system->place.team->seated[0], now);
    if (moved)
        system->watch.quiet_since = now;
    if (system->watch.state == RESIDENT_RUNNING && system->watch.launched < ahead->oldest)
        ahead->oldest = system->watch.launched;
    if (system->led && system->led->is_moving)
        ahead->oldest = fmin(ahead->oldest, system->led->moving_since);
    ahead->members += system->led ? (int)system->led->members : 0;
    ahead->has_queue |= system->watch.state == RESIDENT_QUEUED;
    return moved;
}

/* One look at everything that is watched. Returns whether anything happened. */
static bool make_round(double now, outlook *ahead) {
    bool moved = false;
    for (const note *mail; (mail = inbox_take(&the_daemon.dispatcher)); moved = true)
        read_note(mail, now);
    *ahead = (outlook){INFINITY, INFINITY, false, 0};
    for (resident **link = watch_list_head(); *link;) {
        resident *system = *link;
        moved |= attend(system, now, ahead);
        if (system->watch.is_retiring && system->watch.state == RESIDENT_IDLE &&
            team_leave(system)) {
            moved = true; /* the other members may have steps to be refused */
            *link = system->watch.next_watched;
            inbox_post(&the_daemon.front, &system->retire_note, NOTE_RETIRED, system);
        } else if (!watch_list_let_rest(link, now)) {
            link = &system->watch.next_watched;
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

/* Members are MPI ranks, which spin for each other. If they fill the cores, spinning beside one of
 * them would hold all of them back. */
static double seconds_to_spin(const outlook *ahead, int cores) {
    return ahead->members < cores ? QUIET_SECONDS : CROWDED_QUIET_SECONDS;
}

void *dispatcher_run(void *box) {
    (void)box;
    cpu_set_t allowed;
    const int cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    double last_busy = 0, last_yield = 0;
    while (!the_daemon.is_stopping) {
        outlook ahead;
        const double now = clock_seconds();
        const bool moved = make_round(now, &ahead);
        /* A step on the CPU may rightly take minutes. */
        atomic_store_explicit(&waiting_since,
                              the_daemon.info.needs_polling && ahead.oldest < now ? ahead.oldest
                                                                                  : now,
                              memory_order_relaxed);
        if (moved || isfinite(ahead.oldest) || ahead.has_queue)
            last_busy = now;
        if (moved) {
            last_yield = now;
        } else if (!the_daemon.info.needs_polling ||
                   now - last_busy > seconds_to_spin(&ahead, cores)) {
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
