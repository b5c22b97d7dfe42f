/* Whom a system's memory is charged to. The engine's caller provides it, for any thread to use. */
#ifndef KERNELS_ENGINE_QUOTA_H
#define KERNELS_ENGINE_QUOTA_H

#include "protocol/model/fault.h"

typedef struct quota quota;
struct quota {
    /* Refuses with COULOMB_E_LIMIT, so that COULOMB_E_MEMORY means that memory has run out. */
    coulomb_status (*take)(quota *self, uint64_t bytes, fault *why);
    void (*give_back)(quota *self, uint64_t bytes);
};

#endif
