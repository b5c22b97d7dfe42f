/* A connection as the daemon sees it, whichever carrier brings it. Front thread only. */
#ifndef SERVER_TRANSPORT_CLIENT_H
#define SERVER_TRANSPORT_CLIENT_H

#include "server/scheduler/resident.h"
#include "server/transport/events.h"

typedef struct client client;

typedef struct carrier {
    const char *name;
    bool can_share; /* can pass a file descriptor */
    /* Never blocks. Copies the frames and duplicates fd, unless that is -1. False if the client is
     * gone or has stopped reading. */
    bool (*send)(client *to, const frames *parts, int fd);
    size_t (*unsent_bytes)(const client *to);
    /* Hands over the frames of the request that is being handled. Empty without memory. */
    parcel (*keep_request)(client *from);
    void (*destroy)(client *gone);
} carrier;

/* The first member of each carrier's own struct. */
struct client {
    const carrier *via;
    long pid, uid; /* -1 if unknown */

    client *next;
    uint64_t number;
    account *payer;  /* NULL if it was turned away */
    watcher process; /* a child that it has forked may keep its socket open */
    bool has_greeted;
    bool is_gone;         /* anyone may set it; clients_sweep does the rest */
    bool is_stuck;        /* it is gone because it does not read */
    bool is_kept_waiting; /* a daemon that is stopping has ignored its request */
    resident *systems;
    int system_count;
    struct batch_desk *desk; /* NULL until its first batch */
    size_t most_held_bytes;  /* in regions, at any one time */
};

/* Takes a client whose first three members are set. One without a uid needs a user's name. Past a
 * limit, tells it so and marks it gone. */
void client_admit(client *newcomer, const char *remote_user);

void client_reply(client *to, const message *reply, int fd);
void client_refuse(client *to, uint64_t request_id, const fault *why);

/* Root and the daemon's own user see every client; others see their own user's. */
bool client_may_see(const client *asker, const account *other);

/* Call when it has gained a region. A client that reads is owed no more than its regions hold. */
void client_note_regions(client *owner);

/* Whether it can take a further system, as that request asks for it. */
coulomb_status client_check_room(const client *owner, const message *request, fault *why);

/* Takes a new system and, unless it is a guest, sends it to be planned. */
void client_add_system(client *owner, resident *system);

/* Has the dispatcher watch a new system, and answers its request with the region. */
void client_hand_over(resident *system, message *reply);

/* Its doorbell, which does not tell for which of its systems it has work. */
void client_ring(const client *ringer);

/* Lets go of a system. It lives until its work has ended. */
void client_drop_system(resident *system);

/* Lets a step in flight end and be answered, and then the system go. */
void client_retire_system(resident *system);

/* Takes the system from its owner's list, if it is still in one. */
void client_forget_system(resident *system);

client *clients_first(void);

/* NULL if it has gone. */
client *clients_find(uint64_t number);

/* Destroys the clients that are gone, and drops their systems and batches. */
void clients_sweep(void);

/* The work that they bring, for a newcomer to choose among daemons by. */
double clients_load(void);

#endif
