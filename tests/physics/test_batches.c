/* Batches give each system its right answer, whatever else they hold. */
#include "tests/support/pile.h"

#include <math.h>
#include <string.h>

static const int32_t boundaries[] = {COULOMB_BOUNDARY_PERIODIC, COULOMB_BOUNDARY_SLAB_A,
                                     COULOMB_BOUNDARY_SLAB_B, COULOMB_BOUNDARY_SLAB_C,
                                     COULOMB_BOUNDARY_OPEN};
enum { BOUNDARIES = sizeof boundaries / sizeof *boundaries };

static pile all, other;
static sample ions;
static outputs got, exact;

/* Skewed, perhaps left-handed, with a net charge and with atoms outside the cell. */
static void make_random_system(int atoms) {
    sample_ions(&ions, atoms);
    double matrix[9];
    for (int k = 0; k < 9; k++)
        matrix[k] = k % 4 ? uniform(-0.3, 0.3) : copysign(uniform(0.7, 1.6), uniform(-1, 1));
    for (int i = 0; i < atoms; i++) {
        ions.charges[i] *= uniform(0.2, 1.5);
        sample_shift(&ions, i, i % 3, i % 4 ? 0 : rint(uniform(-2, 2)));
    }
    sample_deform(&ions, matrix);
}

static void make_rock_salt(int edge, double jitter) {
    sample_cube(&ions, edge);
    for (int k = 0; k < edge * edge * edge; k++) {
        const int x = k % edge, y = k / edge % edge, z = k / edge / edge;
        sample_add(&ions, x + uniform(-jitter, jitter), y + uniform(-jitter, jitter),
                   z + uniform(-jitter, jitter), (x + y + z) % 2 ? -1 : 1);
    }
}

static void add_with_each_boundary(void) {
    for (int b = 0; b < BOUNDARIES; b++)
        pile_add(&all, &ions, boundaries[b]);
}

static void assert_keeps_every_tolerance(void) {
    enum { TOLERANCES = 7 };
    static pile_answers answers[TOLERANCES];
    for (int t = 0; t < TOLERANCES; t++) {
        all.batch.tolerance = pow(10, -3 - t);
        assert_ok(pile_evaluate(&all));
        answers[t] = all.answers;
    }
    for (int number = 0; number < (int)all.batch.systems; number++) {
        pile_direct_sum(&all, number, &ions, &exact);
        for (int t = 0; t < TOLERANCES; t++) {
            all.answers = answers[t];
            pile_take(&all, number, &got);
            assert_agree(&ions, &got, &exact, pow(10, -3 - t));
        }
    }
}

static void assert_same_bits(const pile *a, int in_a, const pile *b, int in_b) {
    pile_take(a, in_a, &got);
    pile_take(b, in_b, &exact);
    assert_memory_equal(&got, &exact, sizeof got);
}

TEST(systems_of_different_sizes_and_cells_equal_their_single_results) {
    static const int sizes[] = {2, 40, 300};
    pile_start(&all, 1e-6);
    for (int s = 0; s < 3; s++) {
        make_random_system(sizes[s]);
        pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    }
    all.batch.coulomb_constant = 14.399645478;
    all.batch.boundaries = NULL;
    assert_ok(pile_evaluate(&all));
    for (int s = 0; s < 3; s++) {
        pile_direct_sum(&all, s, &ions, &exact);
        pile_take(&all, s, &got);
        assert_agree(&ions, &got, &exact, 1e-6);
        evaluate(&ions, OPTIONS(.tolerance = 1e-8), &exact);
        assert_agree(&ions, &got, &exact, 1e-6);
    }
}

TEST(published_lattice_sums) {
    pile_start(&all, 1e-11);
    sample_cube(&ions, 1);
    sample_add(&ions, 0.3, 0.1, 7.6, 1);
    pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    make_rock_salt(2, 0);
    pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    ions.atoms = 4; /* one sheet of it */
    pile_add(&all, &ions, COULOMB_BOUNDARY_SLAB_C);
    assert_ok(pile_evaluate(&all));
    assert_at_most(fabs(2 * all.answers.energies[0] + 2.837297479481), 1e-11);
    assert_at_most(fabs(all.answers.energies[1] / 4 + 1.747564594633), 1e-11);
    assert_at_most(fabs(all.answers.energies[2] / 2 + 1.615542626713), 1e-11);
}

