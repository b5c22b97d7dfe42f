/* Random systems of multipoles, with and without solvers, through random changes. Every step must
 * keep the tolerance, whatever came before it. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/solver_sample.h"

#include <math.h>
#include <string.h>

static multipole_sample sites, before;

static int pick(int count) {
    return (int)uniform(0, count);
}

static double log_uniform(double low, double high) {
    return exp(uniform(log(low), log(high)));
}

static int32_t pick_method(void) {
    static const int32_t named[] = {COULOMB_METHOD_PME, COULOMB_METHOD_P3M, COULOMB_METHOD_EWALD,
                                    COULOMB_METHOD_ESP};
    const bool takes_esp = !(sites.has & (HAS_DIPOLES | HAS_QUADRUPOLES | POLARISES)) &&
                           !(sites.outputs & COULOMB_OUTPUT_FIELD_GRADIENTS);
    return pick(3) ? named[pick(3 + takes_esp)] : COULOMB_METHOD_AUTO;
}

static void give_constraints(void) {
    if (pick(2))
        give_groups(&sites, 2, pick(3));
    if (sites.has & HAS_GROUPS && pick(2))
        give_group_charges(&sites, 1);
    if (sites.has & HAS_GROUPS && pick(2))
        give_group_potentials(&sites);
    if (pick(3))
        give_total(&sites, pick(2) * uniform(-1, 1));
}

static coulomb_options start(int most_atoms, unsigned solver) {
    const int32_t boundary = pick(2) ? COULOMB_BOUNDARY_PERIODIC : 1 + pick(COULOMB_BOUNDARY_OPEN);
    multipoles_start(&sites, (int)log_uniform(3, most_atoms), boundary);
    multipoles_give(&sites, solver ? pick(8) : 1 + pick(7));
    sites.outputs &= pick(2) ? 0 : (uint32_t)pick(ALL_OUTPUTS + 1);
    if (pick(2))
        multipoles_list_pairs(&sites);
    if (solver)
        give_solver(&sites, solver);
    if (solver && !pick(3))
        give_field(&sites, 0.5);
    if (solver == EQUILIBRATES)
        give_constraints();
    coulomb_options options = *OPTIONS(.method = pick_method());
    /* Elsewhere a tight tolerance takes a mesh that is too large for a quick test. */
    const bool is_small = !boundary && options.method != COULOMB_METHOD_P3M;
    options.tolerance = log_uniform(is_small ? 1e-8 : 3e-5, 1e-2);
    sites.array_type = options.tolerance > 1e-5 && !pick(4) ? COULOMB_FLOAT32 : COULOMB_FLOAT64;
    return options;
}

/* Each change takes a size from 0 to 1, and the number of the step since it began. */

static void shake(double size, int step) {
    (void)step;
    sample_shake(&sites.base, 0.2 * size);
}

static void strain(double size, int step) {
    static double matrix[9];
    for (int i = 0; i < 9 && step == 0; i++)
        matrix[i] = (i % 4 == 0) + 0.07 * size * uniform(-1, 1);
    sample_deform(&sites.base, matrix);
}

static void expand(double size, int step) {
    (void)step;
    sample_scale(&sites.base, 1 + 0.1 * size);
}

/* Up to the widest, which is what a plan has room for. */
static void level_widths(double size, int step) {
    (void)step;
    double widest = 0.1;
    for (int i = 0; i < sites.base.atoms; i++)
        widest = fmax(widest, sites.widths[i]);
    for (int i = 0; i < sites.base.atoms && sites.has & HAS_WIDTHS; i++)
        sites.widths[i] = fmin(widest * (1 + 0.09 * sqrt(size)), 1.5);
}

static void narrow_widths(double size, int step) {
    for (int i = step; i < sites.base.atoms; i++)
        sites.widths[i] *= 1 - size;
}

static void scale_values(double *values, int width, double factor) {
    for (int k = 0; k < width * sites.base.atoms; k++)
        values[k] *= factor;
}

static void weaken_charges(double size, int step) {
    (void)step;
    scale_values(sites.base.charges, 1, 1 - size);
}

static void strengthen_moments(double size, int step) {
    scale_values(sites.dipoles, 3, 1 + size);
    scale_values(sites.quadrupoles, 9, step % 2 ? 2 : 1);
}

/* These two leave every moment's size as it is. */
static void align_dipoles(double size, int step) {
    (void)step;
    for (double *own = sites.dipoles; own < sites.dipoles + 3 * sites.base.atoms; own += 3) {
        const double length = hypot(hypot(own[0], own[1]), own[2]);
        own[2] += 2 * size * length;
        const double longer = hypot(hypot(own[0], own[1]), own[2]);
        for (int c = 0; c < 3 && longer > 0; c++)
            own[c] *= length / longer;
    }
}

