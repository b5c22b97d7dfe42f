/* Members whose patches have further sources, further outputs and a solver's inputs. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/patches.h"
#include "tests/support/solver_sample.h"
#include "tests/support/supervisor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MEMBERS = 3, ATOMS = 48, MOST_ROW_BYTES = 9 * sizeof(double) };

enum { DIPOLAR, EVERY_SOURCE, ELECTRODES, POLARISABLE, KINDS };

/* Any array of a step fits in one of these. */
typedef struct any_arrays {
    _Alignas(double) char of[STEP_ARRAYS][ATOMS * MOST_ROW_BYTES];
} any_arrays;

static multipole_sample sites;
static member members[MEMBERS];
static array_shape shape;
static array_set held; /* the arrays that the system has */

/* In the system's array type: at its creation, as the patches draw them, and as they act. */
static any_arrays described, drawn, acting, alone, rows[MEMBERS];

static size_t row_bytes(array_name name) {
    return array_bytes(name, &shape) / ATOMS;
}

static bool is_per_atom(array_name name) {
    return array_kinds[name].row == PER_ATOM;
}

static void keep_inputs(any_arrays *out) {
    const coulomb_description given = multipoles_description(&sites);
    shape = shape_of_description(&given);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        const double *values = array_in(IN_DESCRIPTION, &given, name);
        if (!values)
            continue;
        held |= ARRAY_BIT(name);
        if (shape.array_type == COULOMB_FLOAT64 || array_kinds[name].element != OF_ARRAY_TYPE)
            array_copy(name, &shape, out->of[name], values);
        else
            for (int k = 0; k < ATOMS * array_kinds[name].width; k++)
                ((float *)out->of[name])[k] = (float)values[k];
    }
}

static coulomb_options start(int kind, int32_t array_type, coulomb_description *out) {
    coulomb_options options = *OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_PME);
    multipoles_start(&sites, ATOMS, COULOMB_BOUNDARY_PERIODIC);
    multipoles_give(&sites, kind == DIPOLAR        ? HAS_DIPOLES
                            : kind == EVERY_SOURCE ? HAS_ALL_SOURCES
                                                   : HAS_WIDTHS);
    multipoles_list_pairs(&sites);
    sites.array_type = array_type;
    held = ARRAY_BIT(ARRAY_FORCES) | ARRAY_BIT(ARRAY_POTENTIALS);
    if (kind == DIPOLAR) {
        sites.outputs = COULOMB_OUTPUT_FIELDS;
        options.terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF;
        options.cutoff = 6;
        options.alpha = 0.6;
    } else if (kind == ELECTRODES) {
        give_solver(&sites, EQUILIBRATES);
        give_groups(&sites, 3, 1);
        give_group_charges(&sites, 1);
        give_group_potentials(&sites);
        give_total(&sites, 0);
        multipoles_give_vdw(&sites, true);
        options.vdw = COULOMB_VDW_CUTOFF;
        options.vdw_cutoff = 4;
        held |= ARRAY_BIT(ARRAY_SOLVED_CHARGES);
    } else if (kind == POLARISABLE) {
        give_solver(&sites, POLARISES);
        give_field(&sites, 0.3);
        held |= ARRAY_BIT(ARRAY_SOLVED_DIPOLES);
    }
    held |= arrays_of_outputs(sites.outputs);
    keep_inputs(&described);
    acting = drawn = described;
    *out = multipoles_description(&sites);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (held & ARRAY_BIT(name))
            array_put_in(IN_DESCRIPTION, out, name, described.of[name]);
    return options;
}

static void change_inputs(void) {
    sample_shake(&sites.base, 0.02);
    for (int i = 0; i < ATOMS; i++) {
        const double factor = uniform(0.97, 1.03);
        double *const scaled[] = {sites.base.charges, sites.widths, sites.electronegativities,
                                  sites.hardnesses, sites.polarizabilities};
        for (size_t n = 0; n < sizeof scaled / sizeof *scaled; n++)
            scaled[n][i] *= factor;
        for (int k = 0; k < 9; k++) {
            sites.dipoles[3 * i + k / 3] *= factor;
            sites.quadrupoles[9 * i + k] *= factor;
        }
    }
    sites.groups[1] = sites.groups[1] == 1 ? 2 : 1;
    sites.group_potentials[2] += 0.1;
    sites.total_charge += 0.01;
    sites.external_field[0] *= 1.1;
    keep_inputs(&drawn);
}

