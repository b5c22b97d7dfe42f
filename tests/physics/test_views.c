/* Arrays in a caller's layouts: on the GPU with the CUDA back end, and otherwise on the host. Each
 * answer has the bits of a twin system that is given the same values by plain pointers. */
#include "tests/support/compare.h"
#include "tests/support/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ATOMS = 301, PROBES = 7, MOST_ELEMENTS = 8 * ATOMS, ROUNDS = 40 };

static sample ions;
static outputs got, twins;
static int32_t map[ATOMS];

static const coulomb_options meshed = {.size = sizeof meshed, .method = COULOMB_METHOD_ESP};

/* An array that starts and ends with its outermost elements, and has a pattern between them. */
typedef struct laid_array {
    coulomb_view view;
    int rows, width, first, elements;
    const int32_t *map;
    char *memory;
    union {
        float floats[MOST_ELEMENTS];
        double doubles[MOST_ELEMENTS];
        int64_t wholes[MOST_ELEMENTS];
    } before, after;
} laid_array;

static size_t bytes_of(const laid_array *self) {
    return (size_t)self->elements * (self->view.type == COULOMB_FLOAT32 ? 4 : 8);
}

/* Adds or stores each atom's values where the view has them. */
static void write_values(laid_array *self, const double *values, bool adds) {
    for (int k = 0; k < self->rows * self->width; k++) {
        const int row = k / self->width, c = k % self->width;
        const int64_t at = self->first + row * self->view.row_stride + c * self->view.column_stride;
        const double value = values[(self->map ? self->map[row] : row) * self->width + c];
        if (self->view.type == COULOMB_FLOAT32)
            self->before.floats[at] = (adds ? self->before.floats[at] : 0) + (float)value;
        else if (self->view.type == COULOMB_FLOAT64)
            self->before.doubles[at] = (adds ? self->before.doubles[at] : 0) + value;
        else
            self->before.wholes[at] = (adds ? self->before.wholes[at] : 0) + llrint(0x1p32 * value);
    }
}

/* Packed, padded to four, by columns, or backwards. values is NULL for an output. */
static coulomb_view lay_out(laid_array *self, int32_t type, int rows, int width,
                            const int32_t *index_map, const double *values) {
    const int strides[][2] = {{width, 1}, {4, 1}, {1, rows + 3}, {-2 * width, -2}};
    const int *stride = strides[(int)uniform(0, 4)];
    const int last = (rows - 1) * abs(stride[0]) + (width - 1) * abs(stride[1]);
    self->view = (coulomb_view){.type = type,
                                .flags = !values && uniform(0, 1) < 0.5 ? COULOMB_VIEW_ADD : 0,
                                .row_stride = stride[0],
                                .column_stride = stride[1]};
    self->rows = rows, self->width = width, self->map = index_map;
    self->first = stride[0] < 0 ? last : 0;
    self->elements = last + 1;
    for (int k = 0; k < self->elements; k++)
        if (type == COULOMB_FLOAT32)
            self->before.floats[k] = (float)k;
        else if (type == COULOMB_FLOAT64)
            self->before.doubles[k] = k;
        else
            self->before.wholes[k] = -k;
    if (values)
        write_values(self, values, false);
    self->memory = space_array(&self->before, bytes_of(self));
    self->view.data = self->memory + bytes_of(self) / self->elements * self->first;
    return self->view;
}

/* With NULL it must be untouched. Frees it. */
static void assert_holds(laid_array *self, const double *values) {
    if (values)
        write_values(self, values, self->view.flags & COULOMB_VIEW_ADD);
    space_copy(&self->after, self->memory, bytes_of(self));
    space_free(self->memory);
    assert_memory_equal(&self->after, &self->before, bytes_of(self));
}

static void shuffle_map(void) {
    for (int row = 0; row < ATOMS; row++) {
        const int other = (int)uniform(0, row + 1);
        map[row] = map[other];
        map[other] = row;
    }
}

/* GCC 12's vectoriser drops a plain cast to float and back. */
static void round_to_floats(double *values, int count) {
    for (int k = 0; k < count; k++) {
        const volatile float narrow = (float)values[k];
        values[k] = narrow;
    }
}

