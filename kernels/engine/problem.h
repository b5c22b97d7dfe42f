#ifndef KERNELS_ENGINE_PROBLEM_H
#define KERNELS_ENGINE_PROBLEM_H

#include "kernels/engine/step.h"
#include "protocol/model/fault.h"

/* Puts a step's problem into words. Returns COULOMB_OK only for NO_PROBLEM. */
coulomb_status problem_explain(step_problem problem, fault *why);

#endif
