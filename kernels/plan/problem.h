#ifndef KERNELS_PLAN_PROBLEM_H
#define KERNELS_PLAN_PROBLEM_H

#include "kernels/step.h"
#include "protocol/fault.h"

/* Puts a step's problem into words. Returns COULOMB_OK only for NO_PROBLEM. */
coulomb_status problem_explain(step_problem problem, fault *why);

#endif
