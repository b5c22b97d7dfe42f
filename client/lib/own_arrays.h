/* Takes the caller's own arrays into a system's region, and out of it. */
#ifndef CLIENT_OWN_ARRAYS_H
#define CLIENT_OWN_ARRAYS_H

#include "client/lib/handles.h"

/* For the next ticket, which must then be submitted. Returns its REGION_* bits. */
uint32_t own_arrays_store(coulomb_system *system, region_inputs inputs, const void *forces);

/* After a step that has succeeded. */
void own_arrays_fetch(const coulomb_system *system);

#endif
