/* How a pair style acts between two types, as found by trying it on two atoms. */
#ifndef COULOMB_LAMMPS_PAIRS_LAW_H
#define COULOMB_LAMMPS_PAIRS_LAW_H

#include "pairs/atom_list.h"
#include "pairs/style_erfc.h"
#include "styles.h"

#include <cmath>
#include <optional>

namespace coulombd {

struct PairValue {
    double energy, force; /* the force is -dV/dr */
};

struct Law {
    Pair *style = nullptr;
    int first_type = 0, second_type = 0;
    double range = 0;              /* the style's cutoff; 0 if these types are not its own */
    std::optional<Erfc> screening; /* if the style stands for Ewald's pairs between them */

    bool needs_loop = false; /* the style's `single` is missing, or not what its loop computes */
    double nearest = 0,
           cutoff = 0;          /* of the part without charges; the cutoff is 0 if there is none */
    double deviation_range = 0; /* inside this, charges act otherwise than by `screening` */

    /* Values by which equal laws are known, and changed ones. */
    std::vector<double> uncharged_key, charged_key;
    uint64_t digest = 0; /* of many more, without charges */
};

/* Ewald's real-space term between two charges, as a style with this erfc has it. The level is that
 * of special_bonds, or 0. */
PairValue ewald_pair(const LAMMPS_NS::Force &force, Erfc form, double charge_product, int level,
                     double r);

/* The least distance in (low, high] at which a condition holds that holds at high. */
template <typename Condition>
double boundary(double low, double high, Condition holds) {
    for (int halving = 0; halving < 56; halving++) {
        const double middle = (low + high) / 2;
        (holds(middle) ? high : low) = middle;
    }
    return high;
}

/* Turns the styles' tables of erfc off while it lives. Without them the plugin knows their bits. */
class WithoutTables {
  public:
    explicit WithoutTables(const std::vector<Pair *> &styles);
    WithoutTables(const WithoutTables &) = delete;
    WithoutTables &operator=(const WithoutTables &) = delete;
    ~WithoutTables();

  private:
    std::vector<std::pair<Pair *, int>> bits;
};

/* While it lives, LAMMPS has only its two atoms, and prints no errors. */
class Probe {
  public:
    explicit Probe(LAMMPS *lmp);
    Probe(const Probe &) = delete;
    Probe &operator=(const Probe &) = delete;
    ~Probe();

    /* Not a number where the style raises an error, as `table` does below its first distance. */
    PairValue at(const Law &law, double r, double charge = 0) {
        return r < law.range ? evaluate(law, r, charge, law.needs_loop) : PairValue();
    }

    /* Fills in all but the first five members. Deviations below `negligible` of Coulomb's bare
     * force do not count. */
    void measure(Law &law, double negligible);

    bool has_changed(const Law &law, bool is_thorough);

  private:
    LAMMPS *lmp;
    WithoutTables without_tables;
    AtomList list;
    int errors_were_shown, activity;

    /* They change places with LAMMPS's. */
    double rows[8][4] = {};
    double *row_starts[8] = {rows[0], rows[1], rows[2], rows[3],
                             rows[4], rows[5], rows[6], rows[7]};
    double charge_values[2] = {};
    int type_values[2] = {};
    double **positions = row_starts, **forces = row_starts + 2, **dipoles = row_starts + 4;
    double **torques = row_starts + 6, *charges = charge_values;
    int *types = type_values, owned = 2, ghosts = 0;

    void swap_atoms();
    PairValue evaluate(const Law &law, double r, double charge, bool by_loop);
    PairValue run_loop(Pair &style, double r);
    bool single_is_wrong(const Law &law);
    void find_ends(Law &law);
    double find_deviation_range(const Law &law, double negligible);
    uint64_t digest(const Law &law);
    std::vector<double> key(const Law &law, double charge);
};

} // namespace coulombd

#endif
