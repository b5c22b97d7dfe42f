#include "server/scheduler/inbox.h"

#include "protocol/model/clock.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

coulomb_status inbox_open(inbox *box, fault *why) {
    *box = (inbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    box->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return box->bell >= 0 ? COULOMB_OK
                          : FAIL(why, COULOMB_E_SYSTEM, "eventfd: %s", strerror(errno));
}

void inbox_post(inbox *box, note *carrier, note_kind kind, struct resident *system) {
    *carrier = (note){.kind = kind, .system = system};
    pthread_mutex_lock(&box->lock);
    if (box->first)
        box->last->next = carrier;
    else
        box->first = carrier;
    box->last = carrier;
    pthread_mutex_unlock(&box->lock);
    inbox_ring(box);
}

void inbox_ring(const inbox *box) {
    eventfd_write(box->bell, 1);
}

static note *take_by_rank(inbox *box, int (*rank)(const note *)) {
    if (!box->first)
        return NULL;
    pthread_mutex_lock(&box->lock);
    note *taken = box->first, *before = NULL;
    for (note *each = taken; rank && each && each->next && rank(taken) > 0; each = each->next)
        if (rank(each->next) < rank(taken)) {
            before = each;
            taken = each->next;
        }
    if (before && taken)
        before->next = taken->next;
    else if (taken)
        box->first = taken->next;
    if (taken == box->last)
        box->last = before;
    pthread_mutex_unlock(&box->lock);
    return taken;
}

note *inbox_take(inbox *box) {
    return take_by_rank(box, NULL);
}

void inbox_silence(const inbox *box) {
    eventfd_t rings;
    eventfd_read(box->bell, &rings);
}

void inbox_sleep(const inbox *box, double deadline) {
    poll(&(struct pollfd){.fd = box->bell, .events = POLLIN}, 1,
         isinf(deadline) ? -1 : milliseconds_until(deadline));
    inbox_silence(box);
}

note *inbox_await(inbox *box, const atomic_bool *is_stopping, int (*rank)(const note *)) {
    for (;;) {
        const bool is_last_round = *is_stopping;
        note *taken = take_by_rank(box, rank);
        /* This thread may have silenced a ring that was meant for another. */
        if (box->first || is_last_round)
            inbox_ring(box);
        if (taken || is_last_round)
            return taken;
        inbox_sleep(box, INFINITY);
    }
}
