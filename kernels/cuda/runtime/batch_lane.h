/* The GPU's lanes for the parts of a batch, as backend.h describes them. Each has a stream. */
#ifndef KERNELS_CUDA_RUNTIME_BATCH_LANE_H
#define KERNELS_CUDA_RUNTIME_BATCH_LANE_H

#include "kernels/cuda/runtime/device.h"

coulomb_status cuda_open_lane(device_context *device, batch_lane **out, fault *why);
void cuda_close_lane(batch_lane *lane);
coulomb_status cuda_start_part(batch_lane *lane, batch_part *part, fault *why);
coulomb_status cuda_await_part(batch_lane *lane, fault *why);

#endif
