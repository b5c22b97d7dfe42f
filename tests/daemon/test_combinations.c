/* Sources, further outputs and solvers that do not go together. The library refuses each by name,
 * and so does a daemon that gets it from a client without the library. */
#include "protocol/wire/validate_message.h"
#include "tests/support/compare.h"
#include "tests/support/raw_peer.h"

enum { ATOMS = 6 };

#define A(name) ARRAY_BIT(ARRAY_##name)
#define EQUILIBRATION (A(ELECTRONEGATIVITIES) | A(HARDNESSES))
#define COULOMB_TERMS                                                                              \
    (COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED)
#define VDW_ALONE .terms = COULOMB_TERM_VDW, .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1

typedef struct combination {
    const char *words; /* of its refusal */
    array_set arrays;  /* beside those of point charges */
    coulomb_options options;
    uint64_t group_count, max_probes, members;
} combination;

static sample ions;
static const double zeros[9 * ATOMS];

static message request_for(const combination *given) {
    sample_ions(&ions, ATOMS);
    message request = raw_create_request(&ions);
    request.options = given->options;
    request.options.size = sizeof request.options;
    request.group_count = given->group_count;
    request.max_probes = given->max_probes;
    request.members = given->members;
    request.further_outputs = (uint32_t)((given->arrays & FURTHER_OUTPUTS) >> ARRAY_FIELDS);
    const array_shape shape = message_shape(&request);
    const array_set for_vdw = given->options.vdw ? A(SIGMAS) | A(EPSILONS) : 0;
    for (array_set rest = arrays_among(given->arrays, false) | for_vdw; rest;) {
        const array_name name = array_set_take(&rest);
        request.array[name] = span_of(zeros, array_bytes(name, &shape));
    }
    return request;
}

static coulomb_status create_by_library(const coulomb_description *description,
                                        const coulomb_options *options) {
    coulomb_system *resident = NULL;
    const coulomb_status status = coulomb_create(world.connection, description, options, &resident);
    coulomb_destroy(resident);
    return status;
}

static void assert_refused(coulomb_status status, const combination *cases, size_t count) {
    raw_peer peer;
    raw_greet(&peer);
    for (size_t c = 0; c < count; c++) {
        name_case("case %zu", c);
        const message request = request_for(&cases[c]);
        coulomb_description description = message_description(&request);
        description.members = request.members;
        assert_fails(create_by_library(&description, &request.options), status, cases[c].words);
        assert_int_equal(raw_call(&peer, &request), status);
        assert_contains(peer.reply.error.text, cases[c].words);
    }
    raw_close(&peer);
    assert_int_equal(reported("system_count"), 0);
}

#define ASSERT_REFUSED(status, cases) assert_refused(status, cases, sizeof(cases) / sizeof *(cases))

TEST(an_incomplete_description_says_what_it_needs) {
    const combination cases[] = {
        {"'hardnesses' needs the array 'electronegativities'", .arrays = A(HARDNESSES)},
        {"'electronegativities' needs the array 'hardnesses'", .arrays = A(ELECTRONEGATIVITIES)},
        {"'total_charge' needs the array 'hardnesses'", .arrays = A(TOTAL_CHARGE)},
        {"'total_charge' needs", .arrays = A(TOTAL_CHARGE) | A(POLARIZABILITIES)},
        {"'groups' needs the array 'hardnesses'", A(GROUPS), .group_count = 1},
        {"'groups' needs a group_count", .arrays = EQUILIBRATION | A(GROUPS)},
        {"group_count needs the array 'groups'", EQUILIBRATION, .group_count = 1},
        {"group_count needs the array 'groups'", .group_count = UINT64_MAX},
        {"'group_charges' needs the array 'groups'", EQUILIBRATION | A(GROUP_CHARGES),
         .group_count = 2},
        {"'group_potentials' needs the array 'groups'", EQUILIBRATION | A(GROUP_POTENTIALS),
         .group_count = 2},
        {"'width_derivatives' needs the array 'widths'",
         .arrays = A(WIDTH_DERIVATIVES) | A(DIPOLES)},
        {"max_iterations must be from 1", EQUILIBRATION, .options.max_iterations = -1},
        {"max_iterations must be from 1", EQUILIBRATION,
         .options.max_iterations = MAX_ITERATIONS + 1},
    };
    ASSERT_REFUSED(COULOMB_E_INVALID, cases);
}

/* The second count makes its arrays' lengths wrap round to 8 bytes. */
TEST(there_are_no_more_groups_than_atoms) {
    const array_set arrays = EQUILIBRATION | A(GROUPS) | A(GROUP_CHARGES);
    const combination cases[] = {
        {"group_count of 7", arrays, .group_count = ATOMS + 1},
        {"group_count", arrays, .group_count = (1ULL << 61) + 1},
    };
    ASSERT_REFUSED(COULOMB_E_LIMIT, cases);
}