static void make_ions(void) {
    sample_ions(&ions, ATOMS);
    ions.charges[0] = 0;
    round_to_floats(ions.positions, 3 * ATOMS);
}

static int32_t any_of(int32_t a, int32_t b) {
    return uniform(0, 1) < 0.5 ? a : b;
}

/* Jumps, new cells and new charges bring checks and new plans, after which a step is repeated. */
static void change_ions(int round) {
    sample_shake(&ions, round % 7 == 6 ? 0.1 : 0.02);
    if (round % 13 == 12)
        sample_scale(&ions, 0.9);
    for (int i = 0; i < ATOMS; i++)
        ions.charges_b[i] = ions.charges[i] * (round % 11 == 10 ? uniform(-1, 1) : 0.5);
    round_to_floats(ions.charges_b, ATOMS);
    round_to_floats(ions.positions, 3 * ATOMS);
}

TEST(any_layout_gives_the_same_bits_and_touches_nothing_else) {
    static laid_array positions, charges_b, forces, potentials, points, fields;
    static double probes[3 * PROBES], twin_fields[3 * PROBES];
    make_ions();
    ions.has_state_b = true;
    ions.max_probes = PROBES;
    change_ions(0);
    coulomb_system *viewed = create(&ions, &meshed), *twin = create(&ions, &meshed);
    uint32_t notes = 0;
    for (int round = 0; round < ROUNDS; round++) {
        name_case("round %d", round);
        change_ions(round);
        shuffle_map();
        for (int k = 0; k < 3 * PROBES; k++)
            probes[k] = uniform(0, 5);
        round_to_floats(probes, 3 * PROBES);
        twins.totals = got.totals = (coulomb_result)COULOMB_INIT(coulomb_result);
        assert_ok(coulomb_evaluate(twin,
                                   STEP(.cell = ions.cell, .positions = ions.positions,
                                        .charges_b = ions.charges_b, .lambda = 0.25,
                                        .forces = twins.forces, .potentials = twins.potentials,
                                        .flags = COULOMB_STEP_ENERGY, .probe_count = PROBES,
                                        .probe_positions = probes, .probe_fields = twin_fields),
                                   &twins.totals));

        const int32_t *order = round % 2 ? map : NULL;
        int32_t *index_map = order ? space_array(map, sizeof map) : NULL;
        const coulomb_views *views =
            VIEWS(.index_map = index_map,
                  .positions = lay_out(&positions, any_of(COULOMB_FLOAT32, COULOMB_FLOAT64), ATOMS,
                                       3, order, ions.positions),
                  .charges_b = lay_out(&charges_b, any_of(COULOMB_FLOAT32, COULOMB_FLOAT64), ATOMS,
                                       1, order, ions.charges_b),
                  .forces = lay_out(&forces, any_of(COULOMB_FIXED64, COULOMB_FLOAT64), ATOMS, 3,
                                    order, NULL),
                  .potentials = lay_out(&potentials, COULOMB_FLOAT64, ATOMS, 1, order, NULL),
                  .probe_positions = lay_out(&points, COULOMB_FLOAT32, PROBES, 3, NULL, probes),
                  .probe_fields = lay_out(&fields, COULOMB_FLOAT64, PROBES, 3, NULL, NULL));
        assert_ok(coulomb_submit(viewed, STEP(.cell = ions.cell, .lambda = 0.25,
                                              .flags = COULOMB_STEP_ENERGY, .probe_count = PROBES,
                                              .views = views)));
        assert_ok(coulomb_wait(viewed, &got.totals));
        assert_memory_equal(&got.totals, &twins.totals, sizeof got.totals);
        assert_holds(&forces, twins.forces);
        assert_holds(&potentials, twins.potentials);
        assert_holds(&fields, twin_fields);
        assert_holds(&positions, NULL);
        assert_holds(&charges_b, NULL);
        assert_holds(&points, NULL);
        space_free(index_map);
        notes |= got.totals.notes;
    }
    assert_int_equal(notes, COULOMB_NOTE_CHECKED | COULOMB_NOTE_RECHOSEN);
    coulomb_destroy(viewed);
    coulomb_destroy(twin);
}

