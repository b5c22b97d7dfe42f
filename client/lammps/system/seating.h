/* Which of the daemon's sites each atom has. It lives on rank 0.
 *
 * A system's listed pairs are fixed for life. So the sites come in blocks, each with the pairs of
 * one molecule, and a molecule that is inserted takes a vacant block of its shape. */
#ifndef COULOMB_LAMMPS_SYSTEM_SEATING_H
#define COULOMB_LAMMPS_SYSTEM_SEATING_H

#include "atoms/census.h"

namespace coulombd {

class Seating {
  public:
    /* Of each counted atom. A TIP4P oxygen's charge has the next site. */
    std::vector<int32_t> sites;

    std::vector<Vector> positions; /* of each site, when last counted. A vacant one stays there */
    std::vector<int32_t> types;    /* likewise; 0 for an M site */
    std::vector<ListedPair> pairs; /* of sites */

    Seating() = default;

    /* Molecules that have become more since `outgrown` get vacant blocks. It may be null. */
    Seating(const Census &census, int oxygen_type, const Seating *outgrown, double spacing);

    /* Seats a later census, with atoms where they were. Returns false, and changes nothing, if
     * there is no room or mostly room. */
    bool reseat(const Census &before, const Census &census);

    std::vector<int32_t> vacant_sites() const;

  private:
    /* Atoms that listed pairs join, or their sites. */
    struct Blocks {
        std::vector<uint64_t> shapes;
        std::vector<size_t> starts = {0};
        std::vector<int32_t> members;

        size_t size(size_t block) const {
            return starts[block + 1] - starts[block];
        }
        const int32_t *of(size_t block) const {
            return &members[starts[block]];
        }
    };

    int oxygen_type = 0;
    Blocks blocks;
    std::vector<int32_t> block_of_site;
    std::vector<bool> is_taken; /* of each block */

    bool has_m_site(const Census &census, int32_t number) const {
        return census.atoms[number].type == oxygen_type;
    }
    Blocks find_molecules(const Census &census) const;
    int32_t add_sites(const Census &census, int32_t number, const Vector &shift);
    void add_pair(const Census &census, const ListedPair &pair, int32_t first, int32_t second);
    void add_vacant_block(const Census &census, const Blocks &molecules, size_t model,
                          double spacing);
};

} // namespace coulombd

#endif
