/* Takes the caller's own arrays into a system's region, and out of it. */
#ifndef CLIENT_OWN_ARRAYS_H
#define CLIENT_OWN_ARRAYS_H

#include "client/lib/handles.h"

/* Whether a GPU reads and writes the system's region itself. */
bool own_arrays_meet_gpu(const coulomb_system *system);

/* For the next ticket, which must then be submitted. Returns its REGION_* bits. */
uint32_t own_arrays_store(coulomb_system *system, region_inputs inputs);

/* The REGION_* bits for the outputs of the system's step, which depend on the daemon. */
uint32_t own_arrays_flags(const coulomb_system *system);

/* After a step that has succeeded. */
void own_arrays_fetch(const coulomb_system *system);

#endif
