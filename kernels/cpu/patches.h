/* Moves members' patches on the thread that polls. The calls are those of backend.h. */
#ifndef KERNELS_CPU_PATCHES_H
#define KERNELS_CPU_PATCHES_H

#include "kernels/engine/backend.h"

coulomb_status cpu_open_mover(device_context *device, size_t bytes, patch_mover **out, void **block,
                              fault *why);
void cpu_close_mover(patch_mover *self);
coulomb_status cpu_fill_block(patch_mover *self, void *to, const void *pinned, size_t bytes,
                              fault *why);
coulomb_status cpu_start_transfer(patch_mover *self, const patch_transfer *move, fault *why);
coulomb_status cpu_poll_transfer(patch_mover *self, bool *finished, step_problem *problem,
                                 fault *why);

#endif
