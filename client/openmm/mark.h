/* The mark that hands a NonbondedForce to coulombd. It is the end of the force's name, such as
 * " (coulombd tolerance=1e-5 endpoint=unix:/run/a b)". So copies and XML keep it, and the System
 * gains no force or parameter that a stored State would then depend on. */
#ifndef COULOMB_OPENMM_MARK_H
#define COULOMB_OPENMM_MARK_H

#include <coulomb.h>
#include <openmm/NonbondedForce.h>
#include <openmm/System.h>
#include <string>

namespace coulombd {

struct Mark {
    coulomb_options options = COULOMB_INIT(coulomb_options);
    std::string endpoint;
    int32_t backend = COULOMB_BACKEND_AUTO;
    double timeout = 0;

    /* Reads what follows the word coulombd. Throws for an option that it does not take. */
    explicit Mark(const std::string &words);

    /* Whether it says how to do Ewald's sum. */
    bool shapes_the_sum() const;
};

bool is_marked(const OpenMM::Force &force);
Mark mark_of(const OpenMM::Force &force);

/* Null if there is none. */
const OpenMM::NonbondedForce *first_marked_force(const OpenMM::System &system);

std::string marked_name(const OpenMM::Force &force, const std::string &words);

} // namespace coulombd

#endif
