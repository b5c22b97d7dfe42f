#include "tests/fuzz/complaints.h"

#include "client/cli/report.h"
#include "tests/fuzz/fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int complaints;

void say(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    REQUIRE(length > 0);
    complaints++;
}

/* A new array holds NaNs, so that a value which is never written is noticed. */
void *resize(void *array, size_t count, size_t size) {
    const bool is_new = !array;
    void *resized = reallocarray(array, count ? count : 1, size);
    REQUIRE(resized);
    return is_new ? memset(resized, 0xff, count * size) : resized;
}

bool explained(bool has_succeeded) {
    REQUIRE(complaints == !has_succeeded);
    complaints = 0;
    return has_succeeded;
}
