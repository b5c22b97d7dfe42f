/* Checks that a message's arrays fit its header. */
#ifndef PROTOCOL_WIRE_VALIDATE_MESSAGE_H
#define PROTOCOL_WIRE_VALIDATE_MESSAGE_H

#include "protocol/wire/message.h"

coulomb_status validate_create(const message *request, uint64_t max_atoms, fault *why);

/* Checks the length of each array that the message holds. */
coulomb_status validate_array_sizes(const message *any, const array_shape *shape, fault *why);

#define FAIL_NOT_CREATOR(why)                                                                      \
    FAIL(why, COULOMB_E_UNSUPPORTED, "of a system's members, only the creator sets parameters")

#endif
