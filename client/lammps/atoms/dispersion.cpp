#include "atoms/dispersion.h"

#include "pairs/law.h"

namespace coulombd {
namespace {

bool ends_at(LAMMPS *lmp, Pair *style, int a, int b, double cutoff) {
    Law law;
    law.style = style;
    law.first_type = a;
    law.second_type = b;
    law.range = std::sqrt(style->cutsq[a][b]);
    Probe probe(lmp);
    return probe.at(law, (1 - 1e-9) * cutoff).force != 0 &&
           probe.at(law, (1 + 1e-9) * cutoff).force == 0;
}

} // namespace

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

void check_dispersions(LAMMPS *lmp, const Sources &sources, bool may_mix) {
    const std::vector<double> roots = read_dispersions(lmp, sources);
    Pair *style = sources.dispersion_style;
    for (int b = 1; b <= static_cast<int>(roots.size()); b++)
        for (int a = 1; a <= b; a++) {
            const double c6 = has_types(lmp, style, a, b) ? extract<double *>(style, "B")[a][b] : 0;
            if (c6 != 0 && !ends_at(lmp, style, a, b, sources.dispersion_cutoff))
                refuse(lmp,
                       fmt::format("long-range dispersion needs one cutoff, but pair_coeff {} {} "
                                   "has another than {}",
                                   a, b, sources.dispersion_cutoff));
            const double mean = roots[a - 1] * roots[b - 1];
            if (!may_mix && std::fabs(c6 - mean) > 1e-6 * mean)
                refuse(lmp,
                       fmt::format("long-range dispersion needs geometric mixing, but types {} "
                                   "and {} have a C6 of {:.7g}, not {:.7g}; kspace_modify "
                                   "mix/disp geom takes that mean past the cutoff",
                                   a, b, c6, mean));
        }
}

} // namespace coulombd
