/* Checks of a request's options and sizes. The engine checks the numbers inside the arrays. */
#ifndef PROTOCOL_VALIDATE_H
#define PROTOCOL_VALIDATE_H

#include "protocol/message.h"

coulomb_status validate_counts(uint64_t atoms, uint64_t max_atoms, uint64_t listed_pairs,
                               fault *why);
coulomb_status validate_options(const coulomb_options *options, int32_t array_type, fault *why);
coulomb_status validate_create(const message *request, uint64_t max_atoms, fault *why);

/* Checks the length of each per-atom array, and of the cell, that the message holds. */
coulomb_status validate_array_sizes(const message *any, uint64_t atoms, int32_t array_type,
                                    fault *why);

#endif
