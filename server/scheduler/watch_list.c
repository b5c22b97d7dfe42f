#include "server/scheduler/watch_list.h"

#include "server/daemon.h"

static resident *watched;

resident **watch_list_head(void) {
    return &watched;
}

static void mark_asleep(const resident *system, bool is_asleep) {
    atomic_store(&resident_door(system)->header->daemon_asleep, is_asleep);
}

void watch_list_mark_asleep(bool is_asleep) {
    for (const resident *system = watched; system; system = system->watch.next_watched)
        mark_asleep(system, is_asleep);
}

void watch_list_wake(resident *system, double now) {
    system->watch.quiet_since = now;
    if (system->watch.is_watched)
        return;
    system->watch.is_watched = true;
    system->is_dormant = false;
    mark_asleep(system, false);
    resident **end = &watched; /* a round that is under way must not lose its place */
    while (*end)
        end = &(*end)->watch.next_watched;
    system->watch.next_watched = NULL;
    *end = system;
}

static bool has_ticket_after(const resident *system, uint32_t ticket) {
    return atomic_load(&resident_door(system)->header->submitted) != ticket;
}

static bool is_at_work(const resident *system) {
    return system->watch.state != RESIDENT_IDLE || system->watch.is_retiring ||
           system->place.is_waiting || (system->led && system->led->waiting);
}

bool watch_list_let_rest(resident **link, double now) {
    resident *system = *link;
    if (is_at_work(system))
        system->watch.quiet_since = now;
    if (now - system->watch.quiet_since < QUIET_SECONDS)
        return false;
    system->last_ticket = system->has_seat ? system->place.ticket : system->watch.ticket;
    system->is_dormant = true;
    mark_asleep(system, true);
    if (has_ticket_after(system, system->last_ticket)) { /* its client may not have rung */
        system->is_dormant = false;
        mark_asleep(system, false);
        return false;
    }
    system->watch.is_watched = false;
    *link = system->watch.next_watched;
    return true;
}

void watch_list_call(resident *system) {
    if (!system->is_dormant || system->front.is_leaving)
        return;
    const uint32_t ticket = system->last_ticket;
    const bool has_news = has_ticket_after(system, ticket) ||
                          (!system->has_seat && region_stored_bytes(&system->memory, ticket + 1));
    if (has_news && !atomic_exchange(&system->is_called, true))
        inbox_post(&the_daemon.dispatcher, &system->watch_note, NOTE_CALL, system);
}