TEST(each_array_may_come_by_pointer_or_by_view_or_be_repeated) {
    enum { REPEATED, POINTED_AT, VIEWED };
    static laid_array positions, charges, forces;
    make_ions();
    coulomb_system *mixed = create(&ions, &meshed), *twin = create(&ions, &meshed);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        const int of_positions = (int)uniform(0, 3), of_charges = (int)uniform(0, 3),
                  of_forces = any_of(POINTED_AT, VIEWED);
        name_case("round %d: %d, %d, %d", round, of_positions, of_charges, of_forces);
        if (of_positions != REPEATED)
            sample_shake(&ions, 0.02);
        for (int i = 0; i < ATOMS && of_charges != REPEATED; i++)
            ions.charges[i] *= uniform(0.99, 1.01);
        ions.cell[0] *= round % 5 ? 1 : 1.001;
        coulomb_step *step = STEP(.cell = ions.cell, .forces = twins.forces,
                                  .flags = round % 17 ? 0 : COULOMB_STEP_CHECK,
                                  .positions = of_positions ? ions.positions : NULL,
                                  .charges = of_charges ? ions.charges : NULL);
        assert_ok(coulomb_evaluate(twin, step, NULL));

        coulomb_views *views = VIEWS();
        step->views = views;
        step->forces = of_forces == VIEWED ? NULL : got.forces;
        if (of_positions == VIEWED)
            views->positions = lay_out(&positions, COULOMB_FLOAT64, ATOMS, 3, NULL, ions.positions),
            step->positions = NULL;
        if (of_charges == VIEWED)
            views->charges = lay_out(&charges, COULOMB_FLOAT64, ATOMS, 1, NULL, ions.charges),
            step->charges = NULL;
        if (of_forces == VIEWED)
            views->forces = lay_out(&forces, COULOMB_FLOAT64, ATOMS, 3, NULL, NULL);
        assert_ok(coulomb_evaluate(mixed, step, NULL));
        if (of_forces == VIEWED)
            assert_holds(&forces, twins.forces);
        else
            assert_memory_equal(got.forces, twins.forces, sizeof(double[3 * ATOMS]));
        if (of_positions == VIEWED)
            assert_holds(&positions, NULL);
        if (of_charges == VIEWED)
            assert_holds(&charges, NULL);
    }
    coulomb_destroy(mixed);
    coulomb_destroy(twin);
}

/* The first and the last kernel then take several rounds. */
TEST(a_large_system_gives_the_same_bits_too) {
    enum { EDGE = 30, MANY = EDGE * EDGE * EDGE };
    static double positions[3 * MANY], charges[MANY], forces[3 * MANY], twin_forces[3 * MANY];
    for (int k = 0; k < 3 * MANY; k++) {
        const int atom = k / 3, place = atom / (int)pow(EDGE, k % 3) % EDGE;
        positions[k] = place + uniform(-0.3, 0.3);
        charges[atom] = uniform(-1, 1);
    }
    const coulomb_description description = {
        sizeof description, MANY, 1, (double[9]){[0] = EDGE, [4] = EDGE, [8] = EDGE}, positions,
        .charges = charges};
    const coulomb_options *loose = OPTIONS(.tolerance = 1e-3);
    coulomb_system *viewed = NULL, *twin = NULL;
    assert_ok(coulomb_create(world.connection, &description, loose, &viewed));
    assert_ok(coulomb_create(world.connection, &description, loose, &twin));
    for (int k = 0; k < 3 * MANY; k++)
        positions[k] += uniform(-0.01, 0.01);
    void *array = space_array(positions, sizeof positions);
    assert_ok(coulomb_evaluate(viewed, STEP(.views = VIEWS(.forces.data = array)), NULL));
    assert_ok(coulomb_evaluate(twin, STEP(.forces = twin_forces), NULL));
    space_copy(array, positions, sizeof positions);
    assert_ok(coulomb_evaluate(
        viewed, STEP(.views = VIEWS(.positions.data = array, .forces.data = array)), NULL));
    assert_ok(coulomb_evaluate(twin, STEP(.positions = positions, .forces = twin_forces), NULL));
    space_copy(forces, array, sizeof forces);
    assert_memory_equal(forces, twin_forces, sizeof forces);
    space_free(array);
    coulomb_destroy(viewed);
    coulomb_destroy(twin);
}

