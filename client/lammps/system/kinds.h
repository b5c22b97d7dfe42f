/* The daemon's types. Atoms are of one kind if they have one of LAMMPS's types and are in the same
 * groups of `neigh_modify exclude`. It lives on rank 0. */
#ifndef COULOMB_LAMMPS_SYSTEM_KINDS_H
#define COULOMB_LAMMPS_SYSTEM_KINDS_H

#include "pairs/vdw_model.h"
#include "system/seating.h"

#include <memory>

namespace coulombd {

/* All that acts between atoms beside their charges and dipoles. */
struct Potentials {
    std::shared_ptr<const VdwModel> model = std::make_shared<VdwModel>();
    std::vector<double> dispersions; /* the root of each type's C6, if that is long-ranged */
    double dispersion_cutoff = 0;

    int32_t form() const {
        return dispersions.empty() ? model->form : COULOMB_VDW_TABULATED;
    }
};

/* As coulomb_description has them. */
struct KindArrays {
    std::vector<int32_t> types, table_indices;
    std::vector<double> type_table, dispersions;
};

class Kinds {
  public:
    Kinds() = default;
    Kinds(int types, const Census &census, const Exclusions &exclusions);

    size_t count() const {
        return of_atoms() + OTHER_KINDS;
    }

    size_t of_atoms() const {
        return masks.size() * types;
    }

    /* Nothing if an atom is of a new kind. */
    std::optional<KindArrays> arrays(const Census &census, const Seating &seating,
                                     const Exclusions &exclusions,
                                     const Potentials &potentials) const;

  private:
    /* They follow the atoms' kinds. A vacant site whose atom would have a potential acts on a kind
     * that no site has, and so keeps its place in the daemon's lists. */
    enum { INERT, VACANT, ABSENT, OTHER_KINDS };

    int types = 0;
    std::vector<int> masks; /* in order */
};

} // namespace coulombd

#endif
