/* The faults themselves: real ones on a GPU, and pretended ones on the CPU. */
#ifndef TESTS_FAULTY_DEVICE_H
#define TESTS_FAULTY_DEVICE_H

#include "protocol/model/fault.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A real fault is left for the real back end to find, so these two then succeed. */
coulomb_status device_break(bool waits, fault *why);
coulomb_status device_fill(bool is_full, fault *why);

bool device_pretends_to_be_broken(void);

#ifdef __cplusplus
}
#endif

#endif