TEST(random_systems_keep_every_tolerance) {
    seed_random(11);
    pile_start(&all, 0);
    for (int s = 0; s < 40; s++) {
        make_random_system(2 + (int)pow(70, uniform(0, 1)));
        pile_add(&all, &ions, boundaries[s % BOUNDARIES]);
    }
    assert_keeps_every_tolerance();
}

TEST(crystals_clumps_needles_and_plates_keep_every_tolerance) {
    seed_random(12);
    pile_start(&all, 0);
    for (int edge = 2; edge <= 4; edge += 2)
        for (int is_jittered = 0; is_jittered < 2; is_jittered++) {
            make_rock_salt(edge, 0.002 * is_jittered);
            pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
            pile_add(&all, &ions, COULOMB_BOUNDARY_SLAB_B);
        }
    sample_ions(&ions, 30);
    for (int k = 0; k < 9; k++)
        ions.cell[k] *= 20;
    add_with_each_boundary();
    for (int i = 0; i < ions.atoms; i++)
        ions.charges[i] = 1;
    add_with_each_boundary();
    for (int is_plate = 0; is_plate < 2; is_plate++) {
        sample_ions(&ions, 6);
        sample_deform(&ions, (double[9]){[0] = 1, [4] = is_plate ? 25 : 1, [8] = 25});
        add_with_each_boundary();
    }
    assert_keeps_every_tolerance();
}

TEST(the_basis_and_ignored_vectors_do_not_matter) {
    pile_start(&all, 1e-8);
    make_random_system(20);
    add_with_each_boundary();
    pile_start(&other, 1e-8);
    for (int b = 0; b < BOUNDARIES; b++) {
        double *cell = other.cells + 9 * pile_add(&other, &ions, boundaries[b]);
        const int first = b % 3, second = (b + 1) % 3; /* both periodic, unless it is open */
        for (int c = 0; c < 3; c++) {
            cell[3 * first + c] += 17 * cell[3 * second + c];
            cell[3 * second + c] -= 3 * cell[3 * first + c];
        }
        for (int k = 0; k < 9; k++)
            if (boundaries[b] >> k / 3 & 1)
                cell[k] = b % 2 ? 0 : NAN;
    }
    assert_ok(pile_evaluate(&other));
    all.answers = other.answers;
    pile_assert_right(&all);
}

TEST(any_units_will_do) {
    pile_start(&all, 1e-7);
    for (int power = -30; power <= 30; power += 60) {
        make_random_system(9);
        sample_scale(&ions, pow(10, power));
        for (int i = 0; i < ions.atoms; i++)
            ions.charges[i] *= 1.6e-19;
        add_with_each_boundary();
    }
    all.batch.coulomb_constant = 9e9;
    assert_ok(pile_evaluate(&all));
    pile_assert_right(&all);
}

TEST(float_arrays) {
    enum { ATOMS = 37 * BOUNDARIES };
    static float positions[3 * ATOMS], charges[ATOMS], forces[3 * ATOMS], potentials[ATOMS];
    pile_start(&all, 1e-6);
    make_random_system(ATOMS / BOUNDARIES);
    add_with_each_boundary();
    for (int k = 0; k < 3 * ATOMS; k++) {
        all.positions[k] = positions[k] = (float)all.positions[k];
        all.charges[k / 3] = charges[k / 3] = (float)all.charges[k / 3];
    }
    coulomb_batch batch = all.batch;
    batch.array_type = COULOMB_FLOAT32;
    batch.positions = positions, batch.charges = charges;
    batch.forces = forces, batch.potentials = potentials;
    assert_ok(coulomb_evaluate_batch(world.connection, &batch));
    for (int k = 0; k < 3 * ATOMS; k++) {
        all.answers.forces[k] = forces[k];
        all.answers.potentials[k / 3] = potentials[k / 3];
    }
    pile_assert_right(&all);

    charges[40] = charges[41] = 1e30F;
    assert_fails(coulomb_evaluate_batch(world.connection, &batch), COULOMB_E_LIMIT,
                 "system 1: the force or potential of atom 3 is too large");
}

