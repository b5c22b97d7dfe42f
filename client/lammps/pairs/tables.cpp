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

/* One table while it is made. Its variable is ln r, in steps from the first point. */
class Sampling {
  public:
    Sampling(Probe &probe, const Potential &potential, const TableGoal &goal, size_t points)
        : probe(probe), potential(potential), goal(goal), nodes(points),
          step(std::log(potential.cutoff / potential.nearest) / static_cast<double>(points - 1)),
          force_unit(std::fmax(goal.force, typical_force(probe, potential))),
          energy_unit(force_unit * potential.cutoff / 3) {}

    /* Nothing if so many points are too few. */
    std::vector<double> values() {
        size_t wall = nodes.size() - 1;
        nodes[wall] = at(static_cast<double>(wall) - 1e-14 / step);
        while (wall > 0 && std::fabs(nodes[wall].energy) < highest_wall * energy_unit) {
            wall--;
            nodes[wall] = at(static_cast<double>(wall));
        }
        for (size_t k = nodes.size() - 1; k > wall + (wall ? 2 : 0); k--)
            if (!is_close(k)) {
                if (!(std::fabs(nodes[k].energy) > inaccessible * energy_unit))
                    return {};
                wall = k;
            }
        if (std::sqrt(squared_error) > table_share * goal.tolerance ||
            std::fabs(bias) > goal.tolerance)
            return {};
        /* Past the end of a wall, the energy goes on at its last rate. */
        for (size_t k = wall ? std::min(wall + 2, nodes.size() - 1) : 0; k > 0; k--)
            nodes[k - 1] = {nodes[k].energy + nodes[k].rate, nodes[k].rate};
        std::vector<double> made;
        for (size_t k = 0; k < nodes.size(); k++)
            made.insert(made.end(),
                        {nodes[k].energy, nodes[k].rate / step / distance(static_cast<double>(k))});
        return made;
    }

  private:
    struct Node {
        double energy, rate; /* of the energy's rise, for a step inwards */
    };

    Probe &probe;
    const Potential &potential;
    const TableGoal &goal;
    std::vector<Node> nodes;
    double step, force_unit, energy_unit;
    double squared_error = 0, bias = 0; /* of an atom's force and energy, in a uniform fluid */

    double distance(double place) const {
        return potential.nearest * std::exp(place * step);
    }
    Node at(double place) {
        const double r = distance(place);
        const PairValue value = potential.at(probe, r);
        return {value.energy, value.force * r * step};
    }

    /* Holds the daemon's COULOMB_FIT_FORCES against the style, between point k and the next
     * inwards. A smooth force errs most at a quarter of the way, and a kink's in the middle. */
    bool is_close(size_t k) {
        constexpr double weights[][4] = {{9, 19, -5, 1}, {-1, 13, 13, -1}, {1, -5, 19, 9}};
        const size_t row = k == 1 ? 0 : k == nodes.size() - 1 ? 2 : 1;
        double rise = 0;
        for (size_t n = 0; n < 4; n++)
            rise += weights[row][n] * nodes[k - 1 - row + n].rate / 24;
        const Node &outer = nodes[k], &inner = nodes[k - 1];
        const double second = 3 * rise - 2 * outer.rate - inner.rate,
                     third = outer.rate + inner.rate - 2 * rise;
        for (const double t : {0.25, 0.5}) {
            const double r = distance(static_cast<double>(k) - t);
            const Node exact = at(static_cast<double>(k) - t);
            const Node fitted = {(outer.energy + inner.energy - rise) / 2 +
                                     t * (outer.rate + t * (second + t * third)),
                                 outer.rate + t * (2 * second + 3 * t * third)};
            /* Where a value passes through 0, its change stands for its size. */
            const double force_error =
                (fitted.rate - exact.rate) /
                (std::fabs(exact.rate) + std::fabs(inner.rate - outer.rate) / step / 32 +
                 force_unit * r * step);
            const double energy_error =
                (fitted.energy - exact.energy) /
                (std::fabs(exact.energy) + std::fabs(exact.rate) / step / 32 + energy_unit);
            if (!(std::fabs(force_error) <= goal.tolerance &&
                  std::fabs(energy_error) <= 3 * goal.tolerance))
                return false;
            const double neighbours = 2 * M_PI * goal.density * r * r * r * step;
            squared_error += neighbours * force_error * force_error;
            bias += t == 0.5 ? neighbours * energy_error : 0;
        }
        return true;
    }
};

/* Enough for a wall in r^-12, whose force errs by 18 times the cube of the step in ln r. */
size_t usual_points(const std::vector<Potential> &potentials, const TableGoal &goal) {
    double span = 0;
    for (const Potential &potential : potentials)
        span = std::fmax(span, std::log(potential.cutoff / potential.nearest));
    return 4 + static_cast<size_t>(span / std::cbrt(0.1 * goal.tolerance / 18));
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
        if (values.empty() &&
            (values = Sampling(probe, potential, goal, model.points).values()).empty())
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
        if (potentials.empty() && earlier)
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
