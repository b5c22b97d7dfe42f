/* Puts the daemon's results where LAMMPS looks for them. */
#include "kspace_coulombd.h"

namespace coulombd {
namespace {

/* Calls visit(atom, row of the daemon's arrays, the atom's share of that row). */
template <typename Visit>
void for_each_share(const SharedSystem &system, int owned, Visit visit) {
    for (int i = 0; i < owned; i++)
        visit(i, i, 1.0);
    for (size_t k = 0; k < system.m_sites().size(); k++)
        system.m_sites()[k].share([&](int i, double weight) { visit(i, owned + k, weight); });
}

} // namespace

void KSpaceCoulombd::add_special_pairs(const Tally &tally) {
    if (potentials.model->is_analytic())
        special_pairs->add_lennard_jones(*potentials.model, tally);
}

void KSpaceCoulombd::add_forces() {
    const auto *forces = static_cast<const Vector *>(system->arrays().forces);
    for_each_share(*system, atom->nlocal, [&](int i, size_t row, double weight) {
        add(atom->f[i], scale * weight, forces[row].data());
    });
    const auto *fields = static_cast<const Vector *>(system->arrays().fields);
    for (int i = 0; dipoleflag && i < atom->nlocal; i++)
        for (int axis = 0; axis < 3; axis++) {
            const int next = (axis + 1) % 3, last = (axis + 2) % 3;
            atom->torque[i][axis] +=
                scale * (atom->mu[i][next] * fields[i][last] - atom->mu[i][last] * fields[i][next]);
        }
}

/* With `pairs yes` most of an atom's share is its pairs', so all of it counts as theirs. */
void KSpaceCoulombd::add_atom_terms(const Tally &tally) {
    const coulomb_buffers &arrays = system->arrays();
    const auto add_energy = [&](int i, size_t row, double weight) {
        double energy = 0;
        if (wants & ATOM_ENERGIES)
            energy = static_cast<const double *>(arrays.atom_energies)[row];
        else if (const auto k = static_cast<ptrdiff_t>(row) - atom->nlocal;
                 k >= 0 || !sources->has_m_site(i))
            energy = atom->q[k >= 0 ? system->m_sites()[k].atoms[0] : i] *
                     static_cast<const double *>(arrays.potentials)[row] / 2;
        (with_pairs ? force->pair->eatom : eatom)[i] += scale * weight * energy;
    };
    const auto add_virial = [&](int i, size_t row, double weight) {
        double six[6];
        for (int k = 0; k < 6; k++)
            six[k] =
                static_cast<const double *>(arrays.atom_virials)[9 * row + xx_yy_zz_xy_xz_yz[k]];
        if (with_pairs)
            tally.add_atom_virial(i, weight, six);
        for (int k = 0; k < 6 && !with_pairs; k++)
            vatom[i][k] += scale * weight * six[k];
    };
    if (eflag_atom)
        for_each_share(*system, atom->nlocal, add_energy);
    if (vflag_atom)
        for_each_share(*system, atom->nlocal, add_virial);
}

/* LAMMPS takes a kspace style's totals from any rank, and sums a pair style's over all. */
void KSpaceCoulombd::add_totals() {
    const coulomb_result &result = system->result();
    for (int k = 0; vflag_global && k < 6; k++)
        virial[k] = scale * result.virial[xx_yy_zz_xy_xz_yz[k]];
    if (!eflag_global)
        return;
    const double vdw = result.energy_vdw_pairs + result.energy_vdw_listed;
    energy = scale * (result.energy_mesh + result.energy_self + result.energy_background +
                      result.energy_vdw_mesh + (with_pairs ? 0 : vdw));
    if (with_pairs && comm->me == 0) {
        force->pair->eng_coul += result.energy_pairs + result.energy_listed;
        force->pair->eng_vdwl += vdw;
    }
    if (with_pairs)
        takeover->share_energies();
}

/* LAMMPS pads a slab or a wire with vacuum, and corrects all but the virial for its dipole. */
void KSpaceCoulombd::warn_of_dipole_term() {
    std::vector<double> dipole(3);
    for (int i = 0; i < atom->nlocal; i++)
        for (int axis = 0; axis < 3; axis++)
            if (!domain->periodicity[axis])
                dipole[axis] += sources->charge(i) * atom->x[i][axis];
    dipole = sum_over_ranks(lmp, std::move(dipole));
    const double volume = domain->xprd * domain->yprd * domain->zprd * slab_volfactor *
                          wire_volfactor * wire_volfactor;
    const double term =
        (slabflag ? 2 : 1) * M_PI * force->qqrd2e * square(vector_at(dipole.data())) / volume;
    if (!(notices_given & DIPOLE_TERM) &&
        term > asked.tolerance * std::fabs(system->result().energy))
        warn(lmp, fmt::format("the pressure includes the term of the system's net dipole, of about "
                              "{:.2g}, which LAMMPS's own styles leave out",
                              term / volume * force->nktv2p));
    notices_given |= DIPOLE_TERM;
}

} // namespace coulombd
