#include "partial_sums.h"

#include <algorithm>
#include <stdexcept>

namespace coulombd {
namespace {

/* If it fails there, all ranks stop. */
template <typename Work>
void on_rank_0(LAMMPS *lmp, Work work) {
    std::string complaint;
    try {
        if (lmp->comm->me == 0)
            work();
    } catch (const std::runtime_error &failure) {
        complaint = std::string("in the sum between two groups, ") + failure.what();
    }
    refuse_if_any(lmp, complaint);
}

} // namespace

/* On rank 0, in the order of their IDs. */
std::vector<PartialSums::Charge> PartialSums::collect(const Selection &selection) const {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    std::vector<Charge> found;
    for (int i = 0; i < atom.nlocal; i++)
        if (selection(atom.mask[i]))
            found.push_back({atom.tag[i], sources.charge(i), sources.charge_site(i).position});
    found = gather(lmp, std::move(found), lmp->comm->me == 0);
    std::sort(found.begin(), found.end(),
              [](const Charge &a, const Charge &b) { return a.id < b.id; });
    return found;
}

ReciprocalSum::Readings PartialSums::read(const Key &key, const ReciprocalSum::Split &split,
                                          const std::vector<Charge> &sensors,
                                          const std::vector<Charge> &charges) {
    std::vector<Vector> points, positions;
    std::vector<double> values;
    for (const Charge &sensor : sensors)
        points.push_back(sensor.position);
    for (const Charge &charge : charges) {
        positions.push_back(charge.position);
        values.push_back(charge.value);
    }
    ReciprocalSum::Readings readings;
    on_rank_0(lmp, [&] {
        readings =
            sums[key].at(connection.get(), split, cell_of(*lmp->domain), positions, values, points);
    });
    return readings;
}

PartialSums::Interaction PartialSums::between(const Key &key, const ReciprocalSum::Split &split,
                                              const Selection &first, const Selection &second) {
    const std::vector<Charge> sensors = collect(first), charges = collect(second);
    const ReciprocalSum::Readings readings = read(key, split, sensors, charges);
    Interaction sum = {};
    for (size_t k = 0; k < sensors.size(); k++) {
        sum.energy += sensors[k].value * readings.potentials[k];
        add(sum.force, sensors[k].value, readings.fields[k]);
        sum.first_charge += sensors[k].value;
    }
    for (const Charge &charge : charges) {
        sum.second_charge += charge.value;
        sum.second_squares += charge.value * charge.value;
    }
    return broadcast(lmp, sum);
}

void PartialSums::add_potentials(const Key &key, const ReciprocalSum::Split &split,
                                 const Selection &sensors, const Selection &charges,
                                 double *potentials) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    const std::vector<Charge> points = collect(sensors);
    const ReciprocalSum::Readings readings = read(key, split, points, collect(charges));
    std::vector<std::pair<tagint, double>> by_id;
    for (size_t k = 0; k < points.size(); k++)
        by_id.emplace_back(points[k].id, readings.potentials[k]);
    by_id = broadcast(lmp, std::move(by_id));
    for (int i = 0; i < atom.nlocal; i++)
        if (sensors(atom.mask[i]))
            potentials[i] +=
                std::partition_point(by_id.begin(), by_id.end(), [&](const auto &each) {
                    return each.first < atom.tag[i];
                })->second;
}

void PartialSums::add_matrix(const ReciprocalSum::Split &split, const LAMMPS_NS::bigint *rows,
                             double **matrix) {
    std::vector<std::pair<LAMMPS_NS::bigint, Vector>> atoms;
    for (int i = 0; i < lmp->atom->nlocal; i++)
        if (rows[i] >= 0)
            atoms.emplace_back(rows[i], vector_at(lmp->atom->x[i]));
    atoms = gather(lmp, std::move(atoms), lmp->comm->me == 0);
    const size_t count = atoms.size();
    std::vector<Vector> positions(count);
    for (const auto &[row, position] : atoms)
        positions[row] = position;
    on_rank_0(lmp, [&] {
        const std::vector<double> values =
            ReciprocalSum::matrix(connection.get(), split, cell_of(*lmp->domain), positions);
        for (size_t a = 0; a < count; a++)
            for (size_t b = 0; b < count; b++)
                matrix[a][b] += (values[a * count + b] + values[b * count + a]) / 2;
    });
}

} // namespace coulombd
