/* Checks of a request's options and sizes. The engine checks the numbers inside the arrays. */
#ifndef PROTOCOL_WIRE_VALIDATE_H
#define PROTOCOL_WIRE_VALIDATE_H

#include "protocol/wire/message.h"

coulomb_status validate_counts(uint64_t atoms, uint64_t max_atoms, uint64_t listed_pairs,
                               fault *why);
coulomb_status validate_array_type(int32_t array_type, fault *why);
coulomb_status validate_boundary(int32_t boundary, fault *why);
coulomb_status validate_coulomb_constant(double coulomb_constant, fault *why);
coulomb_status validate_options(const coulomb_options *options, int32_t array_type,
                                int32_t boundary, fault *why);
coulomb_status validate_create(const message *request, uint64_t max_atoms, fault *why);

coulomb_status validate_step_flags(uint32_t flags, uint32_t known, fault *why);

/* Checks that a step asks only for what its system has. */
coulomb_status validate_step(const region_inputs *inputs, const region_shape *shape, fault *why);

/* Checks the bytes of one array, if the message holds it. */
coulomb_status validate_length(const message *any, array_name name, size_t expected, fault *why);

/* Checks the length of the cell, and of each array for atoms or probes, that the message holds. */
coulomb_status validate_array_sizes(const message *any, const region_shape *shape, uint64_t probes,
                                    fault *why);

#endif
