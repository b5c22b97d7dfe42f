/* GPU memory that a local daemon shares with its client. */
#include "tests/support/compare.h"
#include "tests/support/raw_peer.h"
#include "tests/support/space.h"

#include <signal.h>
#include <string.h>

enum { ATOMS = 500, BYTES = sizeof(double[3 * ATOMS]) };

static sample ions;
static outputs got, wanted;

static void assert_forces(const void *forces, double times) {
    space_copy(got.forces, forces, BYTES);
    for (int k = 0; k < 3 * ATOMS; k++)
        got.forces[k] /= times;
    direct_sum(&ions, &wanted);
    assert_at_most(force_error(&ions, &got, &wanted), 1e-4);
}

/* Shakes the ions, and checks a step on arrays on the GPU. Returns that of the forces. */
static void *step_on_gpu(coulomb_system *resident, double shake) {
    sample_shake(&ions, shake);
    void *positions = space_array(ions.positions, BYTES),
         *forces = space_array(ions.positions, BYTES);
    assert_ok(coulomb_evaluate(
        resident, STEP(.views = VIEWS(.positions.data = positions, .forces.data = forces)), NULL));
    assert_forces(forces, 1);
    return forces;
}

TEST(a_local_step_stays_on_the_gpu_and_its_user_pays_for_the_memory) {
    sample_ions(&ions, ATOMS);
    coulomb_system *resident = create(&ions, NULL);
    const double bytes = reported("memory.working_bytes");
    coulomb_buffers on_host = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(resident, &on_host));
    const double first = *(double *)on_host.positions;
    step_on_gpu(resident, 0.001);
    assert_true(*(double *)on_host.positions == first);
    assert_true(reported("memory.working_bytes") > bytes);
    coulomb_destroy(resident);
    await_reported("memory.working_bytes", 0);
}

/* The positions are then nowhere but in the memory that the lost daemon made. */
TEST(a_step_outlives_its_daemon_and_is_added_once) {
    const char *endpoint = "unix:lost";
    pid_t daemon = start_daemon("--listen", endpoint, NULL);
    coulomb_connection *connection = connect_to(endpoint);
    sample_ions(&ions, ATOMS);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    void *forces = step_on_gpu(resident, 0.05);
    const coulomb_step *again =
        STEP(.views = VIEWS(.forces = {.data = forces, .flags = COULOMB_VIEW_ADD}));
    signal_process(daemon, SIGSTOP);
    assert_ok(coulomb_submit(resident, again));
    stop_process(daemon, SIGKILL);
    daemon = start_daemon("--listen", endpoint, NULL);
    coulomb_result result = COULOMB_INIT(coulomb_result);
    assert_ok(coulomb_wait(resident, &result));
    assert_true(result.notes & COULOMB_NOTE_RECOVERED);
    assert_forces(forces, 2);
    assert_ok(coulomb_evaluate(resident, again, NULL));
    assert_forces(forces, 3);

    /* Positions written in place are newer than those that are rescued from its memory. */
    stop_process(daemon, SIGKILL);
    daemon = start_daemon("--listen", endpoint, NULL);
    coulomb_destroy(create_on(connection, &ions, NULL));
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(resident, &own));
    sample_shake(&ions, 0.05);
    memcpy(own.positions, ions.positions, BYTES);
    assert_ok(coulomb_evaluate(
        resident, STEP(.positions = own.positions, .views = VIEWS(.forces.data = forces)), NULL));
    assert_forces(forces, 1);
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_daemon_that_cannot_share_is_served_by_copies) {
    const pid_t daemon = start_daemon("--listen", "unix:cpu", "--backend", "cpu", NULL);
    coulomb_connection *connections[] = {connect_to("unix:cpu"), NULL};
    assert_ok(coulomb_connect(CONNECT(.endpoint = "embedded", .backend = COULOMB_BACKEND_CPU),
                              &connections[1]));
    for (int c = 0; c < 2; c++) {
        sample_ions(&ions, ATOMS);
        coulomb_system *resident = create_on(connections[c], &ions, NULL);
        step_on_gpu(resident, 0.05);
        coulomb_disconnect(connections[c]);
    }
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(nothing_is_shared_under_a_users_limit) {
    const pid_t daemon =
        start_daemon("--listen", "unix:limited", "--max-device-memory-per-user", "1G", NULL);
    coulomb_connection *connection = connect_to("unix:limited");
    sample_ions(&ions, ATOMS);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    coulomb_buffers on_host = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(resident, &on_host));
    step_on_gpu(resident, 0.001);
    assert_memory_equal(on_host.positions, ions.positions, BYTES);
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_system_shares_once_and_only_then_takes_steps_on_the_device) {
    static raw_peer peer;
    sample_ions(&ions, ATOMS);
    message request = {.type = MESSAGE_CREATE,
                       .atoms = ATOMS,
                       .coulomb_constant = 1,
                       .shared = true,
                       .array = {[ARRAY_CELL] = {ions.cell, sizeof ions.cell},
                                 [ARRAY_POSITIONS] = {ions.positions, BYTES},
                                 [ARRAY_CHARGES] = {ions.charges, BYTES / 3}}};
    region memory;
    fault why;
    raw_greet(&peer);
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    assert_int_equal(region_map(peer.passed_fd, message_shape(&request), &memory, &why),
                     COULOMB_OK);
    region_submit(memory.header, 1, REGION_ON_DEVICE);
    raw_send(&peer, &(frames){0});
    AWAIT(region_is_done(memory.header, 1));
    assert_int_equal(memory.header->status, COULOMB_E_UNSUPPORTED);
    message share = {.type = MESSAGE_SHARE, .system = peer.reply.system};
    assert_int_equal(raw_call(&peer, &share), COULOMB_OK);
    assert_true(peer.reply.bytes >= memory.bytes - REGION_HEADER_BYTES);
    assert_int_equal(raw_call(&peer, &share), COULOMB_E_STATE);
    region_unmap(&memory);
    raw_close(&peer);
    await_reported("memory.working_bytes", 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_local_step_stays_on_the_gpu_and_its_user_pays_for_the_memory),
        cmocka_unit_test(a_step_outlives_its_daemon_and_is_added_once),
        cmocka_unit_test(a_daemon_that_cannot_share_is_served_by_copies),
        cmocka_unit_test(nothing_is_shared_under_a_users_limit),
        cmocka_unit_test(a_system_shares_once_and_only_then_takes_steps_on_the_device),
    };
    return RUN_SUITE(tests);
}
