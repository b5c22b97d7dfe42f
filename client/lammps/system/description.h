/* Rank 0's side of a system: what it tells the daemon at first, and when something changes. */
#ifndef COULOMB_LAMMPS_SYSTEM_DESCRIPTION_H
#define COULOMB_LAMMPS_SYSTEM_DESCRIPTION_H

#include "system/kinds.h"

namespace coulombd {

/* What is fixed for a system's life. */
struct Recipe {
    coulomb_options options;
    double coulomb_constant;
    int32_t boundary;
    uint32_t outputs;
    int oxygen_type;
    bool with_pairs, with_dipoles;
    size_t solver_groups; /* 0 without a solver */

    bool operator==(const Recipe &other) const;
};

class Description {
  public:
    /* `outgrown` may be null. */
    Description(LAMMPS *lmp, const Recipe &recipe, const Census &census,
                const Exclusions &exclusions, Potentials given, const Seating *outgrown);

    const Seating &seats() const {
        return seating;
    }

    /* Empty unless the system is past a limit that the script has to be told of in its own terms.
     */
    std::string complaint() const;

    coulomb_status create(coulomb_connection *connection, const Census &census,
                          const Sources &sources, int capacity, coulomb_system **created) const;

    /* Returns false if that needs another system. */
    bool revise(coulomb_system *system, const Census &before, const Census &census,
                const Exclusions &exclusions, const Potentials &wanted);

  private:
    LAMMPS *lmp;
    Recipe recipe;
    Potentials first, potentials;
    Seating seating;
    Kinds kinds;
    KindArrays arrays;
};

} // namespace coulombd

#endif
