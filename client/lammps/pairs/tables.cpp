#include "pairs/tables.h"

#include <algorithm>

namespace coulombd {
namespace {

/* Shares of the tolerance, for the RMS error of an atom's force. */
constexpr double table_share = 0.3;

/* In typical energies. No thermal pair climbs to the first, so a singular wall may end there. The
 * second keeps any wall inside the range of floats. */
constexpr double inaccessible = 1e6, highest_wall = 1e18;

constexpr int refinements = 4;

/* Of the potential alone, for a system with few charges: its well, or else its tail. */
double typical_force(Probe &probe, const Potential &potential) {
    double force = std::fabs(potential.at(probe, 0.9 * potential.cutoff).force), pull = 0;
    for (int k = 99; k >= 25 && k * potential.cutoff / 100 > potential.nearest; k--) {
        const double here = -potential.at(probe, k * potential.cutoff / 100).force;
        if (pull > 0 && here < 0)
            break;
        pull = std::fmax(pull, here);
    }
    return std::fmax(force, pull);
}

/* The energies are the integral of the forces, by Simpson's rule in ln r. So the daemon's forces
 * are right even where the style's are not quite its energy's derivative, as in `table linear`.
 * Returns nothing if so many points are too few. */
std::vector<double> sample(Probe &probe, const Potential &potential, const TableGoal &goal,
                           size_t points) {
    const double step =
        std::log(potential.cutoff / potential.nearest) / static_cast<double>(points - 1);
    const auto distance = [&](double point) { return potential.nearest * std::exp(point * step); };
    const auto slope = [&](double r) { return -potential.at(probe, r).force * r; };
    const double force_unit = std::fmax(goal.force, typical_force(probe, potential));
    const double energy_unit = force_unit * potential.cutoff / 3;

    std::vector<double> values(2 * points);
    const PairValue last = potential.at(probe, potential.cutoff * (1 - 1e-14));
    double energy = values[2 * points - 2] = last.energy;
    double outer = -(values[2 * points - 1] = last.force) * potential.cutoff;
    double squared_error = 0, bias = 0;
    bool has_wall_ended = false;
    for (size_t k = points - 1; k-- > 0;) {
        const auto point = static_cast<double>(k);
        const double r = distance(point);
        double inner = outer, rise = step * outer;
        if (!has_wall_ended) {
            const PairValue here = potential.at(probe, r);
            const double middle = slope(distance(point + 0.5)), quarter = distance(point + 0.25);
            const double exact = slope(quarter), own = -here.force * r;
            const double own_rise = step * (own + 4 * middle + outer) / 6;
            /* Where a value passes through 0, its change stands for its size. */
            const double force_error = std::fabs((3 * own + 6 * middle - outer) / 8 - exact) /
                                       (std::fabs(exact) + std::fabs(outer - own) / step / 32 + force_unit * quarter);
            const double energy_error = (energy - own_rise - here.energy) /
                                        (std::fabs(here.energy) + std::fabs(own) / 32 + energy_unit);
            const bool is_close =
                force_error <= goal.tolerance && std::fabs(energy_error) <= 3 * goal.tolerance;
            if (!is_close && std::fabs(energy) < inaccessible * energy_unit)
                return {};
            has_wall_ended = !is_close || std::fabs(energy) > highest_wall * energy_unit;
            if (!has_wall_ended) {
                const double neighbours = 4 * M_PI * goal.density * r * r * r * step;
                squared_error += neighbours * force_error * force_error;
                bias += neighbours * energy_error / 2;
                inner = own;
                rise = own_rise;
            }
        }
        values[2 * k] = energy -= rise;
        values[2 * k + 1] = -inner / r;
        outer = inner;
    }
    if (std::sqrt(squared_error) > table_share * goal.tolerance || std::fabs(bias) > goal.tolerance)
        return {};
    return values;
}

/* Enough for a wall in r^-12, whose force errs by 18 times the cube of the step in ln r. */
size_t usual_points(const std::vector<Potential> &potentials, const TableGoal &goal) {
    double span = 0;
    for (const Potential &potential : potentials)
        span = std::fmax(span, std::log(potential.cutoff / potential.nearest));
    return 2 + static_cast<size_t>(span / std::cbrt(0.1 * goal.tolerance / 18));
}

/* Returns the first potential that needs more points. */
const Potential *fill(Probe &probe, const std::vector<Potential> &potentials, const TableGoal &goal,
                      const VdwModel *earlier, VdwModel &model) {
    const auto length = static_cast<ptrdiff_t>(2 * model.points);
    for (const Potential &potential : potentials) {
        std::vector<double> values;
        if (earlier && earlier->points == model.points) {
            const auto row = std::find(earlier->keys.begin(), earlier->keys.end(), potential.key);
            const auto start = earlier->values.begin() + length * (row - earlier->keys.begin());
            if (row != earlier->keys.end())
                values.assign(start, start + length);
        }
        if (values.empty() && (values = sample(probe, potential, goal, model.points)).empty())
            return &potential;
        model.values.insert(model.values.end(), values.begin(), values.end());
        model.ranges.insert(model.ranges.end(), {potential.nearest, potential.cutoff});
        model.keys.push_back(potential.key);
        model.cutoff = std::fmax(model.cutoff, potential.cutoff);
    }
    return nullptr;
}

} // namespace

std::variant<VdwModel, const Potential *> tabulate(Probe &probe,
                                                   const std::vector<Potential> &potentials,
                                                   const TableGoal &goal, const VdwModel *earlier) {
    const size_t earlier_count = earlier ? earlier->ranges.size() / 2 : 0;
    const bool can_stay = earlier_count >= potentials.size() && earlier_count > 0;
    size_t points =
        can_stay ? earlier->points : usual_points(potentials, goal) * (goal.spares ? 2 : 1);
    const Potential *failed = potentials.empty() ? nullptr : &potentials.front();
    for (int round = 0; round < refinements; round++, points *= 2) {
        const size_t most = COULOMB_MAX_TABLE_POINTS / points;
        if (most < potentials.size())
            break;
        VdwModel model;
        model.form = COULOMB_VDW_TABULATED;
        model.points = points;
        if ((failed = fill(probe, potentials, goal, earlier, model)))
            continue;
        if (potentials.empty())
            model.cutoff = earlier->cutoff;
        const size_t count =
            std::min(most, can_stay ? earlier_count : potentials.size() + goal.spares);
        while (model.ranges.size() < 2 * count)
            model.ranges.insert(model.ranges.end(), {model.cutoff / 2, model.cutoff});
        model.values.resize(2 * points * count);
        return model;
    }
    return failed;
}

} // namespace coulombd
