/* Reciprocal sums between groups of atoms, for compute group/group and ELECTRODE's fixes. */
#ifndef COULOMB_LAMMPS_PARTIAL_SUMS_H
#define COULOMB_LAMMPS_PARTIAL_SUMS_H

#include "atoms/sources.h"
#include "system/connection.h"
#include "system/reciprocal_sum.h"

#include <functional>
#include <map>

namespace coulombd {

/* All calls are collective, and the Coulomb constant is 1. */
class PartialSums {
  public:
    using Selection = std::function<bool(int mask)>;
    using Key = std::array<int, 3>; /* tells the callers apart, so that each keeps its plan */

    struct Interaction {
        double energy;
        Vector force; /* on the first group */
        double first_charge, second_charge, second_squares;
    };

    /* Keeps the references. */
    PartialSums(LAMMPS *lmp, const Sources &sources, const Connection &connection)
        : lmp(lmp), sources(sources), connection(connection) {}

    Interaction between(const Key &key, const ReciprocalSum::Split &split, const Selection &first,
                        const Selection &second);

    /* At the owned sensors. */
    void add_potentials(const Key &key, const ReciprocalSum::Split &split, const Selection &sensors,
                        const Selection &charges, double *potentials);

    /* Rank 0 adds all of it. `rows` has each owned atom's, or -1. */
    void add_matrix(const ReciprocalSum::Split &split, const LAMMPS_NS::bigint *rows,
                    double **matrix);

  private:
    struct Charge {
        tagint id;
        double value;
        Vector position;
    };

    LAMMPS *lmp;
    const Sources &sources;
    const Connection &connection;
    std::map<Key, ReciprocalSum> sums;

    std::vector<Charge> collect(const Selection &selection) const;
    ReciprocalSum::Readings read(const Key &key, const ReciprocalSum::Split &split,
                                 const std::vector<Charge> &sensors,
                                 const std::vector<Charge> &charges);
};

} // namespace coulombd

#endif
