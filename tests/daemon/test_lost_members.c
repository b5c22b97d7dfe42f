/* Members that are late or die, and members that lose their daemon. */
#include "tests/support/patches.h"
#include "tests/support/raw_peer.h"
#include "tests/support/supervisor.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static sample ions;
static member members[MOST_MEMBERS];
static outputs exact;

static coulomb_description describe(int count, double timeout) {
    sample_ions(&ions, 30);
    coulomb_description description = sample_description(&ions);
    description.members = count;
    description.member_timeout = timeout;
    return description;
}

static uint64_t found(coulomb_connection *connection, coulomb_description description) {
    uint64_t token = 0;
    members->connection = connection;
    assert_ok(coulomb_create(connection, &description, NULL, &members->system));
    assert_ok(coulomb_get_token(members->system, &token));
    return token;
}

static bool has_joined(int m, const char *endpoint, uint64_t token) {
    return try_connect(endpoint, &members[m].connection) == COULOMB_OK &&
           coulomb_join(members[m].connection, token, m, &members[m].system) == COULOMB_OK;
}

TEST(a_late_member_costs_one_step) {
    const uint64_t token = found(connect_to(world.endpoint), describe(2, 1));
    members_deal(members, 2, &ions);
    assert_ok(member_submit(&members[0]));
    assert_fails(member_wait(&members[0]), COULOMB_E_MEMBER, "member 1 has not joined within 1 s");
    assert_true(has_joined(1, world.endpoint, token));
    assert_ok(member_submit(&members[1]));
    assert_fails(member_wait(&members[1]), COULOMB_E_MEMBER, "member 1 has not joined");
    assert_members_step(members, 2, &ions);

    assert_ok(member_submit(&members[1]));
    assert_fails(member_wait(&members[1]), COULOMB_E_MEMBER, "member 0 has brought nothing");
    assert_ok(member_submit(&members[0]));
    assert_fails(member_wait(&members[0]), COULOMB_E_MEMBER, "member 0 has brought nothing");
    assert_members_step(members, 2, &ions);
    members_disband(members, 2);
}

TEST(a_step_that_one_aborts_fails_at_once_for_all) {
    const coulomb_description description = describe(2, INFINITY);
    members_gather(members, &description, NULL);
    for (int is_mistake = 0; is_mistake < 2; is_mistake++) {
        members_deal(members, 2, &ions);
        assert_ok(member_submit(&members[0]));
        assert_ok(coulomb_submit(
            members[1].system, is_mistake ? STEP(.atoms = 99) : STEP(.flags = COULOMB_STEP_ABORT)));
        assert_fails(member_wait(&members[0]), COULOMB_E_MEMBER, "member 1 has aborted");
        assert_fails(member_wait(&members[1]), is_mistake ? COULOMB_E_LIMIT : COULOMB_E_MEMBER,
                     is_mistake ? "99 atoms" : "member 1 has aborted");
        assert_members_step(members, 2, &ions);
    }
    members_disband(members, 2);
}

TEST(patches_of_different_steps_are_never_mixed) {
    const uint64_t token = found(connect_to(world.endpoint), describe(2, INFINITY));
    raw_peer peer;
    raw_greet(&peer);
    assert_int_equal(
        raw_call(&peer, &(message){.type = MESSAGE_JOIN, .system = token, .member = 1}),
        COULOMB_OK);
    message empty = {.type = MESSAGE_STEP, .system = peer.reply.system};
    assert_int_equal(raw_call(&peer, &empty), COULOMB_E_INVALID);
    assert_contains(peer.reply.error.text, "needs a sequence");

    members_deal(members, 1, &ions);
    assert_ok(member_submit(members));
    encoded_message ahead;
    empty.sequence = 2;
    request_encode(&empty, &ahead);
    raw_send(&peer, &ahead.parts);
    assert_fails(member_wait(members), COULOMB_E_MEMBER, "member 1 has gone on to step 2");
    assert_members_step(members, 1, &ions);
    assert_int_equal(raw_receive(&peer), COULOMB_OK);
    assert_int_equal(raw_call(&peer, &empty), COULOMB_E_MEMBER);
    assert_contains(peer.reply.error.text, "brings step 2, but the others have gone on");
    raw_close(&peer);
    members_disband(members, 1);
}

