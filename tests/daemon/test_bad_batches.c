/* Batches that are refused or abandoned. After each test the daemon must still be right. */
#include "protocol/model/clock.h"
#include "protocol/wire/batch.h"
#include "tests/support/pile.h"
#include "tests/support/raw_peer.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ATOMS = 10 };

static pile all;
static sample ions;
static raw_peer peer;

/* System 0 is periodic, 1 a slab and 2 open. */
static void start_good_batch(void) {
    pile_start(&all, 1e-4);
    sample_ions(&ions, ATOMS);
    pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    pile_add(&all, &ions, COULOMB_BOUNDARY_SLAB_C);
    pile_add(&all, &ions, COULOMB_BOUNDARY_OPEN);
}

static void check_daemon(void) {
    start_good_batch();
    assert_ok(pile_evaluate(&all));
    pile_assert_right(&all);
}

#define assert_refused(damage, status, words)                                                      \
    do {                                                                                           \
        start_good_batch();                                                                        \
        (damage);                                                                                  \
        assert_fails(pile_evaluate(&all), status, words);                                          \
        assert_true(pile_is_unanswered(&all));                                                     \
    } while (0)

static double *position(int system, int atom) {
    return all.positions + 3 * (ATOMS * system + atom);
}

static void move_onto(int system, int atom, int partner, double cells_along_x) {
    memcpy(position(system, atom), position(system, partner), 3 * sizeof(double));
    *position(system, atom) += cells_along_x * ions.cell[0];
}

static void list_pair(int32_t first, int32_t second) {
    static int32_t pair[2];
    pair[0] = first;
    pair[1] = second;
    all.batch.pairs = pair;
    all.batch.pair_count = 1;
}

static void give_quadrupole(int atom, double corner) {
    static double moments[3 * ATOMS][9];
    all.batch.quadrupoles = memset(moments, 0, sizeof moments);
    moments[atom][2] = corner;
}

TEST(a_bad_system_is_named_with_its_cause) {
    const coulomb_status invalid = COULOMB_E_INVALID;
    assert_refused(position(0, 3)[1] = NAN, invalid, "system 0: the position of atom 3");
    assert_refused(position(1, 4)[2] = INFINITY, invalid, "system 1: the position of atom 4");
    assert_refused(position(2, 9)[0] = 1e60, invalid, "system 2: the position of atom 9");
    assert_refused(position(0, 1)[0] = 1e14, invalid, "cells away");
    assert_refused(all.charges[ATOMS + 2] = NAN, invalid, "system 1: the charge of atom 2");
    assert_refused(all.cells[8] = 0, invalid, "system 0: the cell is singular");
    assert_refused(all.cells[9 + 4] = 0, invalid, "system 1: the cell is singular");
    assert_refused(all.cells[9 + 4] = NAN, invalid, "system 1: the cell is not finite: vector 1");
    assert_refused(all.batch.cells = NULL, invalid, "system 0: the cell is singular");
    assert_refused(move_onto(0, 7, 2, 3), invalid, "system 0: atoms 2 and 7 are charged and coin");
    assert_refused(move_onto(1, 1, 8, -1), invalid, "system 1: atoms 1 and 8");
    assert_refused(move_onto(2, 9, 0, 0), invalid, "system 2: atoms 0 and 9");
    assert_refused(list_pair(3, ATOMS), invalid, "system 0: its atom 3 is listed as a pair with");
    assert_refused(list_pair(3, 3 * ATOMS), invalid, "listed pair 0 (3, 30) has an index out of");
    assert_refused(all.batch.widths = all.charges, invalid, "system 0: the width of atom");
    assert_refused(give_quadrupole(ATOMS + 4, 1), invalid,
                   "system 1: the quadrupole of atom 4 is not sym");
    assert_refused(give_quadrupole(5, NAN), invalid,
                   "system 0: the quadrupole of atom 5 is not fin");
    assert_refused(all.atom_counts[1] = -1, invalid, "system 1: its atom count is -1");
    assert_refused(all.boundaries[2] = 8, COULOMB_E_UNSUPPORTED, "system 2: boundary 8");
    check_daemon();
}