TEST(a_system_of_floats_is_created_from_views_and_keeps_the_tolerance) {
    static laid_array positions, charges, forces;
    make_ions();
    shuffle_map();
    int32_t *index_map = space_array(map, sizeof map);
    coulomb_description description = sample_description(&ions);
    description.positions = description.charges = NULL;
    description.array_type = COULOMB_FLOAT32;
    description.views =
        VIEWS(.index_map = index_map,
              .positions = lay_out(&positions, COULOMB_FLOAT32, ATOMS, 3, map, ions.positions),
              .charges = lay_out(&charges, COULOMB_FLOAT32, ATOMS, 1, map, ions.charges));
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(world.connection, &description, NULL, &resident));
    assert_holds(&positions, NULL);
    assert_holds(&charges, NULL);
    space_free(index_map);

    float narrow[3 * ATOMS];
    assert_ok(coulomb_evaluate(resident, STEP(.forces = narrow), NULL));
    for (int k = 0; k < 3 * ATOMS; k++)
        got.forces[k] = narrow[k];
    direct_sum(&ions, &twins);
    assert_at_most(force_error(&ions, &got, &twins), 1e-4);
    for (int32_t type = COULOMB_FLOAT64; type <= COULOMB_FIXED64; type++) {
        assert_ok(coulomb_evaluate(
            resident, STEP(.views = VIEWS(.forces = lay_out(&forces, type, ATOMS, 3, NULL, NULL))),
            NULL));
        assert_holds(&forces, got.forces);
    }
    coulomb_destroy(resident);
}

static void assert_refused(coulomb_system *resident, coulomb_views *views, coulomb_status status,
                           const char *words) {
    static laid_array forces;
    views->forces = lay_out(&forces, COULOMB_FIXED64, ATOMS, 3, NULL, NULL);
    assert_fails(coulomb_evaluate(resident, STEP(.views = views), NULL), status, words);
    assert_holds(&forces, NULL);
}

TEST(a_bad_index_map_is_refused_and_leaves_no_wrong_atoms) {
    make_ions();
    coulomb_system *resident = create(&ions, NULL);
    const coulomb_view positions = {.data = space_array(ions.positions, sizeof(double[3 * ATOMS]))};
    const int32_t mistakes[] = {-1, ATOMS, INT32_MAX, 5};
    for (size_t m = 0; m < 2 * sizeof mistakes / sizeof *mistakes; m++) {
        for (int row = 0; row < ATOMS; row++)
            map[row] = ATOMS - 1 - row;
        map[200] = mistakes[m / 2];
        int32_t *index_map = space_array(map, sizeof map);
        const coulomb_views *views = VIEWS(.index_map = index_map, .positions = positions);
        if (m % 2) /* on its way to the planner */
            assert_fails(
                coulomb_evaluate(resident, STEP(.flags = COULOMB_STEP_CHECK, .views = views), NULL),
                COULOMB_E_INVALID, "index map");
        else
            assert_refused(resident, (coulomb_views *)views, COULOMB_E_INVALID, "index map");
        space_free(index_map);
        if (space_memory() == COULOMB_MEMORY_DEVICE)
            assert_fails(coulomb_evaluate(resident, STEP(.forces = got.forces), NULL),
                         COULOMB_E_STATE, "'positions' again");
        else
            assert_ok(coulomb_evaluate(resident, STEP(.forces = got.forces), NULL));
        assert_ok(coulomb_evaluate(
            resident, STEP(.forces = got.forces, .views = VIEWS(.positions = positions)), NULL));
        direct_sum(&ions, &twins);
        assert_at_most(force_error(&ions, &got, &twins), 1e-4);
    }
    space_free(positions.data);
    coulomb_destroy(resident);
}