TEST(a_creator_that_leaves_while_a_step_is_planned_is_named) {
    for (int round = 0; round < 4; round++) {
        const coulomb_description description = describe(2, INFINITY);
        members_gather(members, &description, NULL);
        members_deal(members, 2, &ions);
        for (int m = 0; m < 2; m++) {
            coulomb_step step = member_step(&members[m]);
            step.flags = COULOMB_STEP_CHECK;
            assert_ok(coulomb_submit(members[m].system, &step));
        }
        usleep(200 * round);
        coulomb_destroy(members[0].system);
        if (member_wait(&members[1]) == COULOMB_OK)
            assert_fails(coulomb_evaluate(members[1].system, STEP(), NULL), COULOMB_E_MEMBER,
                         "left");
        assert_contains(coulomb_last_error(), "member 0 has left");
        members_disband(members, 2);
    }
}

TEST(a_member_that_leaves_ends_the_steps_of_the_others) {
    for (int leaver = 0; leaver < 2; leaver++) {
        const char *cause = leaver ? "member 1 has left" : "member 0 has left";
        const coulomb_description description = describe(3, INFINITY);
        members_gather(members, &description, NULL);
        assert_members_step(members, 3, &ions);
        assert_ok(member_submit(&members[2]));
        coulomb_destroy(members[leaver].system);
        assert_fails(member_wait(&members[2]), COULOMB_E_MEMBER, cause);
        for (int again = 0; again < 2; again++) {
            assert_ok(member_submit(&members[1 - leaver]));
            assert_fails(member_wait(&members[1 - leaver]), COULOMB_E_MEMBER, cause);
        }
        members_disband(members, 3);
    }
}

static bool has_own_forces(const member *self) {
    for (int k = 0; k < 3 * self->atoms; k++)
        if (!(fabs(self->got.forces[k] - exact.forces[3 * self->indices[k / 3] + k % 3]) < 1e-2))
            return false;
    return true;
}

/* A process that takes so many steps. Its status is the count of those that followed a recovery,
 * or 99 if one has failed. */
static pid_t fork_member(int m, const char *endpoint, uint64_t token, int steps) {
    const pid_t child = fork_bound();
    if (child > 0)
        return child;
    member *self = &members[m];
    int recoveries = 0;
    if (!has_joined(m, endpoint, token))
        _exit(99);
    for (int step = 0; step < steps; step++) {
        if (member_submit(self) || member_wait(self) || !has_own_forces(self))
            _exit(99);
        recoveries += (self->got.totals.notes & COULOMB_NOTE_RECOVERED) != 0;
    }
    _exit(recoveries);
}

static coulomb_status step_first_member(void) {
    const coulomb_status status = member_submit(members);
    return status != COULOMB_OK ? status : member_wait(members);
}

static void assert_first_member_steps(void) {
    assert_ok(step_first_member());
    assert_true(has_own_forces(members));
}

static void deal_once(int count) {
    members_deal(members, count, &ions);
    direct_sum(&ions, &exact);
}

TEST(a_member_is_killed_at_any_moment) {
    seed_random(73);
    for (int round = 0; round < 8; round++) {
        const uint64_t token = found(connect_to(world.endpoint), describe(2, INFINITY));
        deal_once(2);
        const pid_t child = fork_member(1, world.endpoint, token, INT32_MAX);
        assert_first_member_steps();
        assert_ok(member_submit(members));
        usleep((useconds_t)uniform(0, 300));
        stop_process(child, SIGKILL);
        coulomb_status status = member_wait(members);
        for (int spare = 0; spare < 2 && status == COULOMB_OK; spare++) {
            assert_true(has_own_forces(members));
            status = step_first_member();
        }
        assert_fails(status, COULOMB_E_MEMBER, "member 1 has left");
        members_disband(members, 1);
    }
}