TEST(empty_batches_empty_systems_and_uncharged_atoms) {
    const coulomb_batch nothing = {.size = sizeof nothing, .coulomb_constant = 1};
    assert_ok(coulomb_evaluate_batch(world.connection, &nothing));
    pile_start(&all, 1e-5);
    sample_cube(&ions, 0);
    add_with_each_boundary();
    assert_ok(pile_evaluate(&all));
    pile_assert_right(&all);

    make_random_system(5);
    sample_add(&ions, 0, 0, 0, 0); /* as callers pad their systems */
    sample_add(&ions, 0, 0, 0, 0);
    add_with_each_boundary();
    ions.atoms = 0;
    pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    sample_add(&ions, 1, 2, 3, 1);
    pile_add(&all, &ions, COULOMB_BOUNDARY_OPEN);
    assert_ok(pile_evaluate(&all));
    pile_assert_right(&all);
}

TEST(each_output_is_optional_and_open_systems_need_no_cells) {
    pile_start(&all, 1e-4);
    make_random_system(33);
    pile_add(&all, &ions, COULOMB_BOUNDARY_OPEN);
    for (int wanted = 0; wanted < 4; wanted++) {
        coulomb_batch batch = all.batch;
        batch.cells = NULL;
        batch.forces = wanted == 0 ? batch.forces : NULL;
        batch.potentials = wanted == 1 ? batch.potentials : NULL;
        batch.energies = wanted == 2 ? batch.energies : NULL;
        batch.virials = wanted == 3 ? batch.virials : NULL;
        assert_ok(coulomb_evaluate_batch(world.connection, &batch));
    }
    pile_assert_right(&all);
}

/* Enough of them that the region grows, and that they make several parts. */
TEST(a_system_gets_the_same_bits_in_any_batch) {
    enum { KINDS = 2 * BOUNDARIES + 1, SYSTEMS = 5500 };
    static sample kinds[KINDS];
    pile_start(&all, 1e-3);
    for (int s = 0; s < SYSTEMS; s++) {
        if (s < KINDS) {
            make_random_system(s == 4 ? 40 : 2 + s % 4);
            kinds[s] = ions;
        }
        pile_add(&all, &kinds[s % KINDS], boundaries[s % KINDS % BOUNDARIES]);
    }
    assert_ok(pile_evaluate(&all));
    for (int kind = 0; kind < KINDS; kind++) {
        pile_start(&other, 1e-3);
        pile_add(&other, &kinds[kind], boundaries[kind % BOUNDARIES]);
        assert_ok(pile_evaluate(&other));
        pile_assert_right(&other);
        for (int s = kind; s < SYSTEMS; s += KINDS) {
            assert_true(all.answers.energies[s] == other.answers.energies[0]);
            if (s % 37 == 0)
                assert_same_bits(&all, s, &other, 0);
        }
    }
}

/* Meshes of different sizes and plain sums, of which the crystals are summed twice. */
TEST(large_and_small_systems_share_a_batch) {
    static const int sizes[] = {1500, 5, 0, 2500, 60, 0, 900};
    pile_start(&all, 1e-4);
    for (int s = 0; s < 7; s++) {
        if (sizes[s])
            make_random_system(sizes[s]);
        else
            make_rock_salt(2 * s, 0.001);
        pile_add(&all, &ions, s % 3 ? COULOMB_BOUNDARY_PERIODIC : boundaries[s % BOUNDARIES]);
    }
    assert_ok(pile_evaluate(&all));
    for (int s = 0; s < 7; s++) {
        pile_start(&other, 1e-4);
        pile_sample(&all, s, &ions);
        pile_add(&other, &ions, all.boundaries[s]);
        assert_ok(pile_evaluate(&other));
        assert_same_bits(&all, s, &other, 0);
        evaluate(&ions, OPTIONS(.tolerance = 1e-6), &exact);
        assert_agree(&ions, &got, &exact, 1e-4);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systems_of_different_sizes_and_cells_equal_their_single_results),
        cmocka_unit_test(published_lattice_sums),
        cmocka_unit_test(random_systems_keep_every_tolerance),
        cmocka_unit_test(crystals_clumps_needles_and_plates_keep_every_tolerance),
        cmocka_unit_test(the_basis_and_ignored_vectors_do_not_matter),
        cmocka_unit_test(any_units_will_do),
        cmocka_unit_test(float_arrays),
        cmocka_unit_test(empty_batches_empty_systems_and_uncharged_atoms),
        cmocka_unit_test(each_output_is_optional_and_open_systems_need_no_cells),
        cmocka_unit_test(a_system_gets_the_same_bits_in_any_batch),
        cmocka_unit_test(large_and_small_systems_share_a_batch),
    };
    return RUN_SUITE(tests);
}
