#include "server/admin/log_queue.h"

#include "protocol/model/time_limit.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { QUEUE_BYTES = 1 << 20, RESERVE_BYTES = 16 << 10, NOTICE_BYTES = 128 };

/* What a flush gives the reader: for each line, and in all. */
static const double seconds_for_a_line = 1, seconds_to_flush = 4;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER;
static char ring[QUEUE_BYTES], notice_prefix[LOG_PREFIX_BYTES];
static _Atomic uint64_t added, written; /* bytes since the start; changed under the lock */
static uint64_t dropped;                /* lines since the last notice */

static void append(const char *line) {
    uint64_t end = added;
    while (*line)
        ring[end++ % QUEUE_BYTES] = *line++;
    added = end;
}

static void append_any_notice(void) {
    if (!dropped)
        return;
    char notice[NOTICE_BYTES];
    snprintf(notice, sizeof notice, "%sdropped %" PRIu64 " lines while the log was not read\n",
             notice_prefix, dropped);
    append(notice);
    dropped = 0;
}

void log_queue_add(const char *line, bool is_error) {
    const size_t room = QUEUE_BYTES - NOTICE_BYTES - (is_error ? 0 : RESERVE_BYTES);
    pthread_mutex_lock(&lock);
    /* After a drop it waits for more room than one line needs, so that notices stay rare. */
    if (added - written + (dropped && !is_error ? RESERVE_BYTES : strlen(line)) > room) {
        dropped++;
    } else {
        append_any_notice();
        append(line);
        pthread_cond_signal(&has_lines);
    }
    pthread_mutex_unlock(&lock);
}

static size_t await_line(char line[LOG_LINE_BYTES]) {
    size_t size = 0;
    pthread_mutex_lock(&lock);
    while (written == added)
        pthread_cond_wait(&has_lines, &lock);
    do
        line[size] = ring[(written + size) % QUEUE_BYTES];
    while (line[size++] != '\n' && size < LOG_LINE_BYTES);
    pthread_mutex_unlock(&lock);
    return size;
}

/* A line to a write, so that daemons that share a pipe do not mix theirs. */
static void write_line(const char *line, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t more = write(STDERR_FILENO, line + done, size - done);
        if (more > 0)
            done += (size_t)more;
        else if (more < 0 && errno == EAGAIN) /* the parent has set O_NONBLOCK */
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        else if (more == 0 || errno != EINTR) /* the reader has gone */
            return;
    }
}

static void *write_lines(void *unused) {
    for (char line[LOG_LINE_BYTES];;) {
        const size_t size = await_line(line);
        write_line(line, size);
        pthread_mutex_lock(&lock);
        if (written + size == added)
            append_any_notice();
        written += size;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* With signals blocked, neither a closed pipe nor a terminal's TOSTOP affects the daemon. */
coulomb_status log_queue_start(const char prefix[LOG_PREFIX_BYTES], fault *why) {
    sigset_t all, former;
    pthread_t writer;
    memcpy(notice_prefix, prefix, sizeof notice_prefix);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    const int error = pthread_create(&writer, NULL, write_lines, NULL);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (error)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot start the log's thread: %s", strerror(error));
    pthread_detach(writer);
    return COULOMB_OK;
}

void log_queue_flush(void) {
    running_clock clock = {0};
    const time_limit end = time_limit_in(&clock, seconds_to_flush);
    for (uint64_t so_far; (so_far = written) != added;) {
        const time_limit next = time_limit_sooner(end, time_limit_in(&clock, seconds_for_a_line));
        while (written == so_far) {
            if (time_is_up(next))
                return;
            usleep(1000);
        }
        if (time_is_up(end))
            return;
    }
}
