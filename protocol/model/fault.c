#include "protocol/model/fault.h"

#include <stdarg.h>
#include <stdio.h>

void fault_format(fault *why, coulomb_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    why->status = status;
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

excerpt excerpt_of(const char *bytes, size_t length) {
    excerpt safe = {{0}};
    for (size_t i = 0; i < length && i < sizeof safe.text - 1; i++)
        safe.text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
    return safe;
}