/* Brings and asks for those arrays, and notes in acting what the whole should then get. */
static coulomb_step step_of(int m, array_set arrays) {
    const member *self = &members[m];
    coulomb_step step =
        *STEP(.atoms = self->atoms, .indices = self->indices, .flags = COULOMB_STEP_ENERGY);
    memset(&rows[m], 0xff, sizeof rows[m]);
    for (array_set rest = held; rest;) {
        const array_name name = array_set_take(&rest);
        const bool is_named = (arrays & ARRAY_BIT(name)) || name == ARRAY_POSITIONS;
        const size_t bytes = row_bytes(name);
        if (is_named)
            array_put_in(IN_STEP, &step, name, rows[m].of[name]);
        if (array_kinds[name].is_output)
            continue;
        if (!is_per_atom(name) && is_named) {
            array_copy(name, &shape, rows[m].of[name], (m ? &acting : &drawn)->of[name]);
            array_copy(name, &shape, acting.of[name], rows[m].of[name]);
        }
        for (int row = 0; is_per_atom(name) && row < self->atoms; row++) {
            const size_t at = bytes * self->indices[row];
            memcpy(rows[m].of[name] + bytes * row, drawn.of[name] + at, bytes);
            memcpy(acting.of[name] + at, (is_named ? &drawn : &described)->of[name] + at, bytes);
        }
    }
    return step;
}

static array_set any_set(void) {
    array_set set = 0;
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        set |= uniform(0, 1) < 0.5 ? ARRAY_BIT(name) : 0;
    return set;
}

static void assert_step_is_one_clients(coulomb_system *whole, const array_set arrays[MEMBERS]) {
    array_set wanted = 0;
    members_deal(members, MEMBERS, &sites.base);
    for (int m = 0; m < MEMBERS; m++) {
        const coulomb_step step = step_of(m, arrays[m]);
        assert_ok(coulomb_submit(members[m].system, &step));
        wanted |= arrays[m];
    }
    coulomb_step step = *STEP(.flags = COULOMB_STEP_ENERGY);
    for (array_set rest = arrays_among(held, false) | (held & wanted); rest;) {
        const array_name name = array_set_take(&rest);
        array_put_in(IN_STEP, &step, name,
                     (array_kinds[name].is_output ? &alone : &acting)->of[name]);
    }
    coulomb_result totals = COULOMB_INIT(coulomb_result);
    assert_ok(coulomb_evaluate(whole, &step, &totals));
    for (int m = 0; m < MEMBERS; m++) {
        assert_ok(member_wait(&members[m]));
        assert_true(members[m].got.totals.energy == totals.energy);
        for (array_set rest = arrays_among(held & arrays[m], true); rest;) {
            const array_name name = array_set_take(&rest);
            const size_t bytes = row_bytes(name);
            for (int row = 0; row < members[m].atoms; row++)
                assert_memory_equal(rows[m].of[name] + bytes * row,
                                    alone.of[name] + bytes * members[m].indices[row], bytes);
        }
    }
}

static coulomb_system *gather_beside_whole(int kind, int32_t array_type) {
    coulomb_description description;
    const coulomb_options options = start(kind, array_type, &description);
    coulomb_system *whole = NULL;
    assert_ok(coulomb_create(world.connection, &description, &options, &whole));
    description.members = MEMBERS;
    members_gather(members, &description, &options);
    return whole;
}

TEST(any_arrays_in_any_patches_give_the_bits_of_one_client) {
    for (int index = 0; index < 2 * KINDS; index++) {
        seed_random(80 + index);
        coulomb_system *whole =
            gather_beside_whole(index % KINDS, index < KINDS ? COULOMB_FLOAT64 : COULOMB_FLOAT32);
        for (int round = 0; round < 6; round++) {
            name_case("case %d, round %d", index, round);
            change_inputs();
            array_set arrays[MEMBERS];
            for (int m = 0; m < MEMBERS; m++)
                arrays[m] = round == 0 ? EVERY_ARRAY : round == 3 ? output_arrays() : any_set();
            assert_step_is_one_clients(whole, arrays);
        }
        coulomb_destroy(whole);
        members_disband(members, MEMBERS);
    }
}

TEST(a_member_that_joins_has_the_creators_buffers) {
    for (int kind = 0; kind < KINDS; kind++) {
        coulomb_destroy(gather_beside_whole(kind, COULOMB_FLOAT64));
        coulomb_buffers first = COULOMB_INIT(coulomb_buffers), last = first;
        assert_ok(coulomb_get_buffers(members[0].system, &first));
        assert_ok(coulomb_get_buffers(members[MEMBERS - 1].system, &last));
        coulomb_shape told = COULOMB_INIT(coulomb_shape);
        assert_ok(coulomb_get_shape(members[MEMBERS - 1].system, &told));
        assert_int_equal(told.group_count, shape.groups);
        for (array_name name = ARRAY_WIDTHS; name < STEP_ARRAYS; name++) {
            const char *own = array_in(IN_BUFFERS, &last, name),
                       *creators = array_in(IN_BUFFERS, &first, name);
            assert_int_equal(own != NULL, (held & ARRAY_BIT(name)) != 0);
            if (own)
                assert_int_equal(own - (char *)last.positions, creators - (char *)first.positions);
            if (own && !is_per_atom(name))
                assert_memory_equal(creators, described.of[name], array_bytes(name, &shape));
        }
        members_disband(members, MEMBERS);
    }
}

