#include "styles.h"

#include <algorithm>
#include <lammps/update.h>
#include <utility>

/* No installed header has this class. It derives from Pointers alone. */
class LAMMPS_NS::NeighRequest {
  public:
    int identical(NeighRequest *other);
};

namespace coulombd {
namespace {

void withdraw_past(LAMMPS_NS::Neighbor &neighbor, int count) {
    while (neighbor.nrequest > count)
        withdraw_request(neighbor, neighbor.requests[neighbor.nrequest - 1]);
}

} // namespace

std::vector<Pair *> sub_styles(LAMMPS *lmp) {
    LAMMPS_NS::Force &force = *lmp->force;
    if (!LAMMPS_NS::utils::strmatch(force.pair_style, "^hybrid"))
        return {force.pair};
    /* A pattern must not match the hybrid's own name, and a lone match is returned for any number.
     */
    std::vector<Pair *> styles;
    for (const char *pattern : {"^[^h]", "^h[^y]"})
        for (int number = 1;; number++) {
            Pair *style = force.pair_match(pattern, 0, number);
            if (!style || (!styles.empty() && style == styles.back()))
                break;
            styles.push_back(style);
        }
    return styles;
}

bool has_ewald_pairs(Pair *style) {
    const int *orders = extract<int>(style, "ewald_order");
    return style->ewaldflag && extract<double>(style, "cut_coul") &&
           (!orders || *orders & COULOMB_ORDER);
}

void initialise_again(LAMMPS *lmp, Pair *style) {
    const int before = lmp->neighbor->nrequest;
    style->init_style();
    withdraw_past(*lmp->neighbor, before);
}

/* A hybrid edits its sub-styles' requests, so this compares a fresh one. */
bool needs_plain_list(LAMMPS *lmp, Pair *style) {
    LAMMPS_NS::Neighbor &neighbor = *lmp->neighbor;
    const int before = neighbor.nrequest;
    style->init_style();
    const bool is_plain = neighbor.nrequest == before + 1 &&
                          neighbor.add_request(style)->identical(neighbor.requests[before]);
    withdraw_past(neighbor, before);
    return is_plain;
}

void withdraw_request(LAMMPS_NS::Neighbor &neighbor, LAMMPS_NS::NeighRequest *request) {
    auto **requests = neighbor.requests;
    neighbor.nrequest =
        static_cast<int>(std::remove(requests, requests + neighbor.nrequest, request) - requests);
    requests[neighbor.nrequest] = nullptr;
    delete reinterpret_cast<LAMMPS_NS::Pointers *>(request);
}

/* Each set-up starts LAMMPS's count from 0. */
bool Renumbering::has_happened(const LAMMPS *lmp) {
    return std::exchange(builds, lmp->neighbor->ncalls) != lmp->neighbor->ncalls ||
           lmp->update->setupflag;
}

} // namespace coulombd
