/* The calls of one client's life, each with what must hold after it. */
#ifndef TESTS_STARVE_LIFE_H
#define TESTS_STARVE_LIFE_H

#include "tests/starve/sweep.h"
#include "tests/support/multipole_sample.h"

/* What every result is held to. Loose, so that planning is quick. */
#define LIFE_TOLERANCE 1e-3

/* Sets the system that the calls create and step, and the flags that they connect with. */
void life_begin(const multipole_sample *system, const coulomb_options *given, uint32_t flags);

/* Destroys and disconnects whatever is left. */
void life_end(void);

extern const starved_call connecting, creating, stepping, timing, checking, choosing_again,
    changing, reporting, batching, batching_twice, destroying, recovering, joining;

#endif
