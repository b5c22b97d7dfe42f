/* What a client without the library may send. After each test the daemon must still be right. */
#include "protocol/wire/region.h"
#include "tests/support/full_sample.h"
#include "tests/support/raw_peer.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static sample ions;
static multipole_sample sites;
static raw_peer peer;

static message create_request(void) {
    sample_ions(&ions, 30);
    return raw_create_request(&ions);
}

static message full_create_request(unsigned solver) {
    make_full_sample(&sites, 30, solver);
    const coulomb_description description = multipoles_description(&sites);
    const array_shape shape = full_shape(&sites);
    message request = raw_create_request(&sites.base);
    request.coulomb_constant = description.coulomb_constant;
    request.group_count = description.group_count;
    request.further_outputs = description.outputs;
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        request.array[name] =
            (span){array_in(IN_DESCRIPTION, &description, name), array_bytes(name, &shape)};
    return request;
}

static void assert_error(coulomb_status got, coulomb_status wanted, const char *words) {
    assert_contains(peer.reply.error.text, words);
    assert_int_equal(got, wanted);
}

static void hang_up_and_check_daemon(void) {
    raw_close(&peer);
    await_reported("clients", 1);
    sample_ions(&ions, 20);
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-4));
    await_reported("memory.working_bytes", 0);
}

TEST(steps_as_messages_give_the_right_forces) {
    static outputs got, exact;
    raw_greet(&peer);
    const message request = create_request();
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    const message step = {.type = MESSAGE_STEP, .id = 8, .system = peer.reply.system};
    assert_int_equal(raw_call(&peer, &step), COULOMB_OK);
    assert_int_equal(peer.reply.id, 8);
    assert_int_equal(peer.reply.array[ARRAY_FORCES].size, 90 * sizeof(double));
    memcpy(got.forces, peer.reply.array[ARRAY_FORCES].data, 90 * sizeof(double));
    direct_sum(&ions, &exact);
    assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    hang_up_and_check_daemon();
}

static array_set arrays_in_reply(void) {
    array_set found = 0;
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        found |= peer.reply.array[name].data ? ARRAY_BIT(name) : 0;
    return found;
}

TEST(a_reply_has_what_is_solved_and_the_outputs_that_were_asked_for) {
    static multipole_outputs got, exact;
    raw_greet(&peer);
    const message request = full_create_request(EQUILIBRATES);
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    assert_true(reported("memory.pinned_bytes") >= (double)region_bytes(full_shape(&sites)));
    message step = {.type = MESSAGE_STEP,
                    .system = peer.reply.system,
                    .flags = COULOMB_STEP_ENERGY,
                    .further_outputs = COULOMB_OUTPUT_FIELDS,
                    .array[ARRAY_GROUP_POTENTIALS] = request.array[ARRAY_GROUP_POTENTIALS]};
    sites.group_potentials[1] += 3;
    assert_int_equal(raw_call(&peer, &step), COULOMB_OK);
    const array_set held = ARRAY_BIT(ARRAY_FIELDS) | ARRAY_BIT(ARRAY_SOLVED_CHARGES);
    assert_int_equal(arrays_in_reply(), held | ARRAY_BIT(ARRAY_FORCES));
    assert_true(peer.reply.result.iterations > 0);
    memcpy(got.atoms.fields, peer.reply.array[ARRAY_FIELDS].data, 90 * sizeof(double));
    memcpy(got.charges, peer.reply.array[ARRAY_SOLVED_CHARGES].data, 30 * sizeof(double));
    direct_multipoles(&sites, OPTIONS(), &exact);
    assert_arrays_agree(&sites, held, &got, &exact, 1e-4);

    step.array[ARRAY_GROUP_POTENTIALS].size += sizeof(double);
    assert_error(raw_call(&peer, &step), COULOMB_E_INVALID,
                 "'group_potentials' has the wrong length");
    step.array[ARRAY_GROUP_POTENTIALS] = (span){0};
    step.array[ARRAY_HARDNESSES] = request.array[ARRAY_HARDNESSES];
    sites.hardnesses[0] = -1;
    assert_error(raw_call(&peer, &step), COULOMB_E_SOLVER, "indefinite");
    hang_up_and_check_daemon();
}