TEST(a_bad_view_is_refused_by_name) {
    make_ions();
    coulomb_system *resident = create(&ions, NULL);
    ions.positions[30] = NAN;
    char *data = space_array(ions.positions, sizeof(double[3 * ATOMS]));
    assert_refused(resident, VIEWS(.positions = {.data = data + 4}), COULOMB_E_INVALID,
                   "'positions' is not aligned");
    assert_refused(resident, VIEWS(.positions = {.data = data, .row_stride = 2}), COULOMB_E_INVALID,
                   "overlap");
    assert_refused(resident,
                   VIEWS(.positions = {.data = data, .row_stride = 1, .column_stride = ATOMS - 1}),
                   COULOMB_E_INVALID, "overlap");
    assert_refused(resident, VIEWS(.positions = {.data = data, .row_stride = INT64_MIN}),
                   COULOMB_E_LIMIT, "stride");
    assert_refused(resident, VIEWS(.positions = {.data = data, .type = COULOMB_FIXED64}),
                   COULOMB_E_UNSUPPORTED, "type 2");
    assert_refused(resident, VIEWS(.positions = {.data = data, .flags = COULOMB_VIEW_ADD}),
                   COULOMB_E_UNSUPPORTED, "flags");
    assert_refused(resident, VIEWS(.potentials = {.data = data, .type = COULOMB_FLOAT32}),
                   COULOMB_E_UNSUPPORTED, "round");
    assert_refused(resident, VIEWS(.charges_b = {.data = data}), COULOMB_E_INVALID,
                   "created with charges_b");
    assert_refused(resident, VIEWS(.reserved = 1), COULOMB_E_UNSUPPORTED, "reserved");
    assert_refused(resident, VIEWS(.positions = {.data = data}), COULOMB_E_INVALID, "atom 10");
    assert_fails(coulomb_evaluate(
                     resident,
                     STEP(.positions = ions.positions, .views = VIEWS(.positions = {.data = data})),
                     NULL),
                 COULOMB_E_INVALID, "both");
    coulomb_destroy(resident);

    coulomb_description description = sample_description(&ions);
    description.views = VIEWS(.forces = {.data = data});
    assert_fails(coulomb_create(world.connection, &description, NULL, &resident), COULOMB_E_INVALID,
                 "no view of 'forces'");
    description.positions = NULL;
    description.array_type = COULOMB_FLOAT32;
    description.views = VIEWS(.positions = {.data = data});
    assert_fails(coulomb_create(world.connection, &description, NULL, &resident),
                 COULOMB_E_UNSUPPORTED, "round");
    space_free(data);
}

TEST(fixed_point_refuses_forces_that_it_cannot_hold) {
    make_ions();
    ions.coulomb_constant = 1e10;
    coulomb_system *resident = create(&ions, NULL);
    assert_refused(resident, VIEWS(), COULOMB_E_LIMIT, "overflows");
    coulomb_destroy(resident);
    ions.coulomb_constant = 1e-8;
    resident = create(&ions, NULL);
    assert_refused(resident, VIEWS(), COULOMB_E_TOLERANCE, "too coarse");
    coulomb_destroy(resident);
}

