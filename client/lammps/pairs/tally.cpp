#include "pairs/tally.h"

#include <algorithm>
#include <utility>

namespace coulombd {
namespace {

using namespace LAMMPS_NS;

std::vector<Pair *> styles_of(const std::vector<Part> &parts) {
    std::vector<Pair *> styles(parts.size());
    std::transform(parts.begin(), parts.end(), styles.begin(),
                   [](const Part &part) { return part.style; });
    return styles;
}

/* Lends the parts their lists, and LAMMPS zeros for its charges and dipoles. */
class Loan {
  public:
    Loan(LAMMPS *lmp, const std::vector<Part> &parts, const std::vector<AtomList *> &lists,
         bool with_charges)
        : lmp(lmp), parts(parts), without_tables(styles_of(parts)), charges(lmp->atom->q),
          dipoles(lmp->atom->mu) {
        Atom &atom = *lmp->atom;
        for (size_t k = 0; k < parts.size(); k++) {
            Pair &style = *parts[k].style;
            before.emplace_back(style.list, style.compute_flag);
            style.list = lists[k] ? lists[k]->get() : style.list;
            style.compute_flag = lists[k] != nullptr;
        }
        std::copy_n(lmp->force->special_lj, 4, special_lj);
        std::copy_n(lmp->force->special_coul, 4, special_coul);
        zeros.resize(std::max(atom.nlocal + atom.nghost, 4));
        zero_rows.assign(atom.mu ? zeros.size() : 0, zeros.data());
        atom.q = with_charges ? atom.q : zeros.data();
        atom.mu = atom.mu ? zero_rows.data() : nullptr;
    }
    Loan(const Loan &) = delete;
    Loan &operator=(const Loan &) = delete;

    ~Loan() {
        for (size_t k = 0; k < parts.size(); k++)
            std::tie(parts[k].style->list, parts[k].style->compute_flag) = before[k];
        /* A hybrid leaves in place the weights of a sub-style that it skips. */
        std::copy_n(special_lj, 4, lmp->force->special_lj);
        std::copy_n(special_coul, 4, lmp->force->special_coul);
        lmp->atom->q = charges;
        lmp->atom->mu = dipoles;
    }

  private:
    LAMMPS *lmp;
    const std::vector<Part> &parts;
    WithoutTables without_tables;
    std::vector<std::pair<NeighList *, int>> before;
    double special_lj[4] = {}, special_coul[4] = {};
    double *charges, **dipoles;
    std::vector<double> zeros;
    std::vector<double *> zero_rows;
};

} // namespace

Tally::Tally(LAMMPS *lmp, int eflag, int vflag)
    : lmp(lmp), pair(*lmp->force->pair), eflag(eflag),
      /* The sum of forces times positions would count other styles' forces by now. */
      vflag(vflag & VIRIAL_FDOTR ? (vflag & ~VIRIAL_FDOTR) | VIRIAL_PAIR : vflag) {
    has_centroid_virials = vflag & VIRIAL_CENTROID && pair.centroidstressflag == CENTROID_AVAIL;
    has_atom_virials = vflag & VIRIAL_ATOM || (vflag & VIRIAL_CENTROID && !has_centroid_virials);
}

void Tally::add_atom_virial(int i, double weight, const double *six) const {
    for (int k = 0; has_atom_virials && k < 6; k++)
        pair.vatom[i][k] += weight * six[k];
    for (int k = 0; has_centroid_virials && k < 9; k++)
        pair.cvatom[i][k] += weight * six[k < 6 ? k : k - 3];
}

void Tally::add_end(const Site &site, const Vector &apart, double force_over_r, double vdw,
                    double coulomb) const {
    site.share([&](int i, double weight) {
        add(lmp->atom->f[i], weight * force_over_r, apart.data());
        if (eflag & ENERGY_ATOM)
            add_atom_energy(i, weight * (vdw + coulomb) / 2);
    });
    if (eflag & ENERGY_GLOBAL) {
        pair.eng_vdwl += vdw / 2;
        pair.eng_coul += coulomb / 2;
    }
    if (!vflag)
        return;
    double virial[6];
    for (int k = 0; k < 6; k++) {
        const int place = xx_yy_zz_xy_xz_yz[k];
        virial[k] = force_over_r * apart[place / 3] * apart[place % 3] / 2;
        pair.virial[k] += vflag & VIRIAL_PAIR ? virial[k] : 0;
    }
    site.share([&](int i, double weight) { add_atom_virial(i, weight, virial); });
}

std::vector<std::pair<double *, size_t>> Tally::sums() const {
    const size_t rows = lmp->atom->nlocal + (lmp->force->newton ? lmp->atom->nghost : 0);
    std::vector<std::pair<double *, size_t>> found;
    if (eflag & ENERGY_GLOBAL)
        found = {{&pair.eng_vdwl, 1}, {&pair.eng_coul, 1}};
    if (vflag & VIRIAL_PAIR)
        found.emplace_back(pair.virial, 6);
    if (eflag & ENERGY_ATOM && rows)
        found.emplace_back(pair.eatom, rows);
    if (has_atom_virials && rows)
        found.emplace_back(pair.vatom[0], 6 * rows);
    if (has_centroid_virials && rows)
        found.emplace_back(pair.cvatom[0], 9 * rows);
    return found;
}

/* It goes through the hybrid, which alone knows its sub-styles' own special_bonds. */
void Tally::add_loops(const std::vector<Part> &parts, const std::vector<AtomList *> &lists,
                      double sign, bool with_charges) const {
    /* A threaded style has a block of forces for each thread. */
    const size_t block = size_t{3} * (lmp->atom->nlocal + lmp->atom->nghost);
    if (block == 0)
        return;
    auto runs = sums();
    runs.emplace_back(lmp->atom->f[0], block * lmp->comm->nthreads);
    std::vector<std::vector<double>> before;
    for (const auto &[start, count] : runs) {
        before.emplace_back(start, start + count);
        std::fill_n(start, count, 0);
    }
    {
        const Loan loan(lmp, parts, lists, with_charges);
        pair.compute(eflag, vflag);
    }
    double *forces = runs.back().first;
    for (size_t k = block; k < runs.back().second; k++)
        forces[k % block] += std::exchange(forces[k], 0);
    for (size_t run = 0; run < runs.size(); run++)
        for (size_t k = 0; k < runs[run].second; k++)
            runs[run].first[k] = before[run][k] + sign * runs[run].first[k];
}

} // namespace coulombd