TEST(a_step_is_answered_even_if_its_system_is_destroyed) {
    raw_greet(&peer);
    const message request = create_request();
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    const uint64_t token = peer.reply.system;
    encoded_message step;
    request_encode(
        &(message){.type = MESSAGE_STEP, .id = 8, .system = token, .flags = COULOMB_STEP_CHECK},
        &step);
    raw_send(&peer, &step.parts);
    raw_call(&peer, &(message){.type = MESSAGE_DESTROY, .id = 9, .system = token});
    assert_int_equal(peer.reply.id, 8);
    assert_int_equal(raw_receive(&peer), COULOMB_OK);
    assert_int_equal(peer.reply.id, 9);
    hang_up_and_check_daemon();
}

TEST(parameters_are_answered_whatever_follows_them) {
    raw_greet(&peer);
    const message request = create_request();
    for (int round = 0; round < 20; round++) {
        assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
        const uint64_t token = peer.reply.system;
        message change = {.type = MESSAGE_PARAMETERS, .id = 8, .system = token};
        change.array[ARRAY_COULOMB_SCALES] = (span){ions.scales, 8};
        assert_error(raw_call(&peer, &change), COULOMB_E_INVALID, "wrong length");
        change.array[ARRAY_COULOMB_SCALES].size = 0;
        const message burst[] = {change,
                                 {.type = MESSAGE_STEP, .id = 9, .system = token},
                                 change,
                                 {.type = MESSAGE_DESTROY, .id = 10, .system = token}};
        const int first = round % 3, end = round < 19 ? 4 : 3;
        for (int k = first; k < end; k++) {
            encoded_message encoded;
            request_encode(&burst[k], &encoded);
            raw_send(&peer, &encoded.parts);
        }
        for (int k = first; k < end && end == 4; k++) { /* the last round just hangs up */
            const coulomb_status status = raw_receive(&peer);
            assert_true(status == COULOMB_OK || status == COULOMB_E_STATE);
        }
    }
    hang_up_and_check_daemon();
}

TEST(arrays_of_the_wrong_length) {
    raw_greet(&peer);
    message request = create_request();
    request.array[ARRAY_POSITIONS].size -= 8;
    assert_error(raw_call(&peer, &request), COULOMB_E_INVALID, "'positions' has the wrong length");
    assert_int_equal(peer.reply.id, 7);
    request = create_request();
    request.array[ARRAY_PAIRS] = (span){ions.pairs, 12};
    assert_error(raw_call(&peer, &request), COULOMB_E_INVALID, "'pairs' has the wrong length");
    request = create_request();
    request.atoms = UINT64_MAX;
    assert_error(raw_call(&peer, &request), COULOMB_E_LIMIT, "atoms");

    request = create_request();
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    const message step = {.type = MESSAGE_STEP,
                          .system = peer.reply.system,
                          .array[ARRAY_CHARGES] = {ions.charges, 4000}};
    assert_error(raw_call(&peer, &step), COULOMB_E_INVALID, "'charges' has the wrong length");
    hang_up_and_check_daemon();
}

TEST(a_connection_starts_with_a_hello_and_reaches_only_its_own_systems) {
    raw_peer owner;
    raw_greet(&owner);
    const message request = create_request();
    assert_int_equal(raw_call(&owner, &request), COULOMB_OK);
    const message theft = {.type = MESSAGE_DESTROY, .system = owner.reply.system};
    raw_open(&peer);
    assert_error(raw_call(&peer, &theft), COULOMB_E_STATE, "hello");
    assert_error(raw_call(&peer, &(message){.type = MESSAGE_HELLO}), COULOMB_E_UNSUPPORTED,
                 "version");
    assert_int_equal(raw_call(&peer, &(message){.type = MESSAGE_HELLO, .protocol = 9}), COULOMB_OK);
    assert_int_equal(peer.reply.protocol, 1);
    assert_error(raw_call(&peer, &theft), COULOMB_E_INVALID, "no such system");
    raw_close(&owner);
    hang_up_and_check_daemon();
}

