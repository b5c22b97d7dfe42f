#include "errors/whole_error.h"

#include <cmath>
#include <lammps/kspace.h>
#include <optional>

namespace coulombd {
namespace {

/* This adds 2% to an error of one tolerance. */
constexpr double negligible_share = 0.2;

/* A script that has turned the table off keeps its way while that leaves the daemon any room. */
constexpr double bearable_share = 0.8;

PairErrors refine_table(const PairSample &sample, const RealSpaceKernel &kernel, double tolerance) {
    const PairErrors first = sample.measure(kernel);
    if (!kernel.has_table() && first.erfc_without_contacts <= bearable_share * tolerance)
        return first;
    PairErrors least = first;
    std::optional<RealSpaceKernel> best;
    for (const RealSpaceKernel &finer : kernel.with_finer_tables()) {
        if (least.erfc_without_contacts <= negligible_share * tolerance)
            break;
        if (const PairErrors errors = sample.measure(finer); errors.erfc < least.erfc) {
            least = errors;
            best = finer;
        }
    }
    if (best)
        best->set_table(first.erfc);
    return least;
}

} // namespace

double WholeError::whole() const {
    return std::hypot(std::fmax(daemon, pairs.truncation), pairs.erfc);
}

std::string WholeError::complaint(LAMMPS *lmp, double tolerance, double cutoff) const {
    std::string cause =
        fmt::format("the mesh errs by {:.2g}; try without kspace_modify gewald", daemon);
    /* The daemon's mesh keeps the tolerance, so the rest is truncation. */
    const double truncation = std::fmax(pairs.truncation, daemon > tolerance ? daemon : 0);
    const double mesh = std::sqrt(std::fmax(daemon * daemon - truncation * truncation, 0));
    if (truncation > std::fmax(mesh, pairs.erfc))
        cause = fmt::format("gewald {:.6g} leaves {:.2g} past the Coulomb cutoff of {:.6g}; raise "
                            "either, or go without kspace_modify gewald",
                            lmp->force->kspace->g_ewald, truncation, cutoff);
    else if (pairs.erfc > mesh)
        cause = fmt::format("the erfc of pair_style {} errs by {:.2g}, which no pair_modify table "
                            "improves; loosen the tolerance, or try `pairs yes`",
                            lmp->force->pair_style, pairs.erfc);
    return fmt::format("the force error of {:.2g} is above the tolerance of {:g}: {}", whole(),
                       tolerance, cause);
}

PairErrors refine_tables(const PairSample &sample, const std::vector<RealSpaceKernel> &kernels,
                         double tolerance) {
    PairErrors all;
    for (const RealSpaceKernel &kernel : kernels) {
        const PairErrors errors = refine_table(sample, kernel, tolerance);
        all = {errors.truncation, std::hypot(all.erfc, errors.erfc),
               std::hypot(all.erfc_without_contacts, errors.erfc_without_contacts)};
    }
    return all;
}

} // namespace coulombd
