#include "atoms/dispersion.h"

#include "styles.h"

namespace coulombd {

double prepare_dispersion(LAMMPS *lmp, const Sources &sources) {
    Pair &style = *sources.dispersion_style;
    if (!style.allocated || !extract<double *>(&style, "B"))
        refuse(lmp, fmt::format("{} has no coefficients of r^-6", name_of(lmp, &style)));
    style.ndisptablebits = 0; /* its table would only add an error */
    for (int type = 1; type <= lmp->atom->ntypes; type++)
        if (style.setflag[type][type])
            style.init_one(type, type);
    return 1e-3 /
           sources.dispersion_cutoff; /* the split takes its sixth power from the potential */
}

std::vector<double> read_dispersions(LAMMPS *lmp, const Sources &sources) {
    std::vector<double> roots;
    Pair *style = sources.dispersion_style;
    for (int type = 1; style && type <= lmp->atom->ntypes; type++) {
        const double c6 =
            style->setflag[type][type] ? extract<double *>(style, "B")[type][type] : 0;
        if (!(c6 >= 0))
            refuse(lmp,
                   fmt::format("long-range dispersion must attract, but type {} has a C6 of {}",
                               type, c6));
        roots.push_back(std::sqrt(c6));
    }
    return roots;
}

void check_dispersion_mixing(LAMMPS *lmp, const Sources &sources) {
    const std::vector<double> roots = read_dispersions(lmp, sources);
    Pair *style = sources.dispersion_style;
    for (int b = 1; b <= static_cast<int>(roots.size()); b++)
        for (int a = 1; a < b; a++) {
            const double c6 = has_types(lmp, style, a, b) ? extract<double *>(style, "B")[a][b] : 0;
            const double mean = roots[a - 1] * roots[b - 1];
            if (std::fabs(c6 - mean) > 1e-6 * mean)
                refuse(lmp,
                       fmt::format("long-range dispersion needs geometric mixing, but types {} "
                                   "and {} have a C6 of {:.7g}, not {:.7g}; kspace_modify "
                                   "mix/disp geom takes that mean past the cutoff",
                                   a, b, c6, mean));
        }
}

} // namespace coulombd
