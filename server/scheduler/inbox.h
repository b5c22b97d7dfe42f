/* How the daemon's threads hand systems and batches to each other. Notes live inside those, so
 * posting one cannot fail. */
#ifndef SERVER_SCHEDULER_INBOX_H
#define SERVER_SCHEDULER_INBOX_H

#include "protocol/model/fault.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum note_kind {
    NOTE_CREATE,    /* front to planner */
    NOTE_CREATED,   /* planner to front */
    NOTE_WATCH,     /* front to dispatcher */
    NOTE_CALL,      /* front to dispatcher, for a dormant system */
    NOTE_REPLAN,    /* dispatcher to planner */
    NOTE_REPLANNED, /* planner to dispatcher */
    NOTE_STEPPED,   /* dispatcher to front, for a step that came as a message */
    NOTE_CHANGE,    /* front to dispatcher, and on to a planner: new parameters */
    NOTE_CHANGED,   /* back the same way */
    NOTE_RETIRE,    /* front to dispatcher */
    NOTE_RETIRED,   /* dispatcher to front */
    NOTE_DESTROY,   /* front to planner */
    NOTE_DESTROYED, /* planner to front */
    NOTE_REST,      /* front to planner, about no system */
    NOTE_BATCH,     /* front to batch worker */
    NOTE_BATCHED,   /* batch worker to front */
    NOTE_FREE_DESK, /* front to batch worker */
} note_kind;

typedef struct note {
    struct note *next;
    note_kind kind;
    struct resident *system; /* NULL in a note about none */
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

/* Sleeps until the bell rings, which it silences, or the deadline. Check for notes afterwards. */
void inbox_sleep(const inbox *box, double deadline);

/* For threads that share an inbox: sleeps until there is a note. NULL once it is empty and they are
 * to stop. With a rank, it takes the first note of the lowest. */
note *inbox_await(inbox *box, const atomic_bool *is_stopping, int (*rank)(const note *));

#endif
