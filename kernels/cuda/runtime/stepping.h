/* Launches steps and watches for their outcomes, as backend.h describes. */
#ifndef KERNELS_CUDA_RUNTIME_STEPPING_H
#define KERNELS_CUDA_RUNTIME_STEPPING_H

#include "kernels/cuda/runtime/instance.h"

void cuda_forward_positions(instance *self, size_t from_byte, size_t to_byte);
bool cuda_is_prepared(const instance *self, uint32_t flags, const step_route *route);
coulomb_status cuda_prepare(instance *self, uint32_t flags, const step_route *route, fault *why);
coulomb_status cuda_submit(instance *self, const step_input *step, const step_route *route,
                           fault *why);
coulomb_status cuda_poll(instance *self, bool is_overdue, bool *finished, step_problem *problem,
                         fault *why);
coulomb_status cuda_run(instance *self, const step_input *step, step_problem *problem, fault *why);

#endif
