/* What a client without the library may send. After each test the daemon must still be right. */
#include "protocol/wire/region.h"
#include "tests/support/compare.h"
#include "tests/support/raw_peer.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static sample ions;
static raw_peer peer;

static message create_request(void) {
    sample_ions(&ions, 30);
    return raw_create_request(&ions);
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
        region_submit(memory.header, ticket, ticket % 5 ? flags | BRINGS_CHARGES : UINT32_MAX);
        raw_send(&peer, &(frames){0});
        for (int nap = 0; nap < 600 && !region_is_done(memory.header, ticket); nap++)
            region_sleep(memory.header, ticket, 0.1);
        assert_true(region_is_done(memory.header, ticket));
        assert_int_not_equal(memory.header->status, COULOMB_OK);
    }
    region_unmap(&memory);
    hang_up_and_check_daemon();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_as_messages_give_the_right_forces),
        cmocka_unit_test(a_step_is_answered_even_if_its_system_is_destroyed),
        cmocka_unit_test(parameters_are_answered_whatever_follows_them),
        cmocka_unit_test(arrays_of_the_wrong_length),
        cmocka_unit_test(a_connection_starts_with_a_hello_and_reaches_only_its_own_systems),
        cmocka_unit_test(truncated_and_damaged_headers),
        cmocka_unit_test(a_client_that_leaves_while_its_systems_are_planned),
        cmocka_unit_test(broken_streams),
        cmocka_unit_test(a_region_cannot_be_shrunk_and_may_be_scribbled_on),
    };
    return RUN_SUITE(tests);
}
