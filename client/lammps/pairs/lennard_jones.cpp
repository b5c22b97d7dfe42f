#include "pairs/lennard_jones.h"

#include <algorithm>

namespace coulombd {
namespace {

constexpr double most_misfit = 1e-9;

PairValue plain(double sigma, double epsilon, double r) {
    const double squared = sigma * sigma / (r * r), sixth = squared * squared * squared;
    return {4 * epsilon * sixth * (sixth - 1), 24 * epsilon * sixth * (2 * sixth - 1) / r};
}

/* CHARMM's switch, and minus its derivative. */
PairValue charmm_switch(double start, double cutoff, double r) {
    const double width = cutoff * cutoff - start * start, left = cutoff * cutoff - r * r;
    const double cube = width * width * width;
    return {left * left * (3 * width - 2 * left) / cube, 12 * r * left * (width - left) / cube};
}

/* From the forces at two distances that no usual switch reaches. */
bool add_coefficients(Probe &probe, const Potential &potential, VdwModel &model) {
    const double near = 0.3 * potential.cutoff, far = 0.4 * potential.cutoff;
    const double at_near = potential.at(probe, near).force * std::pow(near, 7);
    const double at_far = potential.at(probe, far).force * std::pow(far, 7);
    const double c12 = (at_near - at_far) / (std::pow(near, -6) - std::pow(far, -6)) / 12;
    const double c6 = (12 * c12 * std::pow(far, -6) - at_far) / 6;
    if (!(c12 > 0 && c6 > 1e-6 * c12 * std::pow(far, -6)))
        return false;
    model.sigmas.push_back(std::pow(c12 / c6, 1.0 / 6));
    model.epsilons.push_back(c6 / c12 * c6 / 4);
    return true;
}

/* Where a switch must start to leave what the first potential has just inside its cutoff. */
double find_switch_start(Probe &probe, const Potential &potential, const VdwModel &model) {
    const double r = 0.995 * model.cutoff;
    const double share =
        potential.at(probe, r).energy / plain(model.sigmas[0], model.epsilons[0], r).energy;
    return boundary(
        0, r, [&](double start) { return charmm_switch(start, model.cutoff, r).energy > share; });
}

bool fits(Probe &probe, const std::vector<Potential> &potentials, const VdwModel &model) {
    constexpr int samples = 48;
    for (size_t row = 0; row < potentials.size(); row++)
        for (int k = 0; k < samples; k++) {
            const double r = model.cutoff * (k + 0.99) / samples;
            const PairValue found = potentials[row].at(probe, r);
            const PairValue fitted = lennard_jones(model, row, r);
            const double sixth = std::pow(model.sigmas[row] / r, 6);
            const double room = most_misfit * 4 * model.epsilons[row] * sixth * (sixth + 1);
            if (!(std::fabs(found.energy - fitted.energy) <= room &&
                  std::fabs(found.force - fitted.force) <= 100 * room / r))
                return false;
        }
    return true;
}

} // namespace

PairValue lennard_jones(const VdwModel &model, size_t row, double r) {
    if (r >= model.cutoff)
        return {};
    PairValue value = plain(model.sigmas[row], model.epsilons[row], r);
    if (model.form == COULOMB_VDW_POTENTIAL_SHIFT)
        value.energy -= plain(model.sigmas[row], model.epsilons[row], model.cutoff).energy;
    if (model.form != COULOMB_VDW_CHARMM_SWITCH || r <= model.switch_start)
        return value;
    const PairValue factor = charmm_switch(model.switch_start, model.cutoff, r);
    return {value.energy * factor.energy,
            value.force * factor.energy + value.energy * factor.force};
}

std::optional<VdwModel> fit_lennard_jones(Probe &probe, const std::vector<Potential> &potentials) {
    VdwModel model;
    model.cutoff = potentials.front().cutoff;
    for (const Potential &potential : potentials)
        if (std::fabs(potential.cutoff / model.cutoff - 1) > 1e-13 || /* a mean is rounded */
            !add_coefficients(probe, potential, model))
            return std::nullopt;
    for (const int32_t form :
         {COULOMB_VDW_CUTOFF, COULOMB_VDW_POTENTIAL_SHIFT, COULOMB_VDW_CHARMM_SWITCH}) {
        model.form = form;
        if (form == COULOMB_VDW_CHARMM_SWITCH)
            model.switch_start = find_switch_start(probe, potentials.front(), model);
        if (fits(probe, potentials, model))
            return model;
    }
    return std::nullopt;
}

} // namespace coulombd
