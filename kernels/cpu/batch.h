/* The CPU's lanes for the parts of a batch, as backend.h describes them. */
#ifndef KERNELS_CPU_BATCH_H
#define KERNELS_CPU_BATCH_H

#include "kernels/cpu/context.h"

coulomb_status cpu_open_lane(device_context *device, batch_lane **out, fault *why);
void cpu_close_lane(batch_lane *lane);

/* Does all the work,. Once the batch is cancelled, each thread
 * stops after its current atom or run of wave vectors. */
coulomb_status cpu_start_part(batch_lane *lane, batch_part *part, fault *why);
coulomb_status cpu_await_part(batch_lane *lane, fault *why);

#endif
