/* Errors as OpenMM reports them. */
#ifndef COULOMB_OPENMM_FAILURE_H
#define COULOMB_OPENMM_FAILURE_H

#include <coulomb.h>
#include <openmm/OpenMMException.h>

namespace coulombd {

[[noreturn]] inline void fail(const std::string &cause) {
    throw OpenMM::OpenMMException("coulombd: " + cause);
}

inline void check(coulomb_status status) {
    if (status != COULOMB_OK)
        fail(coulomb_last_error());
}

} // namespace coulombd

#endif
