/* The threads that create, replan, change and destroy systems, away from any step's path. */
#include "server/scheduler/planner.h"

#include "server/daemon.h"
#include "server/scheduler/resident.h"
#include "server/transport/events.h"

#include <malloc.h>

static const double seconds_until_rest = 3;

static timer rest_timer = {.source.fd = -1};
static note rest_note;
static atomic_bool is_rest_posted;

static void ask_for_rest(void) {
    if (!atomic_exchange(&is_rest_posted, true))
        inbox_post(&the_daemon.chores, &rest_note, NOTE_REST, NULL);
}

coulomb_status planners_open(fault *why) {
    return timer_open(&rest_timer, ask_for_rest, why);
}

void planners_close(void) {
    events_drop(&rest_timer.source);
}

void planners_note_work(void) {
    timer_start(&rest_timer, seconds_until_rest);
}

static void rest(void) {
    is_rest_posted = false;
    engine_rest(the_daemon.engine);
    if (accounts_held(RESOURCE_SYSTEMS) == 0)
        malloc_trim(0);
}

static void carry_out(const note *task) {
    static const struct {
        void (*work)(resident *system);
        inbox *asker;
        note_kind answer;
    } tasks[] = {
        [NOTE_CREATE] = {resident_plan, &the_daemon.front, NOTE_CREATED},
        [NOTE_REPLAN] = {resident_replan, &the_daemon.dispatcher, NOTE_REPLANNED},
        [NOTE_CHANGE] = {resident_set_parameters, &the_daemon.dispatcher, NOTE_CHANGED},
        [NOTE_DESTROY] = {resident_release, &the_daemon.front, NOTE_DESTROYED},
    };
    resident *system = task->system;
    const note_kind kind = task->kind;
    system->payer->plannings++;
    tasks[kind].work(system);
    system->payer->plannings--;
    exit_if_device_is_broken(&system->work.failure);
    inbox_post(tasks[kind].asker, &system->planning_note, tasks[kind].answer, system);
    planners_note_work();
}

/* So that one user's many systems do not all go ahead of another's. */
static int users_plannings(const note *task) {
    return task->system ? task->system->payer->plannings : 0;
}

void *planner_run(void *box) {
    for (const note *task; (task = inbox_await(box, &the_daemon.is_stopping, users_plannings));)
        if (task == &rest_note)
            rest();
        else
            carry_out(task);
    return NULL;
}
