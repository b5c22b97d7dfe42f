#include "server/client.h"

#include "server/batches.h"
#include "server/daemon.h"

static client *clients;
static int client_count, live_systems;

client *clients_first(void) {
    return clients;
}

int clients_live_systems(void) {
    return live_systems;
}

void client_admit(client *newcomer) {
    static uint64_t admitted;
    newcomer->number = ++admitted;
    newcomer->next = clients;
    clients = newcomer;
    if (++client_count <= MAX_CLIENTS)
        return;
    fault why;
    fault_format(&why, COULOMB_E_LIMIT, "the daemon is at its limit of %d clients", MAX_CLIENTS);
    client_refuse(newcomer, 0, &why);
    newcomer->is_gone = true;
}

void client_reply(client *to, const message *reply, int fd) {
    encoded_message encoded;
    reply_encode(reply, &encoded);
    if (!to->is_gone && !to->via->send(to, &encoded.parts, fd))
        to->is_gone = true;
}

void client_refuse(client *to, uint64_t request_id, const fault *why) {
    client_reply(to, &(message){.type = MESSAGE_ERROR, .id = request_id, .error = *why}, -1);
}

void client_add_system(client *owner, resident *system) {
    system->owner = owner;
    system->next_of_owner = owner->systems;
    owner->systems = system;
    owner->system_count++;
    live_systems++;
    inbox_post(&the_daemon.planners, &system->planning_note, NOTE_CREATE, system);
}

void client_drop_system(resident *system) {
    resident **link = &system->owner->systems;
    while (*link && *link != system)
        link = &(*link)->next_of_owner;
    *link = system->next_of_owner;
    system->owner->system_count--;
    system->owner = NULL;
    system->is_cancelled = true;
    if (system->is_ready)
        inbox_post(&the_daemon.dispatcher, &system->retire_note, NOTE_RETIRE, system);
}

void clients_bury_system(resident *system) {
    live_systems--;
    inbox_post(&the_daemon.planners, &system->planning_note, NOTE_DESTROY, system);
}

void clients_sweep(void) {
    for (client **link = &clients; *link;) {
        client *each = *link;
        if (!each->is_gone) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        client_count--;
        for (resident *system = each->systems, *next; system; system = next) {
            next = system->next_of_owner;
            client_drop_system(system);
        }
        batches_drop(each);
        each->via->destroy(each);
    }
}