TEST(what_does_not_go_together_is_named) {
    const combination cases[] = {
        {"not both", .arrays = EQUILIBRATION | A(POLARIZABILITIES)},
        {"'external_field' needs a solver", .arrays = A(EXTERNAL_FIELD) | A(DIPOLES)},
        {"max_iterations needs a solver", .options.max_iterations = 5},
        {"'widths' takes no charges_b", .arrays = A(WIDTHS) | A(CHARGES_B)},
        {"'fields' takes no probes", A(FIELDS), .max_probes = 1},
        {"'polarizabilities' needs all of the terms", A(POLARIZABILITIES),
         .options.terms = COULOMB_TERMS & ~COULOMB_TERM_LISTED},
        {"'dipoles' needs one of the terms", A(DIPOLES), .options = {VDW_ALONE}},
        {"'electronegativities' needs all", EQUILIBRATION | A(FIELDS), .options = {VDW_ALONE}},
        {"'ik' is not supported with 'atom_energies'", A(ATOM_ENERGIES),
         .options.differentiation = COULOMB_DIFFERENTIATION_IK},
        {"'cutoff' is not supported with 'widths'", A(WIDTHS),
         .options = {.method = COULOMB_METHOD_CUTOFF, .cutoff = 1}},
        {"'reaction-field' is not supported with 'field_gradients'", A(FIELDS) | A(FIELD_GRADIENTS),
         .options = {.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 1}},
        {"'esp' is not supported with 'dipoles'", A(WIDTHS) | A(DIPOLES),
         .options.method = COULOMB_METHOD_ESP},
        {"'esp' is not supported with 'quadrupoles'", A(QUADRUPOLES),
         .options.method = COULOMB_METHOD_ESP},
        {"'widths' needs an order of at least 3", A(WIDTHS), .options.order = 2},
        {"'field_gradients' needs an order of at least 4", A(FIELD_GRADIENTS), .options.order = 3},
        {"'polarizabilities' needs an order of at least 4", A(POLARIZABILITIES),
         .options.order = 3},
        {"'quadrupoles' needs an order of at least 5", A(DIPOLES) | A(QUADRUPOLES),
         .options.order = 4},
    };
    ASSERT_REFUSED(COULOMB_E_UNSUPPORTED, cases);
}

TEST(what_lies_just_within_the_rules_is_valid) {
    const combination cases[] = {
        {.arrays = EQUILIBRATION | A(GROUPS) | A(WIDTHS) | A(WIDTH_DERIVATIVES),
         .options = {.method = COULOMB_METHOD_ESP, .order = 3, .max_iterations = MAX_ITERATIONS},
         .group_count = ATOMS},
        {.arrays = A(POLARIZABILITIES) | A(EXTERNAL_FIELD), .options.order = 4},
        {.arrays = A(POLARIZABILITIES) | A(ATOM_VIRIALS), .members = 2},
        {.arrays = A(DIPOLES) | A(FIELDS), .options.terms = COULOMB_TERM_MESH},
        {.arrays = A(QUADRUPOLES), .options = {.order = 5, .terms = COULOMB_TERMS}},
        {.arrays = A(ATOM_ENERGIES) | A(ATOM_VIRIALS), .options = {VDW_ALONE}},
        {.arrays = A(FIELDS) | A(ATOM_ENERGIES) | A(ATOM_VIRIALS),
         .options = {.method = COULOMB_METHOD_CUTOFF, .cutoff = 1}},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const message request = request_for(&cases[c]);
        fault why = {0};
        validate_create(&request, ATOMS, &why);
        assert_string_equal(why.text, "");
    }
}

TEST(unknown_bits_and_reserved_members_are_refused) {
    sample_ions(&ions, ATOMS);
    coulomb_description description = sample_description(&ions);
    assert_fails(create_by_library(&description, OPTIONS(.reserved = 1)), COULOMB_E_UNSUPPORTED,
                 "coulomb_options.reserved");
    description.outputs = COULOMB_OUTPUT_FIELDS | 2 * COULOMB_OUTPUT_ATOM_VIRIALS;
    assert_fails(create_by_library(&description, NULL), COULOMB_E_UNSUPPORTED, "outputs 0x20");
    description.outputs = 0;
    description.reserved = 1;
    assert_fails(create_by_library(&description, NULL), COULOMB_E_UNSUPPORTED,
                 "coulomb_description.reserved");
}

TEST(a_step_has_only_the_arrays_of_its_system) {
    static double room[9 * ATOMS];
    const message request = request_for(&(combination){0});
    coulomb_system *resident = create(&ions, NULL);
    raw_peer peer;
    raw_greet(&peer);
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    const uint64_t token = peer.reply.system;
    for (array_set rest = MULTIPOLE_ARRAYS; rest;) {
        const array_name name = array_set_take(&rest);
        const array_kind *kind = &array_kinds[name];
        coulomb_step step = COULOMB_INIT(coulomb_step);
        array_put_in(IN_STEP, &step, name, room);
        assert_fails(coulomb_evaluate(resident, &step, NULL), COULOMB_E_INVALID, kind->name);
        coulomb_views views = {.size = sizeof views, .memory = COULOMB_MEMORY_HOST};
        array_put_in(IN_VIEWS, &views, name, room);
        if (kind->offset[IN_VIEWS])
            assert_fails(coulomb_evaluate(resident, STEP(.views = &views), NULL), COULOMB_E_INVALID,
                         kind->name);
        if (kind->is_output && !kind->flag) /* no message asks for what is solved */
            continue;
        message sent = {
            .type = MESSAGE_STEP, .system = token, .further_outputs = outputs_of_flags(kind->flag)};
        sent.array[name] = kind->is_output ? (span){0} : (span){room, sizeof(double)};
        assert_int_equal(raw_call(&peer, &sent), COULOMB_E_INVALID);
        assert_contains(peer.reply.error.text, kind->name);
    }
    assert_ok(coulomb_evaluate(resident, STEP(), NULL));
    raw_close(&peer);
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_incomplete_description_says_what_it_needs),
        cmocka_unit_test(there_are_no_more_groups_than_atoms),
        cmocka_unit_test(what_does_not_go_together_is_named),
        cmocka_unit_test(what_lies_just_within_the_rules_is_valid),
        cmocka_unit_test(unknown_bits_and_reserved_members_are_refused),
        cmocka_unit_test(a_step_has_only_the_arrays_of_its_system),
    };
    return RUN_SUITE(tests);
}
