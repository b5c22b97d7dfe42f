#include "kernels/cpu/queues.h"

#include <math.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

/* The effort up to which a task goes into each queue but the last. */
static const double most_effort[QUEUES - 1] = {0.01, 0.1};

static task *next_task(queue *line) {
    pthread_mutex_lock(&line->lock);
    while (!line->first && !line->is_stopping)
        pthread_cond_wait(&line->has_work, &line->lock);
    task *work = line->first;
    if (work)
        line->first = work->next;
    pthread_mutex_unlock(&line->lock);
    return work;
}

static void *work_through(void *line) {
    for (const task *work; (work = next_task(line));)
        work->run(work->argument);
    return NULL;
}

/* The threads, and the teams that they start, take none of the process's signals. */
coulomb_status queues_start(queues *self, fault *why) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = 0;
    while (self->started < QUEUES && !error) {
        queue *line = &self->line[self->started];
        *line = (queue){.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
        error = pthread_create(&line->thread, NULL, work_through, line);
        self->started += !error;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? FAIL(why, COULOMB_E_SYSTEM, "cannot start a thread: %s", strerror(error))
                 : COULOMB_OK;
}

void queues_stop(queues *self) {
    while (self->started > 0) {
        queue *line = &self->line[--self->started];
        pthread_mutex_lock(&line->lock);
        line->is_stopping = true;
        pthread_cond_signal(&line->has_work);
        pthread_mutex_unlock(&line->lock);
        pthread_join(line->thread, NULL);
    }
}

void queues_add(queues *self, task *work, double effort) {
    int number = 0;
    while (number < QUEUES - 1 && effort > most_effort[number])
        number++;
    queue *line = &self->line[number];
    work->next = NULL;
    pthread_mutex_lock(&line->lock);
    *(line->first ? &line->last->next : &line->first) = work;
    line->last = work;
    pthread_cond_signal(&line->has_work);
    pthread_mutex_unlock(&line->lock);
}

typedef struct call {
    task inner;
    sem_t has_returned;
} call;

static void answer(void *argument) {
    call *self = argument;
    self->inner.run(self->inner.argument);
    sem_post(&self->has_returned);
}

void queues_call(queues *self, void (*run)(void *argument), void *argument) {
    call made = {.inner = {.run = run, .argument = argument}};
    sem_init(&made.has_returned, 0, 0);
    queues_add(self, &(task){.run = answer, .argument = &made}, INFINITY);
    while (sem_wait(&made.has_returned) != 0)
        continue;
    sem_destroy(&made.has_returned);
}
