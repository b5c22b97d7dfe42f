/* Batches with every source, boundary and size, against the direct sums. */
#include "tests/support/site_batch.h"
#include "tests/support/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Every back end sums so many on a mesh, unless they are open. */
enum { MANY = 1000 };

static multipole_sample sites;
static multipole_outputs got, exact;

static void make_sites(int atoms, int32_t boundary, unsigned sources, bool has_pairs) {
    name_case("%d atoms, boundary %d, sources %u, pairs %d", atoms, boundary, sources, has_pairs);
    multipoles_start(&sites, atoms, boundary);
    multipoles_give(&sites, sources);
    sites.outputs &= sources ? BATCH_OUTPUT_BITS : 0;
    if (has_pairs)
        multipoles_list_pairs(&sites);
    for (int i = 0; i < atoms; i += 3)
        if (!(boundary >> i % 2 & 1))
            sample_shift(&sites.base, i, i % 2, i % 5 - 2);
}

static void assert_batch_keeps(double least_tolerance) {
    for (int digits = 3; pow(10, -digits) > 0.9 * least_tolerance; digits += 2) {
        const coulomb_batch batch = site_batch(&sites, pow(10, -digits), &got);
        assert_ok(evaluate_in_space(&batch));
        assert_batch_agrees(&sites, &got, &exact, batch.tolerance);
    }
}

static void assert_keeps(double least_tolerance) {
    direct_multipoles(&sites, OPTIONS(.tolerance = least_tolerance), &exact);
    assert_batch_keeps(least_tolerance);
}

TEST(small_systems_with_each_source_and_boundary) {
    seed_random(21);
    for (int32_t boundary = 0; boundary <= COULOMB_BOUNDARY_OPEN; boundary++)
        for (unsigned sources = 0; sources <= HAS_ALL_SOURCES; sources++) {
            make_sites(1 + (int)uniform(0, 14), boundary, sources, (boundary + sources) % 2);
            assert_keeps(1e-9);
        }
}

TEST(fields_of_point_charges) {
    make_sites(20, COULOMB_BOUNDARY_PERIODIC, 0, true);
    sites.outputs = BATCH_OUTPUT_BITS;
    assert_keeps(1e-9);
}

/* The direct sum of so many multipoles takes a minute, so a resident system stands in for it. */
TEST(large_systems_with_each_boundary) {
    static const int32_t boundaries[] = {COULOMB_BOUNDARY_PERIODIC, COULOMB_BOUNDARY_SLAB_B,
                                         COULOMB_BOUNDARY_WIRE_C};
    seed_random(22);
    make_sites(MANY / 4, COULOMB_BOUNDARY_PERIODIC, HAS_ALL_SOURCES, true);
    assert_keeps(1e-5);
    for (int b = 0; b < 3; b++)
        for (int is_plain = 0; is_plain < 2; is_plain++) {
            make_sites(MANY, boundaries[b], is_plain ? 0 : HAS_ALL_SOURCES, !is_plain);
            coulomb_system *resident = create_multipoles(&sites, OPTIONS(.tolerance = 1e-7));
            assert_ok(step_multipoles(resident, &sites, &exact));
            coulomb_destroy(resident);
            assert_batch_keeps(1e-5);
        }
}

TEST(a_clump_in_a_vacuum) {
    make_sites(MANY, COULOMB_BOUNDARY_OPEN, 0, false);
    sites.base.boundary = COULOMB_BOUNDARY_PERIODIC;
    for (int k = 0; k < 9; k++)
        sites.base.cell[k] *= 6;
    direct_sum(&sites.base, &exact.base);
    assert_batch_keeps(1e-7);
}

