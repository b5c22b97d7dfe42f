/* The erfc of a pair style that is not using its table. */
#ifndef COULOMB_LAMMPS_PAIRS_STYLE_ERFC_H
#define COULOMB_LAMMPS_PAIRS_STYLE_ERFC_H

#include <string>

namespace coulombd {

enum class Erfc { EXACT, ABRAMOWITZ_STEGUN, CORE_SHELL };

/* A style does not show these two, so they go by its name. */
Erfc erfc_of(const std::string &style);
bool has_erfc_table(const std::string &style);

/* The screened energy and force between two charges, over Coulomb's. */
struct Screening {
    double energy, force;
};

/* At x = alpha r. */
Screening screening(double x, Erfc form = Erfc::EXACT);

} // namespace coulombd

#endif
