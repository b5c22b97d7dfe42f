/* COULOMB_FIXED64 has a fixed resolution and range, which must suit the forces. */
#ifndef CLIENT_FIXED_POINT_H
#define CLIENT_FIXED_POINT_H

#include "client/lib/handles.h"

/* At each step: its sources may make the forces of another size. */
void fixed_point_note_inputs(coulomb_system *system);

/* Whether the resolution is known to keep the step's tolerance. If not, the step must pass through
 * the region, to be judged there. */
bool fixed_point_is_known_to_suit(coulomb_system *system);

/* Of the resolution and the range, once the step's sources and forces are in the region. */
coulomb_status fixed_point_check(coulomb_system *system, fault *why);

#endif
