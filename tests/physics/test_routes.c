/* Every array of multipoles and solvers by every route: a pointer, the system's own buffer, or a
 * view in space.h's memory. Each answer has the bits of a twin that is given only pointers. */
#include "tests/support/full_sample.h"
#include "tests/support/space.h"

#include <math.h>
#include <string.h>

enum { ATOMS = 67, MOST_VALUES = 9 * ATOMS, ROUNDS = 24 };

typedef enum route { LEFT_OUT, BY_POINTER, IN_PLACE, IN_VIEW, ROUTES } route;

static multipole_sample sites;
static int32_t map[ATOMS];
static const coulomb_options meshed = {.size = sizeof meshed, .method = COULOMB_METHOD_PME};

static void shuffle_map(void) {
    for (int row = 0; row < ATOMS; row++) {
        const int other = (int)uniform(0, row + 1);
        map[row] = map[other];
        map[other] = row;
    }
}

/* In the map's order, with one column after another. */
static void to_columns(array_name name, const double *values, double *out) {
    const int width = array_kinds[name].width;
    for (int k = 0; k < ATOMS * width; k++)
        out[k] = values[map[k % ATOMS] * width + k / ATOMS];
}

static size_t bytes_of(array_name name) {
    const array_shape shape = full_shape(&sites);
    return array_bytes(name, &shape);
}

static void put_view(coulomb_views *views, array_name name, const double *values) {
    double columns[MOST_VALUES];
    to_columns(name, values, columns);
    *(coulomb_view *)((char *)views + array_kinds[name].offset[IN_VIEWS]) = (coulomb_view){
        .data = space_array(columns, bytes_of(name)), .row_stride = 1, .column_stride = ATOMS};
}

static void free_views(const coulomb_views *views) {
    for (array_set rest = arrays_in_views(views); rest;)
        space_free(array_in(IN_VIEWS, views, array_set_take(&rest)));
    space_free((void *)views->index_map);
}

static coulomb_system *create_from_views(void) {
    coulomb_description description = multipoles_description(&sites);
    shuffle_map();
    coulomb_views *views = VIEWS(.index_map = space_array(map, sizeof map));
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        const double *values = array_in(IN_DESCRIPTION, &description, name);
        if (!values || !array_kinds[name].offset[IN_VIEWS])
            continue;
        put_view(views, name, values);
        array_put_in(IN_DESCRIPTION, &description, name, NULL);
    }
    description.views = views;
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(world.connection, &description, &meshed, &resident));
    free_views(views);
    return resident;
}

/* The last round has all that it can in views, and every fourth has none. */
static route any_route(array_name name, int round) {
    const bool takes_view = array_kinds[name].offset[IN_VIEWS] && round % 4 != 2;
    if (takes_view && round == ROUNDS - 1)
        return IN_VIEW;
    return (route)(int)uniform(0, takes_view ? ROUTES : IN_VIEW);
}

static void assert_output_is(array_name name, route way, const coulomb_step *step,
                             const double *wanted) {
    double viewed[MOST_VALUES], columns[MOST_VALUES];
    name_case("%s by route %d", array_kinds[name].name, (int)way);
    assert_at_most(fabs(wanted[0]), 1e9);
    if (way != IN_VIEW) {
        assert_memory_equal(array_in(IN_STEP, step, name), wanted, bytes_of(name));
        return;
    }
    space_copy(viewed, array_in(IN_VIEWS, step->views, name), bytes_of(name));
    to_columns(name, wanted, columns);
    assert_memory_equal(viewed, columns, bytes_of(name));
}

static void assert_steps_alike(coulomb_system *routed, coulomb_system *twin, int round) {
    static double ours[STEP_ARRAYS][MOST_VALUES], theirs[STEP_ARRAYS][MOST_VALUES];
    const coulomb_description inputs = multipoles_description(&sites);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(routed, &own));
    shuffle_map();
    coulomb_views *views = VIEWS(.index_map = space_array(map, sizeof map));
    const uint32_t flags = COULOMB_STEP_ENERGY | (round % 9 == 8 ? COULOMB_STEP_CHECK : 0);
    coulomb_step plain = *STEP(.flags = flags), step = *STEP(.flags = flags, .views = views);
    route ways[STEP_ARRAYS];
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        void *buffer = array_in(IN_BUFFERS, &own, name);
        ways[name] = buffer ? any_route(name, round) : LEFT_OUT;
        if (ways[name] == LEFT_OUT)
            continue;
        vary_inputs(&sites, ARRAY_BIT(name));
        for (int k = 0; k < MOST_VALUES; k++)
            ours[name][k] = theirs[name][k] = NAN;
        const bool is_output = array_kinds[name].is_output;
        const void *values = is_output ? ours[name] : array_in(IN_DESCRIPTION, &inputs, name);
        array_put_in(IN_STEP, &plain, name, is_output ? theirs[name] : values);
        if (ways[name] == IN_VIEW)
            put_view(views, name, values);
        else
            array_put_in(IN_STEP, &step, name,
                         ways[name] == IN_PLACE ? memcpy(buffer, values, bytes_of(name)) : values);
    }
    coulomb_result got = COULOMB_INIT(coulomb_result), wanted = got;
    assert_ok(coulomb_evaluate(twin, &plain, &wanted));
    assert_ok(coulomb_evaluate(routed, &step, &got));
    assert_memory_equal(&got, &wanted, sizeof got);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (array_kinds[name].is_output && ways[name] != LEFT_OUT)
            assert_output_is(name, ways[name], &step, theirs[name]);
    free_views(views);
}

