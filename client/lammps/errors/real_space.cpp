#include "errors/real_space.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace coulombd {
namespace {

/* Tables from these shares of the cutoff have five and six exponent bits. The first reaches inside
 * a core and its shell, and the second inside those that start in one place. */
constexpr double finer_inners[] = {3e-5, 1e-7};
/* The first is as fine as LAMMPS's default. Past the second, rounding to floats sets the error. */
constexpr int least_finer_bits = 14, most_finer_bits = 18;

/* Pair has no getter for this setting. */
struct TableInner : Pair {
    static double &of(Pair &pair) {
        return pair.*&TableInner::tabinner;
    }
};

} // namespace

RealSpaceKernel::RealSpaceKernel(LAMMPS *lmp, Pair *pair, double cutoff)
    : lmp(lmp), pair(pair), cutoff(cutoff), erfc_form(erfc_of(name_of(lmp, pair))),
      can_tabulate(has_erfc_table(name_of(lmp, pair))) {
    if (can_tabulate)
        lay_out_table(pair->ncoultablebits, TableInner::of(*pair));
}

std::vector<RealSpaceKernel> RealSpaceKernel::all(LAMMPS *lmp, double cutoff) {
    std::vector<RealSpaceKernel> kernels;
    for (Pair *style : sub_styles(lmp))
        if (has_ewald_pairs(style))
            kernels.push_back(RealSpaceKernel(lmp, style, cutoff));
    return kernels;
}

/* The index is cut from the bits of r^2 as a float (Wolff and Rudd 1999): as few of the exponent as
 * span the table's range, and the rest from the mantissa. */
void RealSpaceKernel::lay_out_table(int bits, double inner) {
    table_bits = bits;
    table_inner = inner;
    const double octaves = 2 * std::log2(cutoff) - std::floor(2 * std::log2(inner));
    const double exponent_bits = std::fmin(std::ceil(std::log2(std::fmax(octaves, 1))), 8);
    dropped_bits =
        std::clamp(FLT_MANT_DIG - 1 - bits + static_cast<int>(exponent_bits), 0, FLT_MANT_DIG - 1);
}

/* Linear in r^2. LAMMPS rounds it to a float first. */
double RealSpaceKernel::interpolate(double alpha, double r_squared, double weight) const {
    const auto rounded = static_cast<float>(r_squared);
    const double spacing = std::ldexp(1, std::ilogb(rounded) - (FLT_MANT_DIG - 1) + dropped_bits);
    const double low = std::floor(rounded / spacing) * spacing;
    const double high = std::fmin(low + spacing, cutoff * cutoff);
    const auto at = [&](double node) {
        const double r = std::sqrt(node);
        return (screening(alpha * r).force - (1 - weight)) / r;
    };
    const double first = at(low);
    return high > low ? first + (rounded - low) / (high - low) * (at(high) - first) : first;
}

double RealSpaceKernel::force_times_r(double alpha, double r_squared, double weight) const {
    if (table_bits > 0 && r_squared > table_inner * table_inner)
        return interpolate(alpha, r_squared, weight);
    /* The core-shell styles move special neighbours apart by this much. */
    const double gap = erfc_form == Erfc::CORE_SHELL && weight < 1 ? 1e-6 : 0;
    const double r = std::sqrt(r_squared) + gap;
    return (screening(alpha * r, erfc_form).force - (1 - weight)) / r * r_squared /
           (r_squared + gap * gap);
}

std::vector<RealSpaceKernel> RealSpaceKernel::with_finer_tables() const {
    std::vector<RealSpaceKernel> kernels;
    int extra = 0;
    for (const double share : finer_inners) {
        const double inner = share * cutoff;
        const int least = std::max(least_finer_bits + extra, table_bits + (table_inner <= inner));
        for (int bits = least;
             can_tabulate && bits <= std::max(most_finer_bits + extra, table_bits); bits++) {
            kernels.push_back(*this);
            kernels.back().lay_out_table(bits, inner);
        }
        extra++;
    }
    return kernels;
}

void RealSpaceKernel::set_table(double old_error) const {
    pair->ncoultablebits = table_bits;
    TableInner::of(*pair) = table_inner;
    if (lmp->comm->me == 0)
        lmp->error->warning(
            "coulombdplugin", 0,
            fmt::format("coulombd sets pair_modify table {} tabinner {:.6g} for {}, "
                        "whose erfc erred by {:.2g} of the force",
                        table_bits, table_inner, name_of(lmp, pair), old_error));
}

} // namespace coulombd
