/* How much of the device a step takes, for sharing it out. */
#ifndef KERNELS_ENGINE_DEMAND_H
#define KERNELS_ENGINE_DEMAND_H

#include "kernels/engine/backend.h"

/* The job has been laid out. */
demand demand_of_step(const job *work, const cost_model *cost);

demand demand_of_batch_part(double nanoseconds, const cost_model *cost);

#endif
