/* The threads that create, replan and destroy systems, away from any step's path. */
#include "server/daemon.h"
#include "server/resident.h"

static void carry_out(const note *task) {
    resident *system = task->system;
    if (task->kind == NOTE_DESTROY) {
        resident_destroy(system);
        return;
    }
    const bool is_new = task->kind == NOTE_CREATE;
    (is_new ? resident_plan : resident_replan)(system);
    exit_if_device_is_broken(&system->failure);
    inbox_post(is_new ? &the_daemon.front : &the_daemon.dispatcher, &system->planning_note,
               is_new ? NOTE_CREATED : NOTE_REPLANNED, system);
}

void *planner_run(void *unused) {
    for (const note *task; (task = inbox_await(&the_daemon.planners, &the_daemon.is_stopping));)
        carry_out(task);
    return unused;
}
