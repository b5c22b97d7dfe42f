#include "client/cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

static bool bar_is_drawn;

void say(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    progress_erase();
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

bool succeeded(coulomb_status status) {
    return status == COULOMB_OK || COMPLAIN("%s", coulomb_last_error());
}

void *resize(void *array, size_t count, size_t size) {
    void *resized = reallocarray(array, count ? count : 1, size);
    if (!resized) {
        say("out of memory");
        exit(EXIT_FAILURE);
    }
    return resized;
}

coulomb_server_info server_of(const coulomb_connection *connection) {
    coulomb_server_info server = COULOMB_INIT(coulomb_server_info);
    coulomb_get_server_info(connection, &server);
    return server;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void progress_show(double share, long frames) {
    if (!isatty(STDERR_FILENO))
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH ? '#' : '.';
    if (share >= 0)
        fprintf(stderr, "\r[%s] %3.0f%%  frame %ld", bar, 100 * share, frames);
    else
        fprintf(stderr, "\rframe %ld", frames);
    bar_is_drawn = true;
}

void progress_erase(void) {
    if (bar_is_drawn)
        fputs("\r\033[K", stderr);
    bar_is_drawn = false;
}