TEST(a_bad_array_fails_the_step_of_all_and_no_other) {
    enum { OTHER_POTENTIALS, NO_SUCH_GROUP, NO_SUCH_ARRAY, FAULTS };
    const char *const causes[] = {"member 2 gives another group_potentials than member 0",
                                  "the group of atom", "a system that was created with dipoles"};
    seed_random(90);
    coulomb_system *whole = gather_beside_whole(ELECTRODES, COULOMB_FLOAT64);
    for (int fault = 0; fault < FAULTS; fault++) {
        name_case("%s", causes[fault]);
        members_deal(members, MEMBERS, &sites.base);
        coulomb_step steps[MEMBERS];
        for (int m = 0; m < MEMBERS; m++)
            steps[m] = step_of(m, EVERY_ARRAY);
        ((double *)rows[2].of[ARRAY_GROUP_POTENTIALS])[1] += fault == OTHER_POTENTIALS;
        ((int32_t *)rows[2].of[ARRAY_GROUPS])[0] += fault == NO_SUCH_GROUP ? 99 : 0;
        steps[2].dipoles = fault == NO_SUCH_ARRAY ? rows[2].of[ARRAY_DIPOLES] : NULL;
        for (int m = MEMBERS - 1; m >= 0; m--)
            assert_ok(coulomb_submit(members[m].system, &steps[m]));
        for (int m = 0; m < MEMBERS; m++) {
            const bool is_told_less = fault == NO_SUCH_ARRAY && m < 2;
            assert_fails(member_wait(&members[m]),
                         is_told_less ? COULOMB_E_MEMBER : COULOMB_E_INVALID,
                         is_told_less ? "member 2" : causes[fault]);
        }
    }
    const array_set wanted = output_arrays();
    assert_step_is_one_clients(whole, (array_set[]){wanted, wanted, wanted});
    coulomb_destroy(whole);
    members_disband(members, MEMBERS);
}

/* A new daemon's solver starts afresh, so the bits differ. */
TEST(a_recovery_keeps_member_0s_inputs_and_the_patches) {
    static multipole_outputs got, exact;
    const char *endpoint = world.is_local ? "unix:own" : "ipc://own";
    supervisor *manager = supervise(WORDS("--listen", endpoint));
    coulomb_connection *connection = connect_to(endpoint);
    coulomb_description description;
    seed_random(91);
    const coulomb_options options = start(ELECTRODES, COULOMB_FLOAT64, &description);
    description.members = MEMBERS;
    uint64_t token = 0;
    assert_ok(coulomb_create(connection, &description, &options, &members->system));
    assert_ok(coulomb_get_token(members->system, &token));
    for (uint32_t m = 1; m < MEMBERS; m++)
        assert_ok(coulomb_join(connection, token, m, &members[m].system));
    sites.group_potentials[2] += 1;
    sites.total_charge += 0.5;
    keep_inputs(&drawn);
    for (int round = 0; round < 3; round++) {
        const bool is_lost = round > 0;
        const array_set arrays = round == 1 ? output_arrays() : EVERY_ARRAY;
        if (round == 2) {
            await_starts(manager, 2);
            change_inputs();
        }
        direct_multipoles(&sites, &options, &exact);
        if (is_lost)
            signal_process(manager->daemon, SIGKILL);
        members_deal(members, MEMBERS, &sites.base);
        for (int m = 0; m < MEMBERS; m++) {
            const coulomb_step step = step_of(m, arrays);
            assert_ok(coulomb_submit(members[m].system, &step));
        }
        for (int m = 0; m < MEMBERS; m++) {
            assert_ok(member_wait(&members[m]));
            assert_int_equal((members[m].got.totals.notes & COULOMB_NOTE_RECOVERED) != 0, is_lost);
            for (int row = 0; row < members[m].atoms; row++) {
                const int atom = members[m].indices[row];
                got.charges[atom] = ((double *)rows[m].of[ARRAY_SOLVED_CHARGES])[row];
                got.atoms.energies[atom] = ((double *)rows[m].of[ARRAY_ATOM_ENERGIES])[row];
            }
        }
        assert_arrays_agree(&sites,
                            ARRAY_BIT(ARRAY_SOLVED_CHARGES) | ARRAY_BIT(ARRAY_ATOM_ENERGIES), &got,
                            &exact, options.tolerance);
    }
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_arrays_in_any_patches_give_the_bits_of_one_client),
        cmocka_unit_test(a_member_that_joins_has_the_creators_buffers),
        cmocka_unit_test(a_bad_array_fails_the_step_of_all_and_no_other),
        cmocka_unit_test(a_recovery_keeps_member_0s_inputs_and_the_patches),
    };
    return RUN_SUITE(tests);
}
