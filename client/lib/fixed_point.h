/* COULOMB_FIXED64 has a fixed resolution and range, which must suit the forces. */
#ifndef CLIENT_FIXED_POINT_H
#define CLIENT_FIXED_POINT_H

#include "client/lib/handles.h"

/* Refuses units in which its rounding would use up the tolerance. */
coulomb_status fixed_point_check_resolution(coulomb_system *system, fault *why);

/* Of the step's forces, in the region. */
coulomb_status fixed_point_check_range(const coulomb_system *system, fault *why);

#endif
