#include "pairs/style_erfc.h"

#include "styles.h"

#include <cmath>

namespace coulombd {
namespace {

double polynomial(double x, std::initializer_list<double> highest_first) {
    double sum = 0;
    for (const double coefficient : highest_first)
        sum = sum * x + coefficient;
    return sum;
}

} // namespace

bool has_erfc_table(const std::string &style) {
    return name_has(style, {"coul/long", "coulgauss/long", "thole/long", "tip4p/long"}) &&
           !name_has(style, {"/soft"});
}

Erfc erfc_of(const std::string &style) {
    if (name_has(style, {"/cs", "thole/long"}))
        return Erfc::CORE_SHELL;
    return has_erfc_table(style) || name_has(style, {"/soft", "slater/long", "dipole/long"})
               ? Erfc::ABRAMOWITZ_STEGUN
               : Erfc::EXACT;
}

Screening screening(double x, Erfc form) {
    const double gaussian = std::exp(-x * x);
    if (form == Erfc::EXACT) {
        const double erfc = std::erfc(x);
        return {erfc, erfc + M_2_SQRTPI * x * gaussian};
    }
    double scaled_erfc = 0;
    if (form == Erfc::ABRAMOWITZ_STEGUN) { /* their 7.1.26 */
        const double t = 1 / (1 + 0.3275911 * x);
        scaled_erfc =
            t * polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592});
    } else { /* the fit that LAMMPS's core-shell styles use, which is exact at 0 */
        const double t = 1 / (1 + 0.995473818 * x);
        scaled_erfc = t * polynomial(1 - t, {0.114652755, -5.80844129e-3, -8.88822059e-3,
                                             -0.137203639, -0.257839507, -0.1335096380159268, 1});
    }
    constexpr double two_over_root_pi = 1.12837917; /* as LAMMPS rounds it */
    return {scaled_erfc * gaussian, (scaled_erfc + two_over_root_pi * x) * gaussian};
}

} // namespace coulombd
