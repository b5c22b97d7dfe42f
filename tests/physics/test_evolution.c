/* Seeded runs that change a system out of recognition, slowly and in jumps. Every step is held to
 * the tolerance. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

enum { SLOW_STEPS = 24, RUNS = 3 };

/* Atoms along the cell's edge. The direct sum of dispersion is slow. */
enum { SALT_EDGE = 6, NOBLE_EDGE = 4 };

/* Neighbours along z are a pair of ions, which draw together as they bind. */
typedef struct phase {
    double spacing;  /* 1 for a droplet; at 2.5 it fills the cell */
    double disorder; /* in spacings */
    double binding;  /* from 0 to 1 */
} phase;

static const phase crystal = {2.5, 0, 0}, melt = {2.5, 0.27, 0}, paired = {2.5, 0.27, 0.85},
                   droplet = {1, 0.15, 0}, crystallite = {1, 0, 0};

static sample ions;
static outputs got, sum, exact;
static int edge;
static double scatter[3 * MOST_ATOMS];

static void arrange(phase now) {
    for (int i = 0; i < ions.atoms; i++) {
        const int site[3] = {i / edge / edge, i / edge % edge, i % edge};
        for (int c = 0; c < 3; c++)
            ions.positions[3 * i + c] = now.spacing * (site[c] + now.disorder * scatter[3 * i + c]);
        ions.charges[i] = (site[0] + site[1] + site[2]) % 2 ? -1 : 1;
        for (int c = 0; c < 3 && i % 2; c++)
            ions.positions[3 * i + c] +=
                now.binding * (ions.positions[3 * (i - 1) + c] - ions.positions[3 * i + c]);
    }
}

static void begin(unsigned seed, phase first, bool has_vdw) {
    seed_random(seed);
    edge = has_vdw ? NOBLE_EDGE : SALT_EDGE;
    sample_cube(&ions, crystal.spacing * edge);
    ions.atoms = edge * edge * edge;
    ions.has_vdw = has_vdw;
    for (int k = 0; k < 3 * ions.atoms; k++)
        scatter[k] = uniform(-1, 1);
    for (int i = 0; i < ions.atoms; i++) {
        ions.sigmas[i] = 0.85;
        ions.epsilons[i] = 1;
    }
    arrange(first);
}

static phase between(phase from, phase to, double share) {
    return (phase){from.spacing + share * (to.spacing - from.spacing),
                   from.disorder + share * (to.disorder - from.disorder),
                   from.binding + share * (to.binding - from.binding)};
}

/* Systems whose answers add up to the whole. */
typedef struct parts {
    int count;
    coulomb_options options[2];
    void (*check)(const struct parts *self);
    coulomb_system *resident[2];
} parts;

static void step_parts(const parts *self) {
    sum = (outputs){0};
    for (int p = 0; p < self->count; p++) {
        assert_ok(step_all(self->resident[p], &ions, &got));
        add_outputs(&ions, &got, &sum);
    }
    self->check(self);
}

static void drive(parts *self, const phase *path, int length, bool has_vdw) {
    for (unsigned run = 0; run < RUNS; run++) {
        const int steps = run ? 1 : SLOW_STEPS, start = (int)run % length;
        begin(run, path[start], has_vdw);
        for (int p = 0; p < self->count; p++)
            self->resident[p] = create(&ions, &self->options[p]);
        for (int leg = start; leg < start + length; leg++)
            for (int step = 1; step <= steps; step++) {
                name_case("run %u, leg %d, step %d", run, leg % length, step);
                arrange(
                    between(path[leg % length], path[(leg + 1) % length], (double)step / steps));
                step_parts(self);
            }
        for (int p = 0; p < self->count; p++)
            coulomb_destroy(self->resident[p]);
    }
}

static void check_coulomb(const parts *self) {
    assert_right(&ions, &sum, self->options->tolerance);
}

/* It dissociates, condenses, freezes, evaporates, melts and binds again. */
static void drive_salt(parts *self) {
    self->check = check_coulomb;
    drive(self, (const phase[]){paired, melt, droplet, crystallite, crystal, melt}, 6, false);
}

TEST(a_whole_sum_follows_every_change) {
    drive_salt(&(parts){1, .options = {*OPTIONS(.tolerance = 1e-4)}});
    drive_salt(&(parts){1, .options = {*OPTIONS(.tolerance = 1e-3, .method = COULOMB_METHOD_PME)}});
}

TEST(so_do_parts_whose_split_is_fixed_for_life) {
    const uint32_t far = COULOMB_TERM_MESH | COULOMB_TERM_SELF,
                   near = COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED;
    drive_salt(&(parts){2, .options = {*OPTIONS(.tolerance = 1e-4, .cutoff = 5, .terms = far),
                                       *OPTIONS(.tolerance = 1e-4, .cutoff = 5, .terms = near)}});
}

static void check_dispersion(const parts *self) {
    const double c6 = 4 * pow(ions.sigmas[0], 6), density = ions.atoms / sample_volume(&ions);
    double error = 0, size = 0;
    direct_answer(&ions, self->options, &exact);
    for (int k = 0; k < 3 * ions.atoms; k++) {
        error += pow(sum.forces[k] - exact.forces[k], 2);
        size += pow(exact.forces[k], 2);
    }
    const double floor = 0.1 * c6 * pow(density, 7.0 / 3), tolerance = self->options->tolerance;
    assert_at_most(sqrt(error), tolerance * fmax(sqrt(size), floor * sqrt(ions.atoms)));
    assert_at_most(fabs(sum.totals.energy - exact.totals.energy),
                   3 * tolerance *
                       fmax(fabs(exact.totals.energy), ions.atoms * floor / cbrt(density)));
}