/* What the atom feels is checked by itself, since its potential may swamp all others. */
TEST(an_uncharged_atom_may_lie_anywhere) {
    static const int32_t boundaries[] = {COULOMB_BOUNDARY_SLAB_C, COULOMB_BOUNDARY_WIRE_A,
                                         COULOMB_BOUNDARY_OPEN};
    static const double distances[] = {3, 15, 40, 1e6};
    static multipole_outputs near;
    for (int b = 0; b < 3; b++)
        for (int d = 0; d < 4; d++) {
            seed_random(23);
            make_sites(7, boundaries[b], HAS_ALL_SOURCES, true);
            sample_add(&sites.base, 1, 2, distances[d], 0);
            sample_list(&sites.base, 2, 7, 0.5);
            coulomb_batch batch = site_batch(&sites, 1e-9, &got);
            assert_ok(evaluate_in_space(&batch));
            if (distances[d] < 100) {
                direct_multipoles(&sites, OPTIONS(.tolerance = 1e-9), &exact);
                assert_batch_agrees(&sites, &got, &exact, 1e-9);
                near = got;
            }
            assert_at_most(relative_error(got.base.forces, near.base.forces, 3 * 8, 0), 2e-9);
        }
}

TEST(a_system_of_padding_needs_no_cell) {
    const double zeros[9] = {0};
    double results[3 + 1 + 1 + 9];
    memset(results, 0xff, sizeof results);
    const coulomb_batch batch = {.size = sizeof batch,
                                 .systems = 1,
                                 .atoms = 1,
                                 .coulomb_constant = 1,
                                 .atom_counts = (int32_t[]){1},
                                 .cells = zeros,
                                 .positions = zeros,
                                 .charges = zeros,
                                 .forces = results,
                                 .potentials = results + 3,
                                 .energies = results + 4,
                                 .virials = results + 5};
    assert_ok(evaluate_in_space(&batch));
    assert_true(norm_of(results, NULL, sizeof results / sizeof *results) == 0);
}

typedef struct crystal {
    int32_t atoms;
    double cell[9], *positions, *charges, *forces, energy;
} crystal;

static crystal make_rock_salt(const int edge[3]) {
    crystal out = {
        edge[0] * edge[1] * edge[2], {[0] = edge[0], [4] = edge[1], [8] = edge[2]}, .energy = 0};
    out.positions = calloc(7 * (size_t)out.atoms, sizeof(double));
    assert_non_null(out.positions);
    out.charges = out.positions + 3 * out.atoms;
    out.forces = out.charges + out.atoms;
    for (int i = 0; i < out.atoms; i++) {
        const int place[3] = {i % edge[0], i / edge[0] % edge[1], i / edge[0] / edge[1]};
        for (int c = 0; c < 3; c++)
            out.positions[3 * i + c] = place[c] + 0.1 * c;
        out.charges[i] = (place[0] + place[1] + place[2]) % 2 ? -1 : 1;
    }
    return out;
}

static void evaluate_crystal(crystal *salt, int32_t boundary, double tolerance) {
    const coulomb_batch batch = {.size = sizeof batch,
                                 .systems = 1,
                                 .atoms = (uint64_t)salt->atoms,
                                 .coulomb_constant = 1,
                                 .tolerance = tolerance,
                                 .atom_counts = &salt->atoms,
                                 .boundaries = &boundary,
                                 .cells = salt->cell,
                                 .positions = salt->positions,
                                 .charges = salt->charges,
                                 .forces = salt->forces,
                                 .energies = &salt->energy};
    assert_ok(evaluate_in_space(&batch));
}

/* A crystal's forces vanish, so its first sum does not keep the tolerance. The second has a long
 * edge, which takes three passes of the transform. */
TEST(large_crystals_have_madelungs_constant_and_no_forces) {
    static const int edges[][3] = {{38, 38, 36}, {4, 6, 400}};
    for (int k = 0; k < 2; k++) {
        crystal salt = make_rock_salt(edges[k]);
        evaluate_crystal(&salt, COULOMB_BOUNDARY_PERIODIC, 1e-4);
        assert_at_most(fabs(2 * salt.energy / salt.atoms / 1.747564594633 + 1), 3e-4);
        assert_at_most(norm_of(salt.forces, NULL, 3 * salt.atoms) / sqrt(salt.atoms), 0.1 * 1e-4);
        free(salt.positions);
    }
}

