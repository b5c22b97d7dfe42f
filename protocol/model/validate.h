/* Checks of options and sizes. The engine checks the numbers inside the arrays. */
#ifndef PROTOCOL_MODEL_VALIDATE_H
#define PROTOCOL_MODEL_VALIDATE_H

#include "protocol/model/arrays.h"
#include "protocol/model/bounds.h"
#include "protocol/model/fault.h"

/* What a step brings, and wants. Of an output only its presence counts. */
typedef struct step_inputs {
    step_arrays arrays;
    uint64_t atoms; /* a patch's; otherwise 0 or the system's */
    uint64_t probe_count, sequence;
    double lambda;
} step_inputs;

coulomb_status validate_counts(uint64_t atoms, uint64_t max_atoms, uint64_t listed_pairs,
                               fault *why);
coulomb_status validate_array_type(int32_t array_type, fault *why);
coulomb_status validate_boundary(int32_t boundary, fault *why);
coulomb_status validate_coulomb_constant(double coulomb_constant, fault *why);
coulomb_status validate_options(const coulomb_options *options, int32_t array_type,
                                int32_t boundary, fault *why);

/* Checks a system's MULTIPOLE_ARRAYS against each other, and against its valid options. */
coulomb_status validate_multipoles(const array_shape *shape, const coulomb_options *options,
                                   fault *why);

/* Checks that the arrays which a description or new parameters bring suit the option vdw. */
coulomb_status validate_vdw_arrays(array_set brought, int32_t vdw, fault *why);

coulomb_status validate_step_flags(uint32_t flags, uint32_t known, fault *why);

/* Checks that a step asks only for what its system has. */
coulomb_status validate_step(const step_inputs *inputs, const array_shape *shape, fault *why);

coulomb_status batch_check_atom_count(int32_t atoms, fault *why);

/* Puts the system's number before the fault's text, and returns its status. */
coulomb_status batch_blame_system(int number, fault *why);

#endif
