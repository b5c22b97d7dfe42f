/* A status together with the message that names its cause. */
#ifndef PROTOCOL_MODEL_FAULT_H
#define PROTOCOL_MODEL_FAULT_H

#include "coulomb_types.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FAULT_TEXT_BYTES = 384 };

typedef struct fault {
    coulomb_status status;
    char text[FAULT_TEXT_BYTES];
} fault;

void fault_format(fault *why, coulomb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records the fault and yields its status. A macro, so that analysers see the failure. */
#define FAIL(why, status, ...) (fault_format(why, status, __VA_ARGS__), (coulomb_status)(status))
#define FAIL_MEMORY(why) FAIL(why, COULOMB_E_MEMORY, "out of memory")

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const coulomb_status tried_status = (call);                                                \
        if (tried_status != COULOMB_OK)                                                            \
            return tried_status;                                                                   \
    } while (0)

/* A stranger's bytes, cut short and made safe to quote in a message. */
typedef struct excerpt {
    char text[48];
} excerpt;

excerpt excerpt_of(const char *bytes, size_t length);

#ifdef __cplusplus
}
#endif

#endif
