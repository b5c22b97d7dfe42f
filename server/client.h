/* A connection as the daemon sees it, whichever carrier brings it. Front thread only. */
#ifndef SERVER_CLIENT_H
#define SERVER_CLIENT_H

#include "server/resident.h"

typedef struct client client;

typedef struct carrier {
    const char *name;
    bool can_share; /* can pass a file descriptor */
    /* Never blocks. Copies the frames and duplicates fd, unless that is -1. False if the client is
     * gone or has stopped reading. */
    bool (*send)(client *to, const frames *parts, int fd);
    void (*destroy)(client *gone);
} carrier;

/* The first member of each carrier's own struct. */
struct client {
    const carrier *via;
    long pid, uid; /* -1 if unknown */

    client *next;
    uint64_t number;
    bool has_greeted;
    bool is_gone; /* anyone may set it; clients_sweep does the rest */
    resident *systems;
    int system_count;
    struct batch_desk *desk; /* NULL until its first batch */
};

/* Takes a client whose first three members are set. Past the limit, tells it so and marks it gone.
 */
void client_admit(client *newcomer);

void client_reply(client *to, const message *reply, int fd);
void client_refuse(client *to, uint64_t request_id, const fault *why);

/* Takes a new system and sends it to be planned. */
void client_add_system(client *owner, resident *system);

/* Lets go of a system. It lives until its work has ended. */
void client_drop_system(resident *system);

/* The last that the front thread sees of a system that has been dropped. */
void clients_bury_system(resident *system);

client *clients_first(void);

/* Destroys the clients that are gone, and drops their systems and batches. */
void clients_sweep(void);

/* Those that have been added and not yet buried. */
int clients_live_systems(void);

#endif
