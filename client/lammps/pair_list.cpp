#include "pair_list.h"

#include "kspace_coulombd.h"

#include <algorithm>
#include <lammps/modify.h>
#include <lammps/pair.h>

namespace coulombd {

void withdraw_request(LAMMPS_NS::Neighbor &neighbor, LAMMPS_NS::NeighRequest *request) {
    auto **requests = neighbor.requests;
    neighbor.nrequest =
        static_cast<int>(std::remove(requests, requests + neighbor.nrequest, request) - requests);
    requests[neighbor.nrequest] = nullptr;
    /* Its class is in no installed header, but derives from this one alone. */
    delete reinterpret_cast<LAMMPS_NS::Pointers *>(request);
}

void PairListRemover::install(LAMMPS *lmp) {
    if (!lmp->modify->get_fix_by_id(style_name))
        lmp->modify->add_fix(fmt::format("{0} all {0}", style_name), 0);
}

void PairListRemover::init() {
    auto *kspace = dynamic_cast<KSpaceCoulombd *>(force->kspace);
    if (!kspace || !kspace->takes_pairs())
        return;
    LAMMPS_NS::NeighRequest *request = neighbor->find_request(force->pair);
    if (!request && force->pair->list == kspace->empty_list())
        return; /* rerun initialises the fixes again for each frame */
    if (!request)
        refuse(lmp, "cannot find the pair style's neighbour list");
    withdraw_request(*neighbor, request);
    force->pair->init_list(0, kspace->empty_list());
}

} // namespace coulombd
