/* The threads that compute steps, each with an OpenMP team. Short, middling and long steps have a
 * queue each, so that a small system does not wait behind a large one. */
#ifndef KERNELS_CPU_QUEUES_H
#define KERNELS_CPU_QUEUES_H

#include "protocol/model/fault.h"

#include <pthread.h>
#include <stdbool.h>

enum { QUEUES = 3 };

typedef struct task {
    void (*run)(void *argument); /* the task may be gone once this is under way */
    void *argument;
    struct task *next;
} task;

typedef struct queue {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    task *first, *last;
    bool is_stopping;
} queue;

/* Starts zeroed. */
typedef struct queues {
    queue line[QUEUES];
    int started;
} queues;

/* Call queues_stop whatever the outcome. */
coulomb_status queues_start(queues *self, fault *why);
void queues_stop(queues *self);

/* The effort is the seconds that one thread is expected to spend. */
void queues_add(queues *self, task *work, double effort);

/* Runs it on the last thread, and waits. */
void queues_call(queues *self, void (*run)(void *argument), void *argument);

#endif
