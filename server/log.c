#include "server/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int least_urgent = LOG_INFO;

void log_up_to(int level) {
    least_urgent = level;
}

void log_line(int level, const char *format, ...) {
    if (level > least_urgent)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++) /* a quoted path must not forge a line */
        if ((unsigned char)*c < ' ')
            *c = '?';
    if (getenv("JOURNAL_STREAM"))
        fprintf(stderr, "<%d>%s\n", level, text);
    else
        fprintf(stderr, "coulombd: %s\n", text);
}
