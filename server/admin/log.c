#include "server/admin/log.h"

#include "protocol/model/clock.h"
#include "server/admin/log_queue.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARING_LINES = 100, SPARING_SECONDS = 60 };

static _Atomic int least_urgent = LOG_INFO;

/* Fixed before other threads start. */
static bool is_queued, is_journal;

void log_up_to(int level) {
    least_urgent = level;
}

/* The variable alone may be inherited by a daemon whose output goes elsewhere. */
static bool goes_to_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    char *rest = NULL;
    struct stat file;
    return stream && fstat(STDERR_FILENO, &file) == 0 &&
           strtoull(stream, &rest, 10) == file.st_dev && *rest == ':' &&
           strtoull(rest + 1, NULL, 10) == file.st_ino;
}

static void format_prefix(int level, char prefix[LOG_PREFIX_BYTES]) {
    if (is_journal)
        snprintf(prefix, LOG_PREFIX_BYTES, "<%d>", level);
    else
        snprintf(prefix, LOG_PREFIX_BYTES, "coulombd: ");
}

/* A regular file needs no reader, and written directly it loses nothing in a crash. */
coulomb_status log_open(fault *why) {
    struct stat file;
    is_journal = goes_to_journal();
    if (fstat(STDERR_FILENO, &file) != 0 || S_ISREG(file.st_mode))
        return COULOMB_OK;
    char prefix[LOG_PREFIX_BYTES] = "";
    format_prefix(LOG_WARNING, prefix);
    TRY(log_queue_start(prefix, why));
    is_queued = true;
    return COULOMB_OK;
}

void log_flush(void) {
    log_queue_flush();
}

static void write_line(int level, const char *format, va_list arguments) {
    char prefix[LOG_PREFIX_BYTES], text[LOG_LINE_BYTES - 2 * LOG_PREFIX_BYTES],
        line[LOG_LINE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *c = text; *c; c++) /* a quoted path must not forge a line */
        if ((unsigned char)*c < ' ')
            *c = '?';
    format_prefix(level, prefix);
    snprintf(line, sizeof line, "%s%s\n", prefix, text);
    if (is_queued)
        log_queue_add(line, level <= LOG_ERR);
    else
        fputs(line, stderr);
}

void log_line(int level, const char *format, ...) {
    if (level > least_urgent)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}

static long count_line(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static double period_ends;
    static long lines;
    pthread_mutex_lock(&lock);
    if (clock_seconds() > period_ends) {
        period_ends = clock_seconds() + SPARING_SECONDS;
        lines = 0;
    }
    const long number = ++lines;
    pthread_mutex_unlock(&lock);
    return number;
}

void log_sparingly(int level, const char *format, ...) {
    if (level > least_urgent)
        return;
    const long number = count_line();
    if (number == SPARING_LINES + 1)
        log_line(level, "leaving out further lines about clients for up to %d s", SPARING_SECONDS);
    if (number > SPARING_LINES)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}