TEST(truncated_and_damaged_headers) {
    raw_greet(&peer);
    encoded_message encoded;
    message request = create_request();
    request.atoms = 31; /* so that no damage leaves it valid */
    request_encode(&request, &encoded);
    for (size_t size = 0; size < encoded.header_size; size++) {
        encoded.parts.frame[0].size = size;
        raw_send(&peer, &encoded.parts);
        assert_error(raw_receive(&peer), COULOMB_E_PROTOCOL, "truncated or malformed");
    }
    seed_random(3);
    for (int round = 0; round < 300; round++) {
        request_encode(&request, &encoded);
        encoded.header[(int)uniform(0, (double)encoded.header_size)] = (char)(int)uniform(0, 256);
        encoded.parts.count -= round % 2;
        raw_send(&peer, &encoded.parts);
        assert_int_not_equal(raw_receive(&peer), COULOMB_OK);
    }
    hang_up_and_check_daemon();
}

TEST(a_client_that_leaves_while_its_systems_are_planned) {
    raw_greet(&peer);
    encoded_message encoded;
    const message request = create_request();
    request_encode(&request, &encoded);
    for (int i = 0; i < 8; i++)
        raw_send(&peer, &encoded.parts);
    assert_int_equal(raw_receive(&peer), COULOMB_OK);
    hang_up_and_check_daemon();
}

