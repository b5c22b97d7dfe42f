/* Whether floats may judge on which side of a cutoff a pair lies, where the force jumps. */
#ifndef KERNELS_TUNE_JUMPS_H
#define KERNELS_TUNE_JUMPS_H

#include "kernels/model/snapshot.h"

/* What matters here of a channel's snapshot. A choice keeps it, to judge new parameters by. */
typedef struct packing {
    int atoms;
    double density, force_floor, rms_charge;
} packing;

void packing_of(const snapshot planned[CHANNELS], packing out[CHANNELS]);

/* Whether misjudged pairs could use up the tolerance: one, and thrice as many as are expected. No
 * measurement would tell, since most steps have none. */
bool jumps_too_far(const topology *fixed, const packing packed[CHANNELS]);

#endif
