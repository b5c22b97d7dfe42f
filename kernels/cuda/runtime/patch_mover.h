/* Moves members' patches on a stream of their own. The calls are those of backend.h. */
#ifndef KERNELS_CUDA_RUNTIME_PATCH_MOVER_H
#define KERNELS_CUDA_RUNTIME_PATCH_MOVER_H

#include "kernels/engine/backend.h"

coulomb_status cuda_open_mover(device_context *device, size_t bytes, patch_mover **out,
                               void **block, fault *why);
void cuda_close_mover(patch_mover *self);
coulomb_status cuda_fill_block(patch_mover *self, void *to, const void *pinned, size_t bytes,
                               fault *why);
coulomb_status cuda_start_transfer(patch_mover *self, const patch_transfer *move, fault *why);
coulomb_status cuda_poll_transfer(patch_mover *self, bool *finished, step_problem *problem,
                                  fault *why);

#endif
