/* The CUDA back end's lanes for batches. See engine/backend.h. */
#ifndef KERNELS_CUDA_RUNTIME_BATCH_LANE_H
#define KERNELS_CUDA_RUNTIME_BATCH_LANE_H

#include "kernels/cuda/runtime/device.h"

coulomb_status cuda_open_lane(device_context *device, batch_lane **out, fault *why);
void cuda_close_lane(batch_lane *lane);
void cuda_begin_batch(batch_lane *lane, void *const *stream, const atomic_bool *cancelled);
coulomb_status cuda_allocate(batch_lane *lane, size_t bytes, void **out, fault *why);
void cuda_release(batch_lane *lane, void *memory);
coulomb_status cuda_start_copies(batch_lane *lane, const batch_copies *copies, fault *why);
coulomb_status cuda_start_work(batch_lane *lane, const batch_work *work, fault *why);
coulomb_status cuda_await_lane(batch_lane *lane, fault *why);

#endif
