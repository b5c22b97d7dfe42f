/* What LAMMPS's installed headers let a plugin see of a pair style, and do with it. */
#ifndef COULOMB_LAMMPS_STYLES_H
#define COULOMB_LAMMPS_STYLES_H

#include "ranks.h"

#include <algorithm>
#include <lammps/force.h>
#include <lammps/neighbor.h>
#include <lammps/pair.h>

namespace coulombd {

using LAMMPS_NS::Pair;

/* A style's `ewald_order` has bit n for its long-range term in r^-n. */
enum { COULOMB_ORDER = 1 << 1, DIPOLE_ORDER = 1 << 3, DISPERSION_ORDER = 1 << 6 };

enum { OPT_SUFFIX = 1 << 0, OMP_SUFFIX = 1 << 2 }; /* of suffix_flag */

/* Null if the style does not show it. */
template <typename Value>
Value *extract(Pair *style, const char *name) {
    int dimension = 0;
    return static_cast<Value *>(style->extract(name, dimension));
}

/* A hybrid's sub-styles, or else the pair style. */
std::vector<Pair *> sub_styles(LAMMPS *lmp);

inline std::string name_of(LAMMPS *lmp, Pair *style) {
    return lmp->force->pair_match_ptr(style);
}

inline bool name_has(const std::string &style, std::initializer_list<const char *> parts) {
    return std::any_of(parts.begin(), parts.end(), [&style](const char *part) {
        return style.find(part) != std::string::npos;
    });
}

/* Whether a pair of types is the style's, by pair_coeff or by mixing. It may still say so of one
 * that a later pair_coeff has taken away. */
inline bool has_types(const LAMMPS *lmp, const Pair *style, int a, int b) {
    const auto [low, high] = std::minmax(a, b);
    return style->allocated &&
           (style->setflag[low][high] || (style->setflag[a][a] && style->setflag[b][b] &&
                                          !lmp->force->pair->setflag[low][high]));
}

/* Whether it sums the real-space part of Ewald's sum for charges. */
bool has_ewald_pairs(Pair *style);

/* Has the style take up a new g_ewald or table in mid-run. It keeps its neighbour list. */
void initialise_again(LAMMPS *lmp, Pair *style);

/* Whether the style asks for one neighbour list, which has each pair once and nothing else. */
bool needs_plain_list(LAMMPS *lmp, Pair *style);

/* Takes back a request for a neighbour list, and frees it. */
void withdraw_request(LAMMPS_NS::Neighbor &neighbor, LAMMPS_NS::NeighRequest *request);

/* Tells when LAMMPS has numbered its atoms and ghosts anew. */
class Renumbering {
  public:
    /* Since the last call. */
    bool has_happened(const LAMMPS *lmp);

  private:
    LAMMPS_NS::bigint builds = -1;
};

} // namespace coulombd

#endif
