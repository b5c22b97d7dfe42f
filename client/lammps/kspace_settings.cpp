/* The kspace_style line and kspace_modify, as a recipe for the daemon. */
#include "kspace_coulombd.h"

namespace coulombd {
namespace {

constexpr int not_given = -1;
enum { SLAB_NO_Z_FORCE = 2 }; /* of slabflag */

} // namespace

KSpaceCoulombd::KSpaceCoulombd(LAMMPS *lmp) : KSpace(lmp) {
    ewaldflag = 1;
    scale = 1;
    g_ewald = 0;
    order = order_6 = differentiation_flag = not_given;
}

void KSpaceCoulombd::settings(int count, char **words) {
    if (count % 2 == 0)
        refuse(lmp, "expected a tolerance, and then keywords with one value each");
    if (coulomb_set_option(&asked, "tolerance", words[0]))
        refuse(lmp, coulomb_last_error());
    if (!(asked.tolerance > 0 && asked.tolerance < 1))
        refuse(lmp, fmt::format("the tolerance must lie between 0 and 1, not be {}", words[0]));
    accuracy_relative = daemon_tolerance = asked.tolerance;
    for (int i = 1; i < count; i += 2)
        set_keyword(words[i], words[i + 1]);
}

void KSpaceCoulombd::set_keyword(const std::string &keyword, const std::string &value) {
    if (keyword == "pairs") {
        if (value != "yes" && value != "no")
            refuse(lmp, "pairs must be yes or no, not " + value);
        with_pairs = value == "yes";
    } else if (keyword == "server") {
        endpoint = value;
    } else if (keyword == "backend") {
        for (backend = 0; const char *name = coulomb_value_name("backend", backend); backend++)
            if (value == name)
                return;
        refuse(lmp, "backend must be auto, cuda or cpu, not " + value);
    } else if (keyword == "method" || keyword == "precision") {
        if (coulomb_set_option(&asked, keyword.c_str(), value.c_str()))
            refuse(lmp, coulomb_last_error());
        if (asked.method == COULOMB_METHOD_CUTOFF || asked.method == COULOMB_METHOD_REACTION_FIELD)
            refuse(lmp, "method " + value + " has no long-range part");
    } else {
        refuse(lmp, "unknown keyword " + keyword +
                        "; there are pairs, server, backend, method and precision");
    }
}

void KSpaceCoulombd::check_modifiers() {
    if (accuracy_absolute >= 0)
        refuse(lmp, "kspace_modify force is not supported: the tolerance is relative");
    if (order == 0)
        refuse(lmp, "kspace_modify order must be 1 or more, not 0");
    if (kewaldflag)
        refuse(lmp, "kspace_modify kmax/ewald is not supported");
    if (slabflag == SLAB_NO_Z_FORCE)
        refuse(lmp, "kspace_modify slab nozforce is not supported");
    if (slabflag && boundary() != COULOMB_BOUNDARY_SLAB_C)
        refuse(lmp, "kspace_modify slab needs boundary p p f");
    if (wireflag && boundary() != COULOMB_BOUNDARY_WIRE_C)
        refuse(lmp, "kspace_modify wire needs boundary f f p");
    if (gewaldflag_6 || gridflag_6 || order_6 != not_given || accuracy_real_6 > 0 ||
        accuracy_kspace_6 > 0)
        log_line(lmp, "coulombd chooses the dispersion's split and mesh by the tolerance, in place "
                      "of kspace_modify gewald/disp, mesh/disp, order/disp and force/disp");
    gewaldflag_6 = gridflag_6 = 0;
    order_6 = not_given;
    accuracy_real_6 = accuracy_kspace_6 = -1;
}

int32_t KSpaceCoulombd::boundary() const {
    const int *periodic = domain->periodicity;
    return (periodic[0] ? 0 : COULOMB_BOUNDARY_SLAB_A) |
           (periodic[1] ? 0 : COULOMB_BOUNDARY_SLAB_B) |
           (periodic[2] ? 0 : COULOMB_BOUNDARY_SLAB_C);
}

void KSpaceCoulombd::drop_given_mesh() {
    warn(lmp,
         fmt::format("this kspace_modify mesh or order puts the tolerance of {:g} out of reach, "
                     "so the daemon chooses its own",
                     asked.tolerance));
    gridflag = 0;
    order = not_given;
}

Recipe KSpaceCoulombd::recipe(bool alpha_is_free) const {
    Recipe made = {asked,
                   force->qqrd2e,
                   boundary(),
                   outputs | (sources->has_dipoles ? COULOMB_OUTPUT_FIELDS : 0),
                   sources->oxygen_type,
                   with_pairs,
                   sources->has_dipoles,
                   sources->solver ? sources->solver->group_count() : 0};
    coulomb_options &options = made.options;
    options.tolerance = daemon_tolerance;
    if (!with_pairs) {
        options.terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF;
        options.cutoff = sources->coulomb_cutoff();
    }
    if (gewaldflag || !(with_pairs || alpha_is_free))
        options.alpha = g_ewald;
    if (gridflag) {
        options.grid[0] = nx_pppm;
        options.grid[1] = ny_pppm;
        options.grid[2] = nz_pppm;
    }
    if (order != not_given)
        options.order = order;
    if (differentiation_flag != not_given)
        options.differentiation =
            differentiation_flag ? COULOMB_DIFFERENTIATION_ANALYTIC : COULOMB_DIFFERENTIATION_IK;
    return made;
}

} // namespace coulombd
