/* Takes the caller's own arrays to where the engine reads them, and brings the outputs back. Each
 * call is about the system's step. */
#ifndef CLIENT_OWN_ARRAYS_H
#define CLIENT_OWN_ARRAYS_H

#include "client/lib/handles.h"

/* Chooses the route, and imports the views. Nothing else has been stored if this fails. */
coulomb_status own_arrays_take_views(coulomb_system *system, fault *why);

/* Stores the other inputs, and adds their flags to the step's. */
coulomb_status own_arrays_store(coulomb_system *system, fault *why);

/* Settles the flags that depend on the engine, and returns them all. */
uint32_t own_arrays_flags(coulomb_system *system, bool brings_all);

/* Once the step is under way, helps a GPU to read positions that were written in place. */
void own_arrays_offer(const coulomb_system *system);

/* After it has succeeded. */
coulomb_status own_arrays_fetch(coulomb_system *system, fault *why);

#endif