TEST(fixed_point_is_judged_on_the_charges_of_each_step) {
    static laid_array forces;
    static double tiny[ATOMS];
    make_ions();
    for (int i = 0; i < ATOMS; i++)
        tiny[i] = 1e-5 * ions.charges[i];
    coulomb_description description = sample_description(&ions);
    description.charges_b = tiny;
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(world.connection, &description, NULL, &resident));
    const coulomb_view fixed = lay_out(&forces, COULOMB_FIXED64, ATOMS, 3, NULL, NULL);
    void *weak = space_array(tiny, sizeof tiny), *strong = space_array(ions.charges, sizeof tiny);
    const coulomb_views *repeated = VIEWS(.forces = fixed);

    assert_ok(coulomb_evaluate(resident, STEP(.views = repeated), NULL));
    assert_fails(coulomb_evaluate(resident, STEP(.lambda = 1, .views = repeated), NULL),
                 COULOMB_E_TOLERANCE, "too coarse");
    assert_refused(resident, VIEWS(.charges.data = weak), COULOMB_E_TOLERANCE, "too coarse");
    assert_refused(resident, VIEWS(), COULOMB_E_TOLERANCE, "too coarse");
    assert_ok(coulomb_evaluate(resident, STEP(.charges = ions.charges, .views = repeated), NULL));
    assert_ok(coulomb_evaluate(resident, STEP(.views = VIEWS(.charges.data = weak)), NULL));
    assert_refused(resident, VIEWS(), COULOMB_E_TOLERANCE, "too coarse");
    assert_ok(coulomb_evaluate(
        resident, STEP(.views = VIEWS(.charges.data = strong, .forces = fixed)), NULL));
    coulomb_destroy(resident);
    space_free(weak);
    space_free(strong);
}

TEST(a_view_of_the_systems_own_buffers_is_refused) {
    make_ions();
    coulomb_system *resident = create(&ions, NULL);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(resident, &own));
    const coulomb_views views = {
        .size = sizeof views, .memory = COULOMB_MEMORY_HOST, .forces.data = own.forces};
    assert_fails(coulomb_evaluate(resident, STEP(.views = &views), NULL), COULOMB_E_INVALID,
                 "'forces' lies in the system's own buffers");
    coulomb_destroy(resident);
}

TEST(a_member_brings_its_patch_in_views) {
    static laid_array positions, forces;
    static double patch[3 * ATOMS];
    make_ions();
    coulomb_description description = sample_description(&ions);
    description.members = 1;
    coulomb_system *resident = NULL;
    const coulomb_status created = coulomb_create(world.connection, &description, NULL, &resident);
    if (world.is_embedded) {
        assert_fails(created, COULOMB_E_UNSUPPORTED, "members need a daemon");
        return;
    }
    assert_ok(created);
    shuffle_map();
    for (int k = 0; k < 3 * ATOMS; k++)
        patch[k] = ions.positions[3 * map[k / 3] + k % 3];
    assert_ok(coulomb_evaluate(
        resident, STEP(.atoms = ATOMS, .indices = map, .positions = patch, .forces = twins.forces),
        NULL));
    assert_ok(coulomb_evaluate(
        resident,
        STEP(.atoms = ATOMS, .indices = map,
             .views =
                 VIEWS(.positions = lay_out(&positions, COULOMB_FLOAT64, ATOMS, 3, NULL, patch),
                       .forces = lay_out(&forces, COULOMB_FLOAT64, ATOMS, 3, NULL, NULL))),
        NULL));
    assert_holds(&forces, twins.forces);
    assert_holds(&positions, NULL);
    const coulomb_view fixed = lay_out(&forces, COULOMB_FIXED64, ATOMS, 3, NULL, NULL);
    assert_fails(coulomb_evaluate(resident,
                                  STEP(.atoms = ATOMS, .indices = map, .positions = patch,
                                       .views = VIEWS(.forces = fixed)),
                                  NULL),
                 COULOMB_E_UNSUPPORTED, "fixed point");
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_layout_gives_the_same_bits_and_touches_nothing_else),
        cmocka_unit_test(each_array_may_come_by_pointer_or_by_view_or_be_repeated),
        cmocka_unit_test(a_large_system_gives_the_same_bits_too),
        cmocka_unit_test(a_system_of_floats_is_created_from_views_and_keeps_the_tolerance),
        cmocka_unit_test(a_bad_index_map_is_refused_and_leaves_no_wrong_atoms),
        cmocka_unit_test(a_bad_view_is_refused_by_name),
        cmocka_unit_test(fixed_point_refuses_forces_that_it_cannot_hold),
        cmocka_unit_test(fixed_point_is_judged_on_the_charges_of_each_step),
        cmocka_unit_test(a_view_of_the_systems_own_buffers_is_refused),
        cmocka_unit_test(a_member_brings_its_patch_in_views),
    };
    return RUN_SUITE(tests);
}
