/* A GPU takes other kernels as meshes and systems grow. All must give the same sum. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

static sample ions, turned;
static outputs got, first, exact;

static void turn_axes(const double *from, size_t vectors, int turns, double *to) {
    for (size_t k = 0; k < 3 * vectors; k++)
        to[k - k % 3 + (k + turns) % 3] = from[k];
}

/* Each axis has a transform of its own. They must agree on every wave, however little it counts. */
TEST(an_edge_of_any_length_gives_the_same_along_each_axis) {
    const int edges[] = {3, 4, 5, 6, 7, 8, 9, 10, 11, 14, 25, 27, 49, 63, 80, 125, 343, 512, 600};
    seed_random(1);
    sample_ions(&ions, 40);
    for (size_t c = 0; c < 2 * sizeof edges / sizeof *edges; c++)
        for (int turns = 0; turns < 3; turns++) {
            const bool is_mixed = c % 2;
            const int grid[3] = {edges[c / 2], c % 2 ? 15 : 12, 20};
            coulomb_options *options =
                OPTIONS(.alpha = 6, .order = 3, .terms = COULOMB_TERM_MESH,
                        .precision = is_mixed ? COULOMB_PRECISION_MIXED : COULOMB_PRECISION_DOUBLE);
            for (int axis = 0; axis < 3; axis++)
                options->grid[(axis + turns) % 3] = grid[axis];
            name_case("grid %d %d %d, turned %d times", grid[0], grid[1], grid[2], turns);
            turned = ions;
            turn_axes(ions.positions, (size_t)ions.atoms, turns, turned.positions);
            evaluate(&turned, options, turns ? &got : &first);
            exact = first;
            turn_axes(first.forces, (size_t)ions.atoms, turns, exact.forces);
            if (turns) {
                const double rounding = is_mixed ? 1e-4 : 1e-11;
                assert_at_most(force_error(&turned, &got, &exact), rounding);
                assert_at_most(fabs(got.totals.energy / first.totals.energy - 1), rounding);
            }
        }
}

TEST(meshes_of_every_radix_keep_a_tight_tolerance) {
    const int32_t grids[][3] = {{32, 35, 36}, {27, 50, 49}, {64, 60, 63},
                                {42, 44, 40}, {72, 70, 80}, {100, 96, 98}};
    seed_random(2);
    sample_ions(&ions, 50);
    sample_skew(&ions);
    for (size_t g = 0; g < sizeof grids / sizeof *grids; g++) {
        name_case("grid %d %d %d", grids[g][0], grids[g][1], grids[g][2]);
        assert_keeps_tolerance(
            &ions, OPTIONS(.tolerance = 1e-9, .grid = {grids[g][0], grids[g][1], grids[g][2]}));
    }
}

enum { CELL_ATOMS = 300, EDGE_COPIES = 8, COPIES = EDGE_COPIES * EDGE_COPIES * EDGE_COPIES };
static double positions[COPIES][3 * CELL_ATOMS], forces[COPIES][3 * CELL_ATOMS],
    charges[COPIES][CELL_ATOMS], opposites[COPIES][CELL_ATOMS];

static void copy_cell(double cell[9]) {
    for (int i = 0; i < 9; i++)
        cell[i] = EDGE_COPIES * ions.cell[i];
    for (int copy = 0; copy < COPIES; copy++) {
        turned = ions;
        for (int i = 0; i < CELL_ATOMS; i++) {
            for (int vector = 0, rest = copy; vector < 3; vector++, rest /= EDGE_COPIES)
                sample_shift(&turned, i, vector, rest % EDGE_COPIES);
            charges[copy][i] = ions.charges[i];
            opposites[copy][i] = -ions.charges[i];
        }
        memcpy(positions[copy], turned.positions, sizeof positions[copy]);
    }
}

/* Opposite charges have the same forces, so the second state checks its own way to them. */
TEST(many_copies_of_a_cell_have_its_forces) {
    const double tolerance = 1e-3;
    double cell[9];
    seed_random(3);
    sample_ions(&ions, CELL_ATOMS);
    sample_skew(&ions);
    copy_cell(cell);
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = (uint64_t)COPIES * CELL_ATOMS,
                                             .coulomb_constant = ions.coulomb_constant,
                                             .cell = cell,
                                             .positions = positions,
                                             .charges = charges,
                                             .charges_b = opposites};
    coulomb_system *resident = NULL;
    assert_ok(
        coulomb_create(world.connection, &description, OPTIONS(.tolerance = tolerance), &resident));
    for (int step = 0; step < 3; step++) {
        name_case("step %d", step);
        sample_shake(&ions, step == 1 ? 0.2 : 0.02);
        copy_cell(cell);
        direct_sum(&ions, &exact);
        coulomb_result result = COULOMB_INIT(coulomb_result);
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.positions = positions, .forces = forces, .lambda = 0.4,
                                        .flags = COULOMB_STEP_ENERGY),
                                   &result));
        assert_at_most(fabs(result.energy / COPIES / exact.totals.energy - 1), 3 * tolerance);
        for (int copy = 0; copy < COPIES; copy++) {
            memcpy(got.forces, forces[copy], sizeof forces[copy]);
            assert_at_most(force_error(&ions, &got, &exact),
                           1.2 * tolerance); /* one copy scatters */
        }
    }
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edge_of_any_length_gives_the_same_along_each_axis),
        cmocka_unit_test(meshes_of_every_radix_keep_a_tight_tolerance),
        cmocka_unit_test(many_copies_of_a_cell_have_its_forces),
    };
    return RUN_SUITE(tests);
}
