/* The direct sum of multipoles itself: against the sum of point charges, against differences of its
 * own energy, and against known values. The engine takes no part. */
#include "tests/support/compare_multipoles.h"

#include <math.h>
#include <string.h>

static multipole_sample sites, changed;
static multipole_outputs exact, other;

static const coulomb_options plain = COULOMB_INIT(coulomb_options);

static const int32_t boundaries[] = {COULOMB_BOUNDARY_PERIODIC, COULOMB_BOUNDARY_SLAB_B,
                                     COULOMB_BOUNDARY_OPEN, COULOMB_BOUNDARY_WIRE_A};

static void start(int index, int atoms, unsigned sources) {
    name_case("boundary %d", boundaries[index]);
    seed_random((unsigned)index);
    multipoles_start(&sites, atoms, boundaries[index]);
    multipoles_give(&sites, sources);
    multipoles_list_pairs(&sites);
}

static double energy_of(const multipole_sample *system) {
    direct_multipoles(system, &plain, &other);
    return other.base.totals.energy;
}

/* Of the energy, as the change moves from 0; to sixth order. */
static double derivative(void (*change)(double by, int which), int which) {
    static const double step = 2e-3, weights[] = {0.75, -0.15, 1.0 / 60};
    double sum = 0;
    for (int k = 0; k < 6; k++) {
        const int n = k / 2, sign = k % 2 ? -1 : 1;
        changed = sites;
        change(sign * (n + 1) * step, which);
        sum += sign * weights[n] * energy_of(&changed);
    }
    return sum / step;
}

static void move(double by, int which) {
    changed.base.positions[which] += by;
}

static void charge(double by, int which) {
    changed.base.charges[which] += by;
}

static void widen(double by, int which) {
    changed.widths[which] += by;
}

static void polarise(double by, int which) {
    changed.dipoles[which] += by;
}

static void add_quadrupole(double by, int which) {
    changed.quadrupoles[which] += by;
}

