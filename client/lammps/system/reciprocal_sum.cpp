#include "system/reciprocal_sum.h"

#include "digest.h"

#include <algorithm>
#include <stdexcept>

namespace coulombd {
namespace {

void check(coulomb_status status) {
    if (status)
        throw std::runtime_error(coulomb_last_error());
}

} // namespace

ReciprocalSum::Handle ReciprocalSum::create(coulomb_connection *connection, const Split &split,
                                            const Cell &cell, const std::vector<Vector> &positions,
                                            const std::vector<double> &charges,
                                            size_t most_points) {
    coulomb_options options = COULOMB_INIT(coulomb_options);
    options.terms = COULOMB_TERM_MESH;
    options.alpha = split.alpha;
    options.cutoff = split.cutoff;
    options.tolerance = split.tolerance;
    options.free_charges = COULOMB_ON;
    /* The matrix comes from differences of potentials. */
    options.precision = most_points ? COULOMB_PRECISION_AUTO : COULOMB_PRECISION_DOUBLE;
    coulomb_description description = COULOMB_INIT(coulomb_description);
    description.atoms = charges.size();
    description.coulomb_constant = 1;
    description.boundary = split.boundary;
    description.cell = cell.data();
    description.positions = positions.data();
    description.charges = charges.data();
    description.max_probes = most_points;
    coulomb_system *created = nullptr;
    check(coulomb_create(connection, &description, &options, &created));
    return {created, coulomb_destroy};
}

ReciprocalSum::Readings ReciprocalSum::at(coulomb_connection *connection, const Split &wanted,
                                          const Cell &cell, const std::vector<Vector> &positions,
                                          const std::vector<double> &charges,
                                          const std::vector<Vector> &points) {
    Readings readings = {std::vector<double>(points.size()), std::vector<Vector>(points.size())};
    if (points.empty() ||
        std::all_of(charges.begin(), charges.end(), [](double q) { return q == 0; }))
        return readings;
    if (!handle || atoms != charges.size() || wanted.alpha != split.alpha ||
        wanted.cutoff != split.cutoff || wanted.boundary != split.boundary) {
        handle.reset();
        split = wanted;
        atoms = charges.size();
        most_points = std::min<size_t>(points.size(), COULOMB_MAX_PROBES);
        handle = create(connection, split, cell, positions, charges, most_points);
    }
    for (size_t first = 0; first < points.size(); first += most_points) {
        coulomb_step step = COULOMB_INIT(coulomb_step);
        step.cell = cell.data();
        step.positions = positions.data();
        step.charges = charges.data();
        step.probe_count = std::min(most_points, points.size() - first);
        step.probe_positions = &points[first];
        step.probe_potentials = &readings.potentials[first];
        step.probe_fields = &readings.fields[first];
        check(coulomb_evaluate(handle.get(), &step, nullptr));
    }
    return readings;
}

/* Each unit charge is added to much larger ones of random sign. A lone charge in a new place would
 * be planned anew each time, while the sum is linear for as long as a plan lasts. */
std::vector<double> ReciprocalSum::matrix(coulomb_connection *connection, const Split &split,
                                          const Cell &cell, const std::vector<Vector> &positions) {
    constexpr double large = 100;
    const size_t count = positions.size();
    std::vector<double> charges(count), base(count), values(count * count);
    for (size_t k = 0; k < count; k++)
        charges[k] = mix(0, k) & 1 ? large : -large;
    const Handle system = create(connection, split, cell, positions, charges, 0);
    const auto has_same_plan = [&](double *potentials) {
        coulomb_step step = COULOMB_INIT(coulomb_step);
        step.charges = charges.data();
        step.potentials = potentials;
        coulomb_result result = COULOMB_INIT(coulomb_result);
        check(coulomb_evaluate(system.get(), &step, &result));
        return !(result.notes & (COULOMB_NOTE_RECHOSEN | COULOMB_NOTE_RECOVERED));
    };
    has_same_plan(base.data());
    for (size_t row = 0, repeats = 0; row < count;) {
        double *potentials = &values[row * count];
        charges[row] += 1;
        const bool is_usable = has_same_plan(potentials);
        charges[row] -= 1;
        if (is_usable) {
            std::transform(potentials, potentials + count, base.begin(), potentials, std::minus());
            row++;
        } else if (++repeats > count + 8) {
            throw std::runtime_error("the daemon keeps planning the electrodes' matrix anew");
        } else {
            has_same_plan(base.data());
        }
    }
    return values;
}

} // namespace coulombd