/* Some atoms' forces are summed here. In the large cell, the images add less than the tolerance. */
TEST(a_large_cluster_when_open_and_in_a_large_cell) {
    enum { CHECKED = 200 };
    crystal salt = make_rock_salt((int[]){20, 22, 22});
    for (int k = 0; k < 3 * salt.atoms; k++)
        salt.positions[k] += uniform(-0.2, 0.2);
    salt.cell[0] = salt.cell[4] = salt.cell[8] = 400;
    double summed[3 * CHECKED] = {0}, found[3 * CHECKED];
    for (int n = 0; n < CHECKED; n++)
        for (int i = 47 * n, j = 0; j < salt.atoms; j++) {
            const double *a = salt.positions + 3 * i, *b = salt.positions + 3 * j,
                         r = norm_of(a, b, 3);
            for (int c = 0; c < 3 && i != j; c++)
                summed[3 * n + c] +=
                    salt.charges[i] * salt.charges[j] * (a[c] - b[c]) / (r * r * r);
        }
    for (int is_open = 0; is_open < 2; is_open++) {
        evaluate_crystal(&salt, is_open ? COULOMB_BOUNDARY_OPEN : COULOMB_BOUNDARY_PERIODIC, 1e-4);
        for (int k = 0; k < 3 * CHECKED; k++)
            found[k] = salt.forces[3 * 47 * (k / 3) + k % 3];
        assert_at_most(relative_error(found, summed, 3 * CHECKED, 0), 1e-4);
    }
    free(salt.positions);
}

TEST(arrays_on_the_host_and_on_a_gpu_give_the_same_bits) {
    make_sites(MANY, COULOMB_BOUNDARY_SLAB_A, HAS_ALL_SOURCES, true);
    coulomb_batch batch = site_batch(&sites, 1e-4, &exact);
    assert_ok(coulomb_evaluate_batch(world.connection, &batch));
    batch = site_batch(&sites, 1e-4, &got);
    assert_ok(evaluate_in_space(&batch));
    assert_memory_equal(&got, &exact, sizeof got);
}

TEST(a_failure_leaves_arrays_on_a_gpu_alone) {
    make_sites(30, COULOMB_BOUNDARY_PERIODIC, 0, false);
    memcpy(sites.base.positions + 3 * 29, sites.base.positions, 3 * sizeof(double));
    coulomb_batch batch = site_batch(&sites, 1e-4, &got);
    assert_fails(evaluate_in_space(&batch), COULOMB_E_INVALID, "system 0: atoms 0 and 29");
    memset(&exact, 0, sizeof exact);
    assert_memory_equal(&got, &exact, sizeof got);
    if (space_memory() != COULOMB_MEMORY_DEVICE)
        return;
    batch.flags = COULOMB_BATCH_ON_DEVICE;
    assert_fails(coulomb_evaluate_batch(world.connection, &batch), COULOMB_E_INVALID,
                 "'positions' is given as device memory");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_systems_with_each_source_and_boundary),
        cmocka_unit_test(fields_of_point_charges),
        cmocka_unit_test(large_systems_with_each_boundary),
        cmocka_unit_test(a_clump_in_a_vacuum),
        cmocka_unit_test(an_uncharged_atom_may_lie_anywhere),
        cmocka_unit_test(a_system_of_padding_needs_no_cell),
        cmocka_unit_test(large_crystals_have_madelungs_constant_and_no_forces),
        cmocka_unit_test(a_large_cluster_when_open_and_in_a_large_cell),
        cmocka_unit_test(arrays_on_the_host_and_on_a_gpu_give_the_same_bits),
        cmocka_unit_test(a_failure_leaves_arrays_on_a_gpu_alone),
    };
    return RUN_SUITE(tests);
}
