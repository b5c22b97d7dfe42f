/* How a pair style computes the real-space part of Ewald's sum, with its approximations. */
#ifndef COULOMB_LAMMPS_ERRORS_REAL_SPACE_H
#define COULOMB_LAMMPS_ERRORS_REAL_SPACE_H

#include "pairs/style_erfc.h"
#include "styles.h"

namespace coulombd {

class RealSpaceKernel {
  public:
    /* Of the pair style, or of each Ewald sub-style of a hybrid. */
    static std::vector<RealSpaceKernel> all(LAMMPS *lmp, double cutoff);

    bool has_types(int a, int b) const {
        return coulombd::has_types(lmp, pair, a, b);
    }

    /* The force that the style gives unit charges, times their distance r. `weight` is that of
     * special_bonds. */
    double force_times_r(double alpha, double r_squared, double weight) const;

    /* The same style with tables that also cover the shortest distances, coarsest first. None if it
     * has no table. */
    std::vector<RealSpaceKernel> with_finer_tables() const;

    /* Gives the style this table from its next initialisation, and warns that it had this
     * error. */
    void set_table(double old_error) const;

    bool has_table() const {
        return table_bits > 0;
    }

    /* Has the style take up a new g_ewald or table in mid-run. */
    void initialise_again() const {
        coulombd::initialise_again(lmp, pair);
    }

    bool operator==(const RealSpaceKernel &other) const {
        return pair == other.pair && table_bits == other.table_bits &&
               table_inner == other.table_inner;
    }

  private:
    LAMMPS *lmp;
    LAMMPS_NS::Pair *pair;
    double cutoff;
    Erfc erfc_form;
    bool can_tabulate;
    int table_bits = 0;
    double table_inner = 0;
    int dropped_bits = 0; /* of a float's mantissa, in the table's index */

    RealSpaceKernel(LAMMPS *lmp, LAMMPS_NS::Pair *pair, double cutoff);
    void lay_out_table(int bits, double inner);
    double interpolate(double alpha, double r_squared, double weight) const;
};

} // namespace coulombd

#endif
