/* One system in the daemon, of which each rank is a member. */
#ifndef COULOMB_LAMMPS_SHARED_SYSTEM_H
#define COULOMB_LAMMPS_SHARED_SYSTEM_H

#include "census.h"
#include "connection.h"
#include "lennard_jones.h"

#include <optional>

namespace coulombd {

/* All that a system is made from, apart from its atoms. */
struct Recipe {
    coulomb_options options;
    double coulomb_constant;
    int32_t boundary;
    std::optional<LennardJones> pairs; /* if the daemon computes them */

    bool operator==(const Recipe &other) const;
};

/* Of a step. */
enum class Outcome {
    DONE,
    INTERRUPTED, /* by some rank, to get the others' attention. The step can be repeated */
    OUTDATED,    /* the atoms or coefficients are not the system's, which takes no more steps */
};

class SharedSystem {
  public:
    /* Collective. */
    SharedSystem(LAMMPS *lmp, const Connection &connection, Recipe given, Census counted);

    bool is_made_of(const Recipe &other_recipe, const Census &other_census) const;

    const Census &atoms() const {
        return census;
    }

    /* Collective, with the same outcome on every rank. Any other failure stops the run. */
    Outcome step(bool with_totals, bool with_potentials, bool interrupt);

    /* Of the latest step, with the owned atoms in LAMMPS's order. */
    const coulomb_result &result() const {
        return totals;
    }
    const double *forces() const {
        return static_cast<const double *>(buffers.forces);
    }
    const double *potentials() const {
        return static_cast<const double *>(buffers.potentials);
    }

    coulomb_plan plan() const;
    void log_plan(double whole_error) const;

  private:
    LAMMPS *lmp;
    Recipe recipe;
    Census census;
    int capacity; /* of a patch */
    std::unique_ptr<coulomb_system, void (*)(coulomb_system *)> handle;
    coulomb_buffers buffers = COULOMB_INIT(coulomb_buffers);
    coulomb_result totals = COULOMB_INIT(coulomb_result);
    LAMMPS_NS::bigint specials_checked_at = -1; /* a count of neighbour builds */

    coulomb_status create(const Connection &connection);
    bool fill_patch(coulomb_step &step);
    bool pairs_are_current();
    Outcome explain_failure(Outcome own, coulomb_status status, const std::string &cause);
};

} // namespace coulombd

#endif
