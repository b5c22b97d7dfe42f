#include "kernels/cpu/queues.h"

#include <string.h>

enum { QUEUES = 3 };

/* The effort, in seconds, up to which a step goes into each queue but the last. */
static const double most_effort[QUEUES - 1] = {0.01, 0.1};

typedef struct queue {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    instance *first, *last;
    bool is_stopping;
} queue;

static queue queues[QUEUES];
static int started;
static void (*announce)(void);

static instance *next_step(queue *line) {
    pthread_mutex_lock(&line->lock);
    while (!line->first && !line->is_stopping)
        pthread_cond_wait(&line->has_work, &line->lock);
    instance *self = line->first;
    if (self)
        line->first = self->next_in_queue;
    pthread_mutex_unlock(&line->lock);
    return self;
}

static void *work_through(void *line) {
    for (instance *self; (self = next_step(line));) {
        cpu_step(self);
        atomic_store(&self->finished, true);
        announce();
    }
    return NULL;
}

coulomb_status queues_start(void (*on_step_end)(void), fault *why) {
    announce = on_step_end;
    for (; started < QUEUES; started++) {
        queue *line = &queues[started];
        *line = (queue){.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
        const int error = pthread_create(&line->thread, NULL, work_through, line);
        if (error)
            return FAIL(why, COULOMB_E_SYSTEM, "cannot start a thread: %s", strerror(error));
    }
    return COULOMB_OK;
}

void queues_stop(void) {
    while (started > 0) {
        queue *line = &queues[--started];
        pthread_mutex_lock(&line->lock);
        line->is_stopping = true;
        pthread_cond_signal(&line->has_work);
        pthread_mutex_unlock(&line->lock);
        pthread_join(line->thread, NULL);
    }
}

void queues_add(instance *self) {
    queue *line = queues;
    while (line < queues + QUEUES - 1 && self->effort > most_effort[line - queues])
        line++;
    self->next_in_queue = NULL;
    atomic_store(&self->finished, false);
    pthread_mutex_lock(&line->lock);
    *(line->first ? &line->last->next_in_queue : &line->first) = self;
    line->last = self;
    pthread_cond_signal(&line->has_work);
    pthread_mutex_unlock(&line->lock);
}