TEST(a_bad_system_late_in_a_long_batch) {
    pile_start(&all, 1e-3);
    sample_ions(&ions, ATOMS);
    for (int s = 0; s < 5000; s++)
        pile_add(&all, &ions, COULOMB_BOUNDARY_OPEN);
    move_onto(4500, 5, 6, 0);
    assert_fails(pile_evaluate(&all), COULOMB_E_INVALID, "system 4500: atoms 5 and 6");
    *position(2500, 1) = NAN;
    assert_fails(pile_evaluate(&all), COULOMB_E_INVALID, "system 2500: the position of atom 1");
    assert_true(pile_is_unanswered(&all));
    check_daemon();
}

TEST(a_bad_call) {
    coulomb_batch *batch = &all.batch;
    assert_fails(coulomb_evaluate_batch(NULL, batch), COULOMB_E_INVALID, "connection is NULL");
    assert_fails(coulomb_evaluate_batch(world.connection, NULL), COULOMB_E_INVALID, "batch is");
    assert_refused(batch->size = 0, COULOMB_E_INVALID, "COULOMB_INIT(coulomb_batch)");
    assert_refused(batch->reserved = 1, COULOMB_E_UNSUPPORTED, "reserved");
    assert_refused(batch->flags = 8, COULOMB_E_UNSUPPORTED, "flags");
    assert_refused(batch->pair_count = 1, COULOMB_E_INVALID, "'pairs' is missing");
    assert_refused(batch->charge_directions = all.charges, COULOMB_E_INVALID, "direction_count");
    assert_refused(batch->atoms = 29, COULOMB_E_INVALID, "add up to 30");
    assert_refused(batch->atom_counts = NULL, COULOMB_E_INVALID, "'atom_counts' is missing");
    assert_refused(batch->positions = NULL, COULOMB_E_INVALID, "'positions' is missing");
    assert_refused(batch->charges = NULL, COULOMB_E_INVALID, "'charges' is missing");
    assert_refused((batch->boundaries = NULL, batch->cells = NULL), COULOMB_E_INVALID, "'cells'");
    assert_refused(batch->coulomb_constant = 0, COULOMB_E_INVALID, "coulomb_constant");
    assert_refused(batch->array_type = 2, COULOMB_E_UNSUPPORTED, "array_type");
    assert_refused(batch->tolerance = NAN, COULOMB_E_INVALID, "tolerance");
    assert_refused(batch->tolerance = -1, COULOMB_E_INVALID, "tolerance");
    assert_refused(batch->tolerance = 1e-13, COULOMB_E_TOLERANCE, "unreachable");
    assert_refused((batch->tolerance = 1e-9, batch->array_type = COULOMB_FLOAT32),
                   COULOMB_E_TOLERANCE, "float32");
    check_daemon();
}

/* With every atom at the origin, which only summing would notice. */
static coulomb_status try_large(int systems, int atoms_each, double height) {
    const size_t atoms = (size_t)systems * atoms_each;
    double *zeros = calloc(4 * atoms, sizeof *zeros), *ones = zeros + 3 * atoms;
    for (size_t i = 0; i < atoms; i++)
        ones[i] = 1;
    pile_start(&all, 1e-4);
    sample_cube(&ions, 1);
    ions.cell[8] = height;
    for (int s = 0; s < systems; s++)
        all.atom_counts[pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC)] = atoms_each;
    all.batch.positions = zeros;
    all.batch.charges = all.batch.widths = ones;
    all.batch.atoms = 0;
    all.batch.forces = all.batch.potentials = NULL;
    const coulomb_status status = pile_evaluate(&all);
    free(zeros);
    return status;
}

TEST(limits_are_refused_before_any_summing) {
    const coulomb_status limit = COULOMB_E_LIMIT;
    const double started = clock_seconds();
    assert_refused(all.batch.systems = UINT64_MAX, limit, "systems are past");
    assert_refused(all.atom_counts[2] = 4194305, limit, "system 2: 4194305 atoms are past");
    assert_refused(all.batch.direction_count = 3, limit, "3 directions are past");
    assert_refused(all.batch.pair_count = UINT64_MAX, limit, "pairs");
    assert_refused(all.cells[8] = 1e9, limit, "system 0: its sums are past the limit");
    assert_refused(position(1, 0)[2] = 1e11, limit, "the slab is too thick");
    assert_fails(try_large(257, 16384, 1), limit, "atoms are past the limit of 4194304");
    assert_fails(try_large(1, 16384, 1), limit, "the widths are too large");
    assert_fails(try_large(500, 1000, 1), limit, "split the batch");
    assert_at_most(clock_seconds() - started, 20);
    check_daemon();
}

