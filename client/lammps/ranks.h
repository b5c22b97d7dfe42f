/* What the ranks tell each other. It all goes round LAMMPS's own ring, and so needs no MPI here. */
#ifndef COULOMB_LAMMPS_RANKS_H
#define COULOMB_LAMMPS_RANKS_H

#include <lammps/comm.h>
#include <lammps/error.h>

#include <array>
#include <cstring>
#include <string>
#include <vector>

namespace coulombd {

using LAMMPS_NS::LAMMPS;

/* Stops the run. Every rank must call it. */
[[noreturn]] inline void refuse(LAMMPS *lmp, const std::string &cause) {
    lmp->error->all("coulombdplugin", 0, "kspace_style coulombd: " + cause);
}

/* These two speak on rank 0 alone. */
inline void warn(LAMMPS *lmp, const std::string &text) {
    if (lmp->comm->me == 0)
        lmp->error->warning("coulombdplugin", 0, "kspace_style coulombd: " + text);
}

inline void log_line(LAMMPS *lmp, const std::string &text) {
    if (lmp->comm->me == 0)
        LAMMPS_NS::utils::logmesg(lmp, text + "\n");
}

/* Every rank's items, in no set order. A rank that does not want them gets none. */
template <typename Item>
std::vector<Item> gather(LAMMPS *lmp, std::vector<Item> own, bool wanted = true) {
    const auto append = [](int count, char *bytes, void *target) {
        if (!target || count == 0)
            return;
        auto &items = *static_cast<std::vector<Item> *>(target);
        items.resize(items.size() + count);
        std::memcpy(static_cast<void *>(&items[items.size() - count]), bytes, count * sizeof(Item));
    };
    std::vector<Item> all;
    lmp->comm->ring(static_cast<int>(own.size()), sizeof(Item), own.data(), 0, append, nullptr,
                    wanted ? &all : nullptr);
    return all;
}

/* Rank 0's value. */
template <typename Value>
Value broadcast(LAMMPS *lmp, const Value &value) {
    using Box = std::array<Value, 1>; /* a vector of bool would pack its bits */
    return gather(lmp, std::vector<Box>(lmp->comm->me == 0 ? 1 : 0, Box{value})).front().front();
}

template <typename Item>
std::vector<Item> broadcast(LAMMPS *lmp, std::vector<Item> items) {
    if (lmp->comm->me != 0)
        items.clear();
    return gather(lmp, std::move(items));
}

inline std::string broadcast(LAMMPS *lmp, const std::string &text) {
    const auto all = broadcast(lmp, std::vector<char>(text.begin(), text.end()));
    return {all.begin(), all.end()};
}

/* Each element's sum over the ranks, with the same bits on all. */
inline std::vector<double> sum_over_ranks(LAMMPS *lmp, std::vector<double> own) {
    const size_t count = own.size();
    const std::vector<double> all = gather(lmp, std::move(own), lmp->comm->me == 0);
    std::vector<double> sums(count);
    for (size_t k = 0; k < all.size(); k++)
        sums[k % count] += all[k];
    return broadcast(lmp, std::move(sums));
}

inline bool on_any_rank(LAMMPS *lmp, bool condition) {
    return !gather(lmp, std::vector<char>(condition ? 1 : 0)).empty();
}

/* Stops every rank if any has a complaint, so that none is left waiting. */
inline void refuse_if_any(LAMMPS *lmp, const std::string &complaint) {
    std::vector<char> own(complaint.begin(), complaint.end());
    if (!own.empty())
        own.push_back('\0');
    const auto all = gather(lmp, own);
    if (!all.empty())
        refuse(lmp, all.data());
}

} // namespace coulombd

#endif
