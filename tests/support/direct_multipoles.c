#include "tests/support/direct_multipoles.h"

#include "tests/support/direct_solvers.h"
#include "tests/support/images.h"

#include <string.h>

static jet_sum sum;

static void load_sources(const multipole_sample *system) {
    sum.geometry = &system->base;
    sum.widths = system->widths;
    sum.reach = system->base.atoms > 500 ? 4.6 : 6.2;
    for (int i = 0; i < system->base.atoms; i++) {
        double *source = memset(sum.sources[i], 0, sizeof sum.sources[i]);
        source[0] = system->base.charges[i];
        memcpy(source + 1, system->dipoles + 3 * i, 3 * sizeof *source);
        for (int k = 0; k < 9; k++)
            source[jets()->joined[1 + k / 3][1 + k % 3]] += system->quadrupoles[9 * i + k];
    }
}

/* A Gaussian spreads by the heat equation, so its width's derivative is a Laplacian. */
static void add_site(const multipole_sample *system, int i, multipole_outputs *out) {
    const jet_tables *t = jets();
    const double k = system->base.coulomb_constant, *jet = sum.potentials[i];
    const double energy = k * apply_source(&sum, i, jet, 0) / 2;
    out->base.potentials[i] += k * jet[0];
    out->base.totals.energy += energy;
    out->atoms.energies[i] += energy;
    for (int a = 0; a < 3; a++) {
        out->base.forces[3 * i + a] -= k * apply_source(&sum, i, jet, 1 + a);
        out->atoms.fields[3 * i + a] -= k * jet[1 + a];
        out->width_derivatives[i] +=
            k * system->widths[i] * apply_source(&sum, i, jet, t->joined[1 + a][1 + a]);
        for (int b = 0; b < 3; b++) {
            const double virial = k * (sum.virials[i][3 * a + b] + sum.virials[i][3 * b + a]) / 2;
            out->field_gradients[9 * i + 3 * a + b] = -k * jet[t->joined[1 + a][1 + b]];
            out->atoms.virials[9 * i + 3 * a + b] += virial;
            out->base.totals.virial[3 * a + b] += virial;
        }
    }
}

static void add_own_terms(const multipole_sample *system, int i, multipole_outputs *out) {
    const double *field = system->external_field, *source = sum.sources[i];
    const double potential = -inner(field, system->base.positions + 3 * i);
    const double external = source[0] * potential - inner(field, source + 1);
    const double solver = solver_energy(system, i, source);
    out->base.potentials[i] += potential;
    for (int a = 0; a < 3; a++) {
        out->base.forces[3 * i + a] += source[0] * field[a];
        out->atoms.fields[3 * i + a] += field[a];
    }
    out->atoms.energies[i] += external + solver;
    out->base.totals.energy += external + solver;
    out->base.totals.energy_external += external;
    out->base.totals.energy_solver += solver;
}

void direct_multipoles(const multipole_sample *system, const coulomb_options *options,
                       multipole_outputs *out) {
    const bool is_cut_off = options->method == COULOMB_METHOD_CUTOFF ||
                            options->method == COULOMB_METHOD_REACTION_FIELD;
    memset(out, 0, sizeof *out);
    load_sources(system);
    if (system->has & (HAS_HARDNESSES | HAS_POLARIZABILITIES))
        solve_sources(system, &sum);
    for (int i = 0; i < system->base.atoms; i++) {
        out->charges[i] = sum.sources[i][0];
        memcpy(out->dipoles + 3 * i, sum.sources[i] + 1, 3 * sizeof *out->dipoles);
    }
    direct_add_pairs(&system->base, options, &out->base, &out->atoms);
    if (is_cut_off || options->terms == COULOMB_TERM_VDW)
        return;
    sum.order = SITE_ORDER;
    sum_jets(&sum);
    for (int i = 0; i < system->base.atoms; i++) {
        add_site(system, i, out);
        add_own_terms(system, i, out);
    }
}

double direct_stability(const multipole_sample *system) {
    load_sources(system);
    return least_curvature(system, &sum);
}
