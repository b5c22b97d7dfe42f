#include "real_space.h"

#include "pair_list.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <lammps/force.h>
#include <lammps/neighbor.h>

namespace coulombd {
namespace {

using LAMMPS_NS::Pair;
using LAMMPS_NS::utils::strmatch;

/* A table from here to the cutoff has five exponent bits, and reaches inside core-shell pairs. */
constexpr double finer_inner_in_cutoffs = 3e-5;
/* The first is as fine as LAMMPS's default. Past the second, rounding to floats sets the error. */
constexpr int least_finer_bits = 14, most_finer_bits = 18;

/* Pair has no getter for this setting. */
struct TableInner : Pair {
    static double &of(Pair &pair) {
        return pair.*&TableInner::tabinner;
    }
};

double polynomial(double x, std::initializer_list<double> highest_first) {
    double sum = 0;
    for (const double coefficient : highest_first)
        sum = sum * x + coefficient;
    return sum;
}

} // namespace

double screening(double x) {
    return std::erfc(x) + M_2_SQRTPI * x * std::exp(-x * x);
}

/* A style shows neither its erfc nor, before its first run, whether it heeds the table's settings.
 */
RealSpaceKernel::RealSpaceKernel(LAMMPS *lmp, Pair *pair, double cutoff)
    : lmp(lmp), pair(pair), cutoff(cutoff) {
    const std::string style = lmp->force->pair_match_ptr(pair);
    const auto has = [&style](const char *part) { return style.find(part) != std::string::npos; };
    can_tabulate =
        (has("coul/long") || has("coulgauss/long") || has("thole/long")) && !has("/soft");
    erfc_form = has("/cs") || has("thole/long")                      ? CORE_SHELL
                : can_tabulate || has("/soft") || has("slater/long") ? ABRAMOWITZ_STEGUN
                                                                     : EXACT;
    if (can_tabulate)
        lay_out_table(pair->ncoultablebits, TableInner::of(*pair));
}

std::vector<RealSpaceKernel> RealSpaceKernel::all(LAMMPS *lmp, double cutoff) {
    LAMMPS_NS::Force &force = *lmp->force;
    if (!strmatch(force.pair_style, "^hybrid"))
        return {RealSpaceKernel(lmp, force.pair, cutoff)};
    /* No installed header declares the hybrid. The pattern skips its own name, and a lone match is
     * returned for any number. */
    std::vector<RealSpaceKernel> kernels;
    Pair *previous = nullptr;
    for (int number = 1;; number++) {
        Pair *part = force.pair_match("^[^h]", 0, number);
        if (!part || part == previous)
            return kernels;
        if (part->ewaldflag)
            kernels.push_back(RealSpaceKernel(lmp, part, cutoff));
        previous = part;
    }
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

double RealSpaceKernel::approximate_screening(double x) const {
    if (erfc_form == EXACT)
        return screening(x);
    double scaled_erfc = 0;
    if (erfc_form == ABRAMOWITZ_STEGUN) { /* their 7.1.26 */
        const double t = 1 / (1 + 0.3275911 * x);
        scaled_erfc =
            t * polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592});
    } else { /* the fit that LAMMPS's core-shell styles use, which is exact at 0 */
        const double t = 1 / (1 + 0.995473818 * x);
        scaled_erfc = t * polynomial(1 - t, {0.114652755, -5.80844129e-3, -8.88822059e-3,
                                             -0.137203639, -0.257839507, -0.1335096380159268, 1});
    }
    return (scaled_erfc + 1.12837917 * x) * std::exp(-x * x); /* 2/sqrt(pi), as LAMMPS rounds it */
}

/* Linear in r^2. LAMMPS rounds it to a float first. */
double RealSpaceKernel::interpolate(double alpha, double r_squared, double weight) const {
    const auto rounded = static_cast<float>(r_squared);
    const double spacing = std::ldexp(1, std::ilogb(rounded) - (FLT_MANT_DIG - 1) + dropped_bits);
    const double low = std::floor(rounded / spacing) * spacing;
    const double high = std::fmin(low + spacing, cutoff * cutoff);
    const auto at = [&](double node) {
        const double r = std::sqrt(node);
        return (screening(alpha * r) - (1 - weight)) / r;
    };
    const double first = at(low);
    return high > low ? first + (rounded - low) / (high - low) * (at(high) - first) : first;
}

double RealSpaceKernel::force_times_r(double alpha, double r_squared, double weight) const {
    if (table_bits > 0 && r_squared > table_inner * table_inner)
        return interpolate(alpha, r_squared, weight);
    const double r = std::sqrt(r_squared);
    return (approximate_screening(alpha * r) - (1 - weight)) / r;
}

std::vector<RealSpaceKernel> RealSpaceKernel::with_finer_tables() const {
    std::vector<RealSpaceKernel> kernels;
    const double inner = finer_inner_in_cutoffs * cutoff;
    const int least = std::max(least_finer_bits, table_bits + (table_inner <= inner));
    for (int bits = least; can_tabulate && bits <= std::max(most_finer_bits, table_bits); bits++) {
        kernels.push_back(*this);
        kernels.back().lay_out_table(bits, inner);
    }
    return kernels;
}

void RealSpaceKernel::set_table() const {
    pair->ncoultablebits = table_bits;
    TableInner::of(*pair) = table_inner;
    if (lmp->comm->me == 0)
        LAMMPS_NS::utils::logmesg(
            lmp,
            "coulombd sets pair_modify table {} tabinner {:.6g} for {}, whose "
            "erfc was too coarse for the tolerance\n",
            table_bits, table_inner, lmp->force->pair_match_ptr(pair));
}

void RealSpaceKernel::initialise_again() const {
    LAMMPS_NS::Neighbor &neighbor = *lmp->neighbor;
    const int before = neighbor.nrequest;
    pair->init_style();
    while (neighbor.nrequest > before) /* the style still has the list that it asks for */
        withdraw_request(neighbor, neighbor.requests[neighbor.nrequest - 1]);
}

} // namespace coulombd