TEST(so_does_a_dispersion_mesh) {
    parts own = {1,
                 .options = {*OPTIONS(.tolerance = 1e-3, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 2.37,
                                      .terms = COULOMB_TERM_VDW)},
                 .check = check_dispersion};
    drive(&own, (const phase[]){droplet, melt, crystal, crystallite}, 4, true);
}

TEST(a_crystals_shells_may_cross_the_cutoff_as_it_is_compressed) {
    for (unsigned seed = 0; seed < 3; seed++) {
        begin(seed, (phase){crystal.spacing, 0.004 * (seed + 1), 0}, false);
        coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
        for (int step = 0; step < 40; step++) {
            name_case("seed %u, step %d", seed, step);
            sample_scale(&ions, 0.9975);
            assert_ok(step_all(resident, &ions, &got));
            assert_right(&ions, &got, 1e-4);
        }
        coulomb_destroy(resident);
    }
}

/* Their huge forces are the caller's to sum, and must not drown the measurement in rounding. */
TEST(a_mesh_in_floats_is_measured_right_beside_unlisted_core_shell_pairs) {
    static float positions[3 * MOST_ATOMS], charges[MOST_ATOMS];
    coulomb_system *resident = NULL;
    begin(4, melt, false);
    for (int frame = 0; frame < 8; frame++) {
        arrange((phase){melt.spacing, melt.disorder * (frame % 2 ? 1 : -1), 0.998});
        for (int k = 0; k < 3 * ions.atoms; k++) {
            positions[k] = (float)ions.positions[k];
            charges[k / 3] = (float)ions.charges[k / 3];
        }
        coulomb_description description = sample_description(&ions);
        description.array_type = COULOMB_FLOAT32;
        description.positions = positions;
        description.charges = charges;
        if (!resident)
            assert_ok(coulomb_create(world.connection, &description,
                                     OPTIONS(.cutoff = 5, .terms = COULOMB_TERM_MESH), &resident));
        assert_ok(coulomb_evaluate(resident, STEP(.positions = positions), NULL));
        assert_at_most(plan_of(resident).measured_error, 1e-4);
    }
    coulomb_destroy(resident);
}

TEST(the_reported_error_follows_a_jump) {
    begin(1, paired, false);
    coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
    for (int jump = 0; jump < 2; jump++) {
        arrange(jump ? droplet : melt);
        assert_ok(step_all(resident, &ions, &got));
        assert_true(got.totals.notes & COULOMB_NOTE_CHECKED);
        direct_sum(&ions, &exact);
        assert_at_most(fabs(plan_of(resident).measured_error - force_error(&ions, &got, &exact)),
                       1e-5);
    }
    coulomb_destroy(resident);
}

TEST(the_same_requests_give_the_same_bits) {
    coulomb_system *resident[2];
    begin(2, paired, false);
    for (int s = 0; s < 2; s++)
        resident[s] = create(&ions, OPTIONS(.method = COULOMB_METHOD_ESP));
    uint32_t notes = 0;
    for (int step = 0; step <= 200; step++) {
        arrange(between(paired, droplet, step / 200.0));
        assert_ok(step_all(resident[0], &ions, &got));
        assert_ok(step_all(resident[1], &ions, &sum));
        assert_memory_equal(got.forces, sum.forces, 3 * (size_t)ions.atoms * sizeof *got.forces);
        assert_int_equal(got.totals.notes, sum.totals.notes);
        notes |= got.totals.notes;
    }
    assert_true(notes & COULOMB_NOTE_CHECKED);
    for (int s = 0; s < 2; s++)
        coulomb_destroy(resident[s]);
}

TEST(a_passed_check_renews_the_cells_margin) {
    begin(3, melt, false);
    coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
    for (int round = 0; round < 8; round++) {
        sample_scale(&ions, 1 + 0.9 * (plan_of(resident).max_stretch - 1));
        got.totals.size = sizeof got.totals;
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.cell = ions.cell, .positions = ions.positions,
                                        .forces = got.forces, .potentials = got.potentials,
                                        .flags = COULOMB_STEP_CHECK | COULOMB_STEP_ENERGY),
                                   &got.totals));
        assert_right(&ions, &got, 1e-4);
    }
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_sum_follows_every_change),
        cmocka_unit_test(so_do_parts_whose_split_is_fixed_for_life),
        cmocka_unit_test(so_does_a_dispersion_mesh),
        cmocka_unit_test(a_crystals_shells_may_cross_the_cutoff_as_it_is_compressed),
        cmocka_unit_test(a_mesh_in_floats_is_measured_right_beside_unlisted_core_shell_pairs),
        cmocka_unit_test(the_reported_error_follows_a_jump),
        cmocka_unit_test(the_same_requests_give_the_same_bits),
        cmocka_unit_test(a_passed_check_renews_the_cells_margin),
    };
    return RUN_SUITE(tests);
}