/* The last step brings nothing, so it is right only if every input has arrived and stayed. */
static void assert_routes_agree(unsigned solver) {
    seed_random(solver);
    make_full_sample(&sites, ATOMS, solver);
    coulomb_system *routed = create_from_views(), *twin = create_multipoles(&sites, &meshed);
    for (int round = 0; round < ROUNDS; round++)
        assert_steps_alike(routed, twin, round);
    assert_step_right(routed, &sites, OPTIONS(.tolerance = 1e-4), 0);
    coulomb_destroy(routed);
    coulomb_destroy(twin);
}

TEST(sources_and_outputs_take_any_route) {
    assert_routes_agree(0);
}

TEST(the_arrays_of_equilibration_take_any_route) {
    assert_routes_agree(EQUILIBRATES);
}

TEST(the_arrays_of_polarisation_take_any_route) {
    assert_routes_agree(POLARISES);
}

TEST(the_buffers_are_those_of_the_description_and_start_with_its_values) {
    make_full_sample(&sites, ATOMS, EQUILIBRATES);
    sites.has &= ~(HAS_DIPOLES | HAS_GROUP_POTENTIALS);
    sites.outputs = COULOMB_OUTPUT_FIELDS;
    const coulomb_description given = multipoles_description(&sites);
    const array_shape shape = full_shape(&sites);
    coulomb_system *resident = create_multipoles(&sites, &meshed);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(resident, &own));
    for (array_set rest = MULTIPOLE_ARRAYS; rest;) {
        const array_name name = array_set_take(&rest);
        const void *buffer = array_in(IN_BUFFERS, &own, name);
        assert_int_equal(buffer != NULL, shape_has(&shape, name));
        if (buffer && !array_kinds[name].is_output)
            assert_memory_equal(buffer, array_in(IN_DESCRIPTION, &given, name), bytes_of(name));
    }
    coulomb_destroy(resident);
}

static coulomb_status step_in_fixed_point(coulomb_system *resident, coulomb_step *step) {
    static const int64_t zeros[3 * ATOMS];
    step->views =
        VIEWS(.forces = {.data = space_array(zeros, sizeof zeros), .type = COULOMB_FIXED64});
    const coulomb_status status = coulomb_evaluate(resident, step, NULL);
    free_views(step->views);
    return status;
}

TEST(fixed_point_is_judged_on_moments_and_on_what_is_solved) {
    static double weak[3 * ATOMS];
    multipoles_start(&sites, ATOMS, COULOMB_BOUNDARY_PERIODIC);
    multipoles_give_dipoles(&sites, 0.4);
    for (int k = 0; k < 3 * ATOMS; k++) {
        sites.base.charges[k / 3] = 1e-9;
        weak[k] = 1e-6 * sites.dipoles[k];
    }
    coulomb_system *resident = create_multipoles(&sites, &meshed);
    assert_ok(step_in_fixed_point(resident, STEP()));
    assert_fails(step_in_fixed_point(resident, STEP(.dipoles = weak)), COULOMB_E_TOLERANCE,
                 "too coarse");
    coulomb_destroy(resident);

    sites.has = 0;
    give_solver(&sites, EQUILIBRATES);
    resident = create_multipoles(&sites, &meshed);
    assert_ok(step_in_fixed_point(resident, STEP()));
    assert_fails(step_in_fixed_point(resident, STEP(.electronegativities = weak)),
                 COULOMB_E_TOLERANCE, "too coarse");
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_and_outputs_take_any_route),
        cmocka_unit_test(the_arrays_of_equilibration_take_any_route),
        cmocka_unit_test(the_arrays_of_polarisation_take_any_route),
        cmocka_unit_test(the_buffers_are_those_of_the_description_and_start_with_its_values),
        cmocka_unit_test(fixed_point_is_judged_on_moments_and_on_what_is_solved),
    };
    return RUN_SUITE(tests);
}