TEST(members_outlive_their_daemon) {
    const char *endpoint = world.is_local ? "unix:own" : "ipc://own";
    supervisor *manager = supervise(WORDS("--listen", endpoint));
    const uint64_t token = found(connect_to(endpoint), describe(3, 0));
    deal_once(3);
    const pid_t children[] = {fork_member(1, endpoint, token, 5),
                              fork_member(2, endpoint, token, 5)};
    assert_first_member_steps();
    for (int round = 0; round < 2; round++) {
        assert_first_member_steps();
        usleep(200000); /* so that no answer to the others is lost with the daemon */
        restart_daemon(manager, round ? SIGKILL : SIGTERM);
        assert_first_member_steps();
        assert_int_equal(members->got.totals.notes, COULOMB_NOTE_RECOVERED);
    }
    for (int c = 0; c < 2; c++)
        assert_int_equal(stop_process(children[c], 0), 2);
    coulomb_disconnect(members->connection);
    supervisor_stop(manager);
}

TEST(members_on_one_connection_recover_on_the_daemon_that_they_had) {
    const char *endpoint = world.is_local ? "unix:own" : "ipc://own";
    supervisor *manager = supervise(WORDS("--listen", endpoint));
    /* The other daemon starts later, and would answer sooner than one that is being restarted. */
    coulomb_connection *connection =
        connect_to(world.is_local ? "unix:own,unix:later" : "ipc://own,unix:later");
    const uint64_t token = found(connection, describe(3, INFINITY));
    for (uint32_t m = 1; m < 3; m++)
        assert_ok(coulomb_join(connection, token, m, &members[m].system));
    const pid_t later = start_daemon("--listen", "unix:later", NULL);
    for (int first = 0; first < 3; first++) {
        deal_once(3);
        signal_process(manager->daemon, SIGKILL);
        for (int m = 0; m < 3; m++)
            assert_ok(member_submit(&members[m]));
        for (int turn = 0; turn < 3; turn++) {
            member *self = &members[(first + turn) % 3];
            assert_ok(member_wait(self));
            assert_true(has_own_forces(self));
            assert_int_equal(self->got.totals.notes, COULOMB_NOTE_RECOVERED);
        }
        assert_string_equal(coulomb_endpoint(connection), endpoint);
        await_starts(manager, first + 2);
    }
    coulomb_disconnect(connection);
    stop_process(later, SIGTERM);
    supervisor_stop(manager);
}

TEST(others_reach_a_private_daemon_where_it_is_told_to_listen) {
    if (!world.is_local)
        skip();
    coulomb_connection *connection = NULL;
    assert_fails(
        coulomb_connect(CONNECT(.endpoint = "private", .private_listen = "ipc://x"), &connection),
        COULOMB_E_UNSUPPORTED, "private_listen");
    assert_ok(coulomb_connect(
        CONNECT(.endpoint = "private", .private_listen = "unix:side", .backend = world_backend()),
        &connection));
    const uint64_t token = found(connection, describe(2, 0));
    deal_once(2);
    const pid_t child = fork_member(1, coulomb_endpoint(connection), token, 1);
    assert_first_member_steps();
    assert_int_equal(stop_process(child, 0), 0);
    coulomb_disconnect(connection);
    assert_fails(try_connect("unix:side", &connection), COULOMB_E_NO_SERVER, "side");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_member_costs_one_step),
        cmocka_unit_test(a_step_that_one_aborts_fails_at_once_for_all),
        cmocka_unit_test(a_creator_that_leaves_while_a_step_is_planned_is_named),
        cmocka_unit_test(patches_of_different_steps_are_never_mixed),
        cmocka_unit_test(a_member_that_leaves_ends_the_steps_of_the_others),
        cmocka_unit_test(a_member_is_killed_at_any_moment),
        cmocka_unit_test(members_outlive_their_daemon),
        cmocka_unit_test(members_on_one_connection_recover_on_the_daemon_that_they_had),
        cmocka_unit_test(others_reach_a_private_daemon_where_it_is_told_to_listen),
    };
    return RUN_SUITE(tests);
}