static void flip_moments(double size, int step) {
    (void)step;
    for (int i = 0; i < sites.base.atoms; i++) {
        const double sign = uniform(0, 2) < size ? -1 : 1;
        for (int k = 0; k < 9; k++) {
            sites.dipoles[3 * i + k / 3] *= sign;
            sites.quadrupoles[9 * i + k] *= sign;
        }
    }
}

static void redraw_sources(double size, int step) {
    const uint32_t asked = sites.outputs;
    multipoles_give(&sites, sites.has & (unsigned)pick(8));
    sites.outputs = asked;
    sites.base.charges[step] += size;
}

static void soften(double size, int step) {
    (void)step;
    scale_values(sites.hardnesses, 1, 1 - 0.25 * size);
    scale_values(sites.polarizabilities, 1, 1 + 0.5 * size);
}

static void stiffen_some(double size, int step) {
    for (int i = step; i < sites.base.atoms; i += 3) {
        sites.hardnesses[i] *= pow(1e4, size);
        sites.polarizabilities[i] /= pow(1e4, size);
    }
}

static void drive(double size, int step) {
    const double factor = step == 2 ? 100 : 1 - size;
    scale_values(sites.electronegativities, 1, factor);
    for (int c = 0; c < 3; c++) {
        sites.external_field[c] *= factor;
        sites.group_potentials[c] *= factor;
    }
}

#define CHANGE(name)                                                                               \
    { #name, name }
static const struct {
    const char *name;
    void (*apply)(double size, int step);
} changes[] = {CHANGE(shake),
               CHANGE(strain),
               CHANGE(expand),
               CHANGE(level_widths),
               CHANGE(narrow_widths),
               CHANGE(weaken_charges),
               CHANGE(strengthen_moments),
               CHANGE(align_dipoles),
               CHANGE(flip_moments),
               CHANGE(redraw_sources),
               CHANGE(soften),
               CHANGE(stiffen_some),
               CHANGE(drive)};
enum { CHANGES = sizeof changes / sizeof *changes, SOLVER_CHANGES = 3 };

/* In eV over the square of a charge or a dipole. Its neighbours are in test_solver_failures.c. */
static bool is_stable(void) {
    return !(sites.has & (EQUILIBRATES | POLARISES)) || direct_stability(&sites) > 0.3;
}

static void live(int seed, int most_atoms, unsigned solver) {
    enum { PHASES = 3, STEPS = 3 };
    coulomb_options options;
    seed_random((unsigned)seed);
    do
        options = start(most_atoms, solver);
    while (!is_stable());
    char what[160];
    snprintf(what, sizeof what,
             "seed %d, %d atoms, arrays %u, outputs %u, boundary %d, %s, tolerance %.2g", seed,
             sites.base.atoms, sites.has, sites.outputs, sites.base.boundary,
             coulomb_value_name("method", options.method), options.tolerance);
    name_case("%s", what);
    coulomb_system *resident = create_multipoles(&sites, &options);
    assert_step_right(resident, &sites, &options, 0);
    for (int phase = 0; phase < PHASES; phase++) {
        const int change = pick(solver ? CHANGES : CHANGES - SOLVER_CHANGES);
        const double size = pick(2) ? 1 : log_uniform(0.02, 1);
        for (int step = 0; step < STEPS; step++) {
            name_case("%s, phase %d, %s by %.2g, step %d", what, phase, changes[change].name, size,
                      step);
            before = sites;
            changes[change].apply(size, step);
            if (!is_stable())
                sites = before;
            assert_step_right(resident, &sites, &options, EVERY_ARRAY);
        }
    }
    coulomb_destroy(resident);
}

TEST(multipoles_keep_the_tolerance) {
    for (int seed = 0; seed < 30; seed++)
        live(seed, 80, 0);
}

TEST(equilibration_keeps_the_tolerance) {
    for (int seed = 0; seed < 15; seed++)
        live(seed, 40, EQUILIBRATES);
}

TEST(polarisation_keeps_the_tolerance) {
    for (int seed = 0; seed < 15; seed++)
        live(seed, 24, POLARISES);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multipoles_keep_the_tolerance),
        cmocka_unit_test(equilibration_keeps_the_tolerance),
        cmocka_unit_test(polarisation_keeps_the_tolerance),
    };
    return RUN_SUITE(tests);
}