TEST(a_batch_that_times_out_leaves_the_connection_usable) {
    coulomb_connection *impatient = connect_to(world.endpoint);
    const pid_t daemon = (pid_t)reported("pid");
    for (int round = 0; round < 2; round++) { /* without a region, and then with one */
        start_good_batch();
        assert_ok(coulomb_set_timeout(impatient, 0.02));
        signal_process(daemon, SIGSTOP);
        if (daemon == world.daemon)
            waitpid(daemon, NULL, WUNTRACED);
        else
            sleep(1);
        const coulomb_status status = coulomb_evaluate_batch(impatient, &all.batch);
        signal_process(daemon, SIGCONT);
        assert_int_equal(status, COULOMB_E_TIMEOUT);
        assert_true(pile_is_unanswered(&all));

        start_good_batch();
        assert_ok(coulomb_set_timeout(impatient, 120));
        assert_ok(coulomb_evaluate_batch(impatient, &all.batch));
        pile_assert_right(&all);
    }
    coulomb_disconnect(impatient);
    await_reported("clients", 1);
}

static message request_for_pile(void) {
    message request = {.type = MESSAGE_BATCH,
                       .id = 5,
                       .systems = all.batch.systems,
                       .atoms = all.batch.atoms,
                       .coulomb_constant = 1,
                       .tolerance = all.batch.tolerance,
                       .outputs = 1 << 2 /* the energies */};
    const array_shape shape = batch_shape(&request);
    const void *inputs[] = {all.atom_counts, all.boundaries, all.cells, all.positions, all.charges};
    for (int i = 0; i < PLAIN_INPUTS; i++)
        request.array[batch_inputs[i]] = span_of(inputs[i], array_bytes(batch_inputs[i], &shape));
    return request;
}

static message shared_twin(message request) {
    memset(request.array, 0, sizeof request.array);
    request.shared = true;
    return request;
}

static void send_only(const message *request) {
    encoded_message encoded;
    request_encode(request, &encoded);
    raw_send(&peer, &encoded.parts);
}

static void assert_error(message request, coulomb_status wanted, const char *words) {
    const coulomb_status got = raw_call(&peer, &request);
    assert_contains(peer.reply.error.text, words);
    assert_int_equal(got, wanted);
}

static void hang_up_and_check_daemon(void) {
    raw_close(&peer);
    await_reported("clients", 1);
    check_daemon();
}

TEST(batches_as_messages) {
    check_daemon();
    raw_greet(&peer);
    message request = request_for_pile();
    assert_int_equal(raw_call(&peer, &request), COULOMB_OK);
    assert_null(peer.reply.array[ARRAY_FORCES].data);
    assert_int_equal(peer.reply.array[ARRAY_ENERGIES].size, 3 * sizeof(double));
    assert_memory_equal(peer.reply.array[ARRAY_ENERGIES].data, all.answers.energies,
                        3 * sizeof(double));

    assert_error(shared_twin(request), COULOMB_E_STATE, "'reserve'");
    all.atom_counts[2] = ATOMS + 1;
    assert_error(request, COULOMB_E_INVALID, "system 2: the atom counts add up to more");
    all.atom_counts[2] = ATOMS - 1;
    assert_error(request, COULOMB_E_INVALID, "add up to 29");
    all.atom_counts[2] = INT32_MIN;
    assert_error(request, COULOMB_E_INVALID, "system 2: its atom count");
    request.array[ARRAY_CELLS].size -= 8;
    assert_error(request, COULOMB_E_INVALID, "'cells' has the wrong length");
    request.atoms = UINT64_MAX;
    assert_error(request, COULOMB_E_LIMIT, "atoms");
    assert_error((message){.type = MESSAGE_RESERVE, .bytes = UINT64_MAX},
                 world.is_local ? COULOMB_E_LIMIT : COULOMB_E_UNSUPPORTED,
                 world.is_local ? "limit" : "unix:");
    hang_up_and_check_daemon();
}

TEST(a_client_that_sends_more_and_leaves_while_its_batch_runs) {
    pile_start(&all, 1e-4);
    sample_ions(&ions, 20);
    for (int s = 0; s < 1000; s++)
        pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    const message request = request_for_pile();
    raw_greet(&peer);
    for (int i = 0; i < 3; i++)
        send_only(&request);
    const coulomb_status first = raw_receive(&peer);
    assert_true(first == COULOMB_E_STATE || first == COULOMB_OK);
    hang_up_and_check_daemon();
}

