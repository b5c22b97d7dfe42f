/* The CPU back end's lanes for batches. See engine/backend.h. */
#ifndef KERNELS_CPU_BATCH_H
#define KERNELS_CPU_BATCH_H

#include "kernels/engine/backend.h"

coulomb_status cpu_open_lane(device_context *device, batch_lane **out, fault *why);
void cpu_close_lane(batch_lane *lane);
void cpu_begin_batch(batch_lane *lane, void *const *stream, const atomic_bool *cancelled);
coulomb_status cpu_allocate(batch_lane *lane, size_t bytes, void **out, fault *why);
void cpu_release(batch_lane *lane, void *memory);
coulomb_status cpu_start_copies(batch_lane *lane, const batch_copies *copies, fault *why);
coulomb_status cpu_start_work(batch_lane *lane, const batch_work *work, fault *why);
coulomb_status cpu_await_lane(batch_lane *lane, fault *why);

#endif
