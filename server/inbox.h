/* How the daemon's threads hand systems to each other. Notes live inside their system, so posting
 * one cannot fail. */
#ifndef SERVER_INBOX_H
#define SERVER_INBOX_H

#include "protocol/fault.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum note_kind {
    NOTE_CREATE,    /* front to planner */
    NOTE_CREATED,   /* planner to front */
    NOTE_WATCH,     /* front to dispatcher */
    NOTE_REPLAN,    /* dispatcher to planner */
    NOTE_REPLANNED, /* planner to dispatcher */
    NOTE_STEPPED,   /* dispatcher to front, for a step that came as a message */
    NOTE_RETIRE,    /* front to dispatcher */
    NOTE_RETIRED,   /* dispatcher to front */
    NOTE_DESTROY,   /* front to planner */
} note_kind;

typedef struct note {
    struct note *next;
    note_kind kind;
    struct resident *system;
} note;

typedef struct inbox {
    pthread_mutex_t lock;
    note *_Atomic first;
    note *last;
    int bell; /* an eventfd: readable from a post or ring until inbox_silence */
} inbox;

coulomb_status inbox_open(inbox *box, fault *why);

void inbox_post(inbox *box, note *carrier, note_kind kind, struct resident *system);
void inbox_ring(const inbox *box);

/* NULL if it is empty, which it learns without locking. */
note *inbox_take(inbox *box);

void inbox_silence(const inbox *box);

/* Sleeps until the bell rings, and silences it. Check for notes afterwards. */
void inbox_sleep(const inbox *box);

#endif