/* One system that takes a core seconds. Under ASan, just freeing a tighter one's mesh would too. */
static message request_for_large_system(int32_t boundary) {
    pile_start(&all, boundary == COULOMB_BOUNDARY_OPEN ? 1e-4 : 1e-8);
    sample_cube(&ions, 25);
    pile_add(&all, &ions, boundary);
    all.batch.atoms = (uint64_t)(all.atom_counts[0] = PILE_ATOMS);
    for (int i = 0; i < all.atom_counts[0]; i++) {
        all.charges[i] = i % 2 ? 1 : -1;
        for (int c = 0; c < 3; c++)
            all.positions[3 * i + c] = uniform(0, 25);
    }
    return request_for_pile();
}

TEST(abandoned_batches_cost_no_more_work) {
    if (world_backend() != COULOMB_BACKEND_CPU) /* a GPU ends the parts that it has */
        skip();
    enum { LEAVERS = 5 }; /* two are being summed, and the others are queued */
    static raw_peer leavers[LEAVERS];
    static const int32_t boundaries[] = {COULOMB_BOUNDARY_PERIODIC, COULOMB_BOUNDARY_OPEN};
    clockid_t work;
    assert_int_equal(clock_getcpuclockid((pid_t)reported("pid"), &work), 0);
    for (int b = 0; b < 2; b++) {
        name_case("boundary %d", boundaries[b]);
        const message request = request_for_large_system(boundaries[b]);
        encoded_message encoded;
        request_encode(&request, &encoded);
        for (int i = 0; i < LEAVERS; i++) {
            raw_greet(&leavers[i]);
            raw_send(&leavers[i], &encoded.parts);
        }
        const double sent = clock_read(work);
        AWAIT(clock_read(work) > sent + 0.2);
        for (int i = LEAVERS - 1; i >= 0; i--)
            raw_close(&leavers[i]);
        await_reported("clients", 1);
        const double abandoned = clock_read(work);
        check_daemon(); /* which needs a worker, and comes after the whole queue */
        assert_at_most(clock_read(work) - abandoned, 0.5);
    }
}

TEST(the_region_cannot_be_shrunk_and_may_be_scribbled_on_meanwhile) {
    if (!world.is_local)
        skip();
    static const double oddities[] = {NAN, INFINITY, 0, 1e300, -1e40, 1e-300, 3, 2e-314};
    start_good_batch();
    for (int s = 0; s < 30; s++)
        pile_add(&all, &ions, s % 2 ? COULOMB_BOUNDARY_SLAB_A : COULOMB_BOUNDARY_PERIODIC);
    const message request = request_for_pile(), shared = shared_twin(request);
    const size_t bytes = batch_region_bytes(&request);
    raw_greet(&peer);
    assert_int_equal(raw_call(&peer, &(message){.type = MESSAGE_RESERVE, .bytes = bytes}), 0);
    assert_int_not_equal(ftruncate(peer.passed_fd, 0), 0);
    batch_region memory;
    fault why;
    assert_int_equal(batch_region_map(peer.passed_fd, bytes, &memory, &why), COULOMB_OK);
    volatile double *values = (double *)memory.base;
    for (int round = 0; round < 60; round++) {
        batch_region_store(&memory, &request);
        send_only(&shared);
        for (int k = 0; k < 200 && poll(&(struct pollfd){peer.socket, POLLIN, 0}, 1, 0) == 0; k++) {
            volatile double *place = &values[(size_t)uniform(0, (double)bytes) / sizeof *values];
            const double was = *place;
            *place = oddities[(int)uniform(0, 8)];
            usleep(1);
            if (round % 2)
                *place = was;
        }
        assert_int_not_equal(raw_receive(&peer), COULOMB_E_DEVICE);
    }
    batch_region_unmap(&memory);
    hang_up_and_check_daemon();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_system_is_named_with_its_cause),
        cmocka_unit_test(a_bad_system_late_in_a_long_batch),
        cmocka_unit_test(a_bad_call),
        cmocka_unit_test(limits_are_refused_before_any_summing),
        cmocka_unit_test(a_batch_that_times_out_leaves_the_connection_usable),
        cmocka_unit_test(batches_as_messages),
        cmocka_unit_test(a_client_that_sends_more_and_leaves_while_its_batch_runs),
        cmocka_unit_test(abandoned_batches_cost_no_more_work),
        cmocka_unit_test(the_region_cannot_be_shrunk_and_may_be_scribbled_on_meanwhile),
    };
    return RUN_SUITE(tests);
}