static void strain(double by, int which) {
    double matrix[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    matrix[which] += by / 2;
    matrix[which % 3 * 3 + which / 3] += by / 2;
    sample_deform(&changed.base, matrix);
}

static void assert_derivatives_hold(int i) {
    const double limit = 1e-8;
    direct_multipoles(&sites, &plain, &exact);
    assert_at_most(fabs(derivative(widen, i) - exact.width_derivatives[i]), limit);
    for (int k = 3 * i; k < 3 * i + 3; k++) {
        assert_at_most(fabs(derivative(move, k) + exact.base.forces[k]), limit);
        assert_at_most(fabs(derivative(polarise, k) + exact.atoms.fields[k]), limit);
    }
    for (int k = 0; k < 9; k++) {
        if (k % 3 < k / 3)
            continue;
        assert_at_most(
            fabs(derivative(add_quadrupole, 9 * i + k) + exact.field_gradients[9 * i + k]), limit);
        if (!(sites.has & HAS_EXTERNAL_FIELD))
            assert_at_most(fabs(derivative(strain, k) + exact.base.totals.virial[k]), limit);
    }
    if (!(sites.has & HAS_HARDNESSES))
        assert_at_most(fabs(derivative(charge, i) - exact.base.potentials[i]), limit);
}

TEST(point_charges_match_their_own_sum) {
    for (int b = 0; b < 3; b++) {
        start(b, 20, 0);
        direct_multipoles(&sites, &plain, &exact);
        direct_sum(&sites.base, &other.base);
        assert_agree(&sites.base, &exact.base, &other.base, 1e-12);
    }
}

TEST(an_atoms_virial_is_half_its_charge_times_the_derivative) {
    for (int b = 0; b < 4; b++) {
        start(b, 7, 0);
        direct_multipoles(&sites, &plain, &exact);
        sites.base.charges[2] *= -1; /* the part that is linear in it changes sign */
        direct_multipoles(&sites, &plain, &other);
        for (int k = 0; k < 9; k++)
            assert_at_most(fabs(exact.atoms.virials[18 + k] - other.atoms.virials[18 + k] -
                                (exact.base.totals.virial[k] - other.base.totals.virial[k]) / 2),
                           1e-11);
    }
}

TEST(an_alternating_chain_has_its_known_energy) {
    multipoles_start(&sites, 2, COULOMB_BOUNDARY_WIRE_C);
    sample_cube(&sites.base, 2);
    sites.base.boundary = COULOMB_BOUNDARY_WIRE_C;
    sample_add(&sites.base, 0, 0, 0, 1);
    sample_add(&sites.base, 0, 0, 1, -1);
    assert_at_most(fabs(energy_of(&sites) + 2 * M_LN2), 1e-12);
    sites.base.atoms = 1;
    assert_at_most(fabs(energy_of(&sites)), 1e-12);
    sites.dipoles[2] = 1; /* head to tail: -2 zeta(3) / L^3 */
    assert_at_most(fabs(energy_of(&sites) + 1.2020569031595943 / 4), 1e-12);
}

/* That moves every split, and the sites that count as wide. */
TEST(a_doubled_cell_has_twice_the_energy) {
    for (int b = 0; b < 4; b += 1 + (b == 1)) {
        start(b, 6, HAS_ALL_SOURCES);
        multipoles_give_widths(&sites, 2);
        sites.base.pair_count = 0;
        for (int i = 0; i < 5 && b == 3; i++) /* a charged wire's energy depends on its period */
            sites.base.charges[5] = (i ? sites.base.charges[5] : 0) - sites.base.charges[i];
        direct_multipoles(&sites, &plain, &exact);
        memcpy(sites.base.positions + 18, sites.base.positions, 18 * sizeof(double));
        memcpy(sites.base.charges + 6, sites.base.charges, 6 * sizeof(double));
        memcpy(sites.widths + 6, sites.widths, 6 * sizeof(double));
        memcpy(sites.dipoles + 18, sites.dipoles, 18 * sizeof(double));
        memcpy(sites.quadrupoles + 54, sites.quadrupoles, 54 * sizeof(double));
        for (sites.base.atoms = 6; sites.base.atoms < 12; sites.base.atoms++)
            sample_shift(&sites.base, sites.base.atoms, 0, 1);
        for (int c = 0; c < 3; c++)
            sites.base.cell[c] *= 2;
        assert_at_most(fabs(energy_of(&sites) / exact.base.totals.energy - 2), 1e-11);
        sites.base.atoms = 6;
        assert_arrays_agree(&sites, EVERY_ARRAY, &other, &exact, 1e-11);
    }
}

TEST(two_gaussians_have_the_error_function) {
    start(2, 2, 0);
    sample_cube(&sites.base, 1);
    sites.base.boundary = COULOMB_BOUNDARY_OPEN;
    sample_add(&sites.base, 0, 0, 0, 1);
    sample_add(&sites.base, 0, 0, 0, 1);
    sites.widths[0] = 0.3;
    sites.widths[1] = 0.4;
    assert_at_most(fabs(energy_of(&sites) - M_2_SQRTPI / sqrt(0.5)), 1e-14);
    for (int k = 1; k < 70; k++) {
        const double r = sites.base.positions[4] = 0.1 * k;
        assert_at_most(fabs(energy_of(&sites) - erf(r / sqrt(0.5)) / r), 1e-14);
    }
}

/* Site 0 as five point charges in a row, which are excluded from each other. */
static double energy_of_cluster(const double along[3], double dipole, double second, double arm) {
    static const double slope[5] = {1, -8, 0, 8, -1}, curve[5] = {-1, 16, -30, 16, -1};
    changed = sites;
    changed.base.charges[0] = 0;
    memset(changed.dipoles, 0, 3 * sizeof(double));
    memset(changed.quadrupoles, 0, 9 * sizeof(double));
    for (int k = 0; k < 5; k++) {
        const double *x = sites.base.positions, s = (k - 2) * arm;
        sample_add(&changed.base, x[0] + s * along[0], x[1] + s * along[1], x[2] + s * along[2],
                   (k == 2) * sites.base.charges[0] +
                       (dipole * slope[k] + second * curve[k] / arm) / (12 * arm));
        if (k == 2)
            sample_list(&changed.base, 0, changed.base.atoms - 1, 0);
        for (int l = 0; l < k; l++)
            sample_list(&changed.base, changed.base.atoms - 1, changed.base.atoms - 2 - l, 0);
    }
    return energy_of(&changed);
}

TEST(a_multipole_is_the_limit_of_a_cluster_of_charges) {
    const double along[3] = {0.48, -0.6, 0.64}, dipole = 0.5, second = 0.2;
    for (int b = 0; b < 4; b++) {
        start(b, 5, HAS_DIPOLES | HAS_QUADRUPOLES);
        sites.base.pair_count = 0;
        double net = 0;
        for (int i = 0; i < 5; i++)
            net += sites.base.charges[i];
        for (int k = 0; k < 9; k++) {
            sites.dipoles[k / 3] = dipole * along[k / 3];
            sites.quadrupoles[k] = second * (along[k / 3] * along[k % 3] - (k % 4 == 0) / 3.0);
        }
        /* The cluster has a trace too, which feels a background. */
        const double trace = b ? 0
                               : 4 * M_PI / 3 * sites.base.coulomb_constant * second * net /
                                     sample_volume(&sites.base);
        assert_at_most(
            fabs(energy_of_cluster(along, dipole, second, 0.03) - trace - energy_of(&sites)), 1e-5);
    }
}

TEST(every_output_is_a_derivative_of_the_energy) {
    for (int b = 0; b < 4; b++) {
        start(b, 5, HAS_ALL_SOURCES);
        memcpy(sites.widths, (double[]){0.5, 1.7, 0, 0.3, 0.9}, 5 * sizeof(double));
        assert_derivatives_hold(0);
        assert_derivatives_hold(1);
    }
}

/* Forces at fixed sources are the derivatives only if those are at the minimum. */
TEST(the_solvers_reach_their_minima) {
    for (int b = 0; b < 4; b++) {
        start(b, b % 2 ? 3 : 6, HAS_ALL_SOURCES);
        sites.widths[0] = 0.5;
        sites.has |= b % 2 ? HAS_POLARIZABILITIES
                           : HAS_HARDNESSES | HAS_GROUPS | HAS_GROUP_CHARGES |
                                 HAS_GROUP_POTENTIALS | HAS_TOTAL_CHARGE;
        sites.has |= b < 2 ? 0 : HAS_EXTERNAL_FIELD;
        for (int i = 0; i < 6; i++) {
            sites.polarizabilities[i] = b % 2 ? 0.3 * (2 - i % 3) : 0;
            sites.hardnesses[i] = uniform(30, 40);
            sites.electronegativities[i] = uniform(-5, 5);
            sites.groups[i] = (i + 1) % 3 - 1;
            sites.external_field[i % 3] = b < 2 ? 0 : uniform(-1, 1);
        }
        memcpy(sites.group_charges, (double[]){0.4, NAN}, 2 * sizeof(double));
        memcpy(sites.group_potentials, (double[]){1, -2}, 2 * sizeof(double));
        sites.total_charge = -0.7;
        assert_derivatives_hold(0);
        if (b % 2)
            continue;
        const double *q = exact.charges;
        assert_at_most(fabs(q[0] + q[3] - 0.4), 1e-14);
        assert_at_most(fabs(q[0] + q[1] + q[2] + q[3] + q[4] + q[5] + 0.7), 1e-14);
        assert_true(q[2] == sites.base.charges[2] && q[5] == sites.base.charges[5]);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(point_charges_match_their_own_sum),
        cmocka_unit_test(an_atoms_virial_is_half_its_charge_times_the_derivative),
        cmocka_unit_test(an_alternating_chain_has_its_known_energy),
        cmocka_unit_test(a_doubled_cell_has_twice_the_energy),
        cmocka_unit_test(two_gaussians_have_the_error_function),
        cmocka_unit_test(a_multipole_is_the_limit_of_a_cluster_of_charges),
        cmocka_unit_test(every_output_is_a_derivative_of_the_energy),
        cmocka_unit_test(the_solvers_reach_their_minima),
    };
    return RUN_SUITE(tests);
}