TEST(broken_streams) {
    if (!world.is_local)
        skip();
    const struct {
        frame_prefix prefix;
        const char *words;
    } cases[] = {{{{'G', 'E', 'T', ' '}, 1, {0}}, "malformed"},
                 {{{'C', 'L', 'M', 'B'}, 1000, {0}}, "frames"},
                 {{{'C', 'L', 'M', 'B'}, 1, {UINT64_MAX}}, "limit"},
                 {{{'C', 'L', 'M', 'B'}, 1, {100}}, "truncated"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        raw_open(&peer);
        assert_int_equal(send(peer.socket, &cases[c].prefix, 16, 0), 16);
        shutdown(peer.socket, SHUT_WR);
        assert_int_not_equal(raw_receive(&peer), COULOMB_OK);
        assert_contains(peer.reply.error.text, cases[c].words);
        hang_up_and_check_daemon();
    }
}

static void step_in_region(const region *memory, uint32_t ticket, uint32_t flags) {
    region_submit(memory->header, ticket, flags);
    raw_send(&peer, &(frames){0});
    for (int nap = 0; nap < 600 && !region_is_done(memory->header, ticket); nap++)
        region_sleep(memory->header, ticket, 0.1);
    assert_true(region_is_done(memory->header, ticket));
}

static region create_shared(message request) {
    region memory;
    fault why;
    request.shared = true;
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    assert_int_equal(region_map(peer.passed_fd, message_shape(&request), &memory, &why),
                     COULOMB_OK);
    return memory;
}

TEST(a_regions_flags_cannot_ask_for_an_output_that_it_lacks) {
    if (!world.is_local)
        skip();
    for (int has_sources = 0; has_sources < 2; has_sources++) {
        raw_greet(&peer);
        message request = has_sources ? full_create_request(0) : create_request();
        request.further_outputs = 0;
        region memory = create_shared(request);
        uint32_t ticket = 1;
        for (uint32_t flag = WANTS_FIELDS; flag & WANTS_FURTHER_OUTPUTS; flag *= 2) {
            step_in_region(&memory, ticket++, flag);
            assert_int_not_equal(memory.header->status, COULOMB_OK);
        }
        step_in_region(&memory, ticket, 0);
        assert_int_equal(memory.header->status, COULOMB_OK);
        region_unmap(&memory);
        hang_up_and_check_daemon();
    }
}

/* Random bytes may be valid, so only the step with the description's values must succeed. */
TEST(any_source_or_input_of_a_solver_may_be_scribbled_on) {
    if (!world.is_local)
        skip();
    for (int polarises = 0; polarises < 2; polarises++) {
        raw_greet(&peer);
        const message request = full_create_request(polarises ? POLARISES : EQUILIBRATES);
        const step_inputs first = message_inputs(&request);
        region memory = create_shared(request);
        uint32_t ticket = 1;
        for (array_set rest = arrays_among(memory.shape.optional & MULTIPOLE_ARRAYS, false);
             rest;) {
            const array_name name = array_set_take(&rest);
            for (size_t k = 0; k < array_bytes(name, &memory.shape); k++)
                ((unsigned char *)memory.arrays.of[name])[k] = (unsigned char)uniform(0, 256);
            step_in_region(&memory, ticket++, BRINGS_CHARGES);
            step_in_region(&memory, ticket++, region_store_inputs(&memory, &first));
            assert_string_equal(memory.header->status ? memory.header->error_text : "", "");
        }
        region_unmap(&memory);
        hang_up_and_check_daemon();
    }
}

TEST(a_region_cannot_be_shrunk_and_may_be_scribbled_on) {
    raw_greet(&peer);
    message request = create_request();
    request.shared = true;
    if (!world.is_local) {
        assert_error(raw_call(&peer, &request), COULOMB_E_UNSUPPORTED, "shared");
        hang_up_and_check_daemon();
        return;
    }
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    assert_int_not_equal(ftruncate(peer.passed_fd, 0), 0);
    region memory;
    fault why;
    assert_int_equal(region_map(peer.passed_fd, (array_shape){.atoms = 30}, &memory, &why),
                     COULOMB_OK);
    for (uint32_t ticket = 1; ticket <= 40; ticket++) {
        for (size_t k = sizeof ticket; k < memory.bytes; k++)
            ((unsigned char *)memory.header)[k] = (unsigned char)uniform(0, 256);
        const step_inputs inputs = {
            .arrays.of = {[ARRAY_CELL] = ticket % 4 ? ions.cell : NULL,
                          [ARRAY_POSITIONS] = ticket % 2 ? ions.positions : NULL}};
        const uint32_t flags = ticket % 7 ? region_store_inputs(&memory, &inputs) : 0;
        step_in_region(&memory, ticket, ticket % 5 ? flags | BRINGS_CHARGES : UINT32_MAX);
        assert_int_not_equal(memory.header->status, COULOMB_OK);
    }
    region_unmap(&memory);
    hang_up_and_check_daemon();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_as_messages_give_the_right_forces),
        cmocka_unit_test(a_reply_has_what_is_solved_and_the_outputs_that_were_asked_for),
        cmocka_unit_test(a_step_is_answered_even_if_its_system_is_destroyed),
        cmocka_unit_test(parameters_are_answered_whatever_follows_them),
        cmocka_unit_test(arrays_of_the_wrong_length),
        cmocka_unit_test(a_connection_starts_with_a_hello_and_reaches_only_its_own_systems),
        cmocka_unit_test(truncated_and_damaged_headers),
        cmocka_unit_test(a_client_that_leaves_while_its_systems_are_planned),
        cmocka_unit_test(broken_streams),
        cmocka_unit_test(a_regions_flags_cannot_ask_for_an_output_that_it_lacks),
        cmocka_unit_test(any_source_or_input_of_a_solver_may_be_scribbled_on),
        cmocka_unit_test(a_region_cannot_be_shrunk_and_may_be_scribbled_on),
    };
    return RUN_SUITE(tests);
}
