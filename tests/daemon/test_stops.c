/* Clients, members and daemons that are stopped for longer than their deadlines. */
#include "protocol/model/time_limit.h"
#include "server/members/process_state.h"
#include "tests/faulty/cues.h"
#include "tests/support/patches.h"
#include "tests/support/web.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { DEADLINE_SECONDS = 1, STOP_MICROSECONDS = 1500000 };

static sample ions;
static outputs got;
static member members[2];

/* Shared with a child, which sets it just before the call in which it is to be stopped. */
static atomic_bool *is_calling;

static const char *own_endpoint(void) {
    return world.is_local ? "unix:own" : "ipc://own";
}

static void suspend(pid_t child) {
    signal_process(child, SIGSTOP);
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
}

static pid_t fork_caller(void) {
    if (!is_calling)
        is_calling = share_memory(sizeof *is_calling);
    *is_calling = false;
    return fork_bound();
}

static void suspend_in_call(pid_t caller) {
    AWAIT(*is_calling);
    usleep(50000);
    suspend(caller);
    usleep(STOP_MICROSECONDS);
}

/* It runs for a moment before whatever it is waiting for can come. */
static void resume_early(pid_t process) {
    signal_process(process, SIGCONT);
    usleep(50000);
}

TEST(a_gap_counts_for_little_and_slices_count_in_full) {
    running_clock clock = {0};
    const time_limit limit = time_limit_in(&clock, 60);
    const double start = clock.seconds;
    clock.read_at -= 3600;
    assert_true(time_slice(limit) == TIME_SLICE_SECONDS);
    assert_at_most(fabs(clock.seconds - start - LONGEST_COUNTED_GAP), 1e-9);
    int slices = 0;
    for (; !time_is_up(limit); slices++)
        clock.read_at -= time_slice(limit);
    assert_in_range(slices, 500, 600);
    assert_true(time_is_up(NO_WAIT) && time_slice_ms(NO_WAIT) == 0);
    assert_false(time_is_up(time_limit_in(&clock, INFINITY)));
}

typedef enum call { CONNECTING, REPORTING, STEPPING, RECOVERING, CALLS } call;

/* Stops itself when it is ready for the call. */
static coulomb_status make_call(call which) {
    coulomb_connection *connection = NULL;
    coulomb_system *resident = NULL;
    const coulomb_description description = sample_description(&ions);
    if (which != CONNECTING && (try_connect(own_endpoint(), &connection) ||
                                coulomb_create(connection, &description, NULL, &resident) ||
                                coulomb_set_timeout(connection, DEADLINE_SECONDS)))
        return COULOMB_E_STATE;
    raise(SIGSTOP);
    *is_calling = true;
    if (which == CONNECTING)
        return coulomb_connect(CONNECT(.endpoint = own_endpoint(), .timeout = DEADLINE_SECONDS),
                               &connection);
    return which == REPORTING ? coulomb_get_report(connection, &(const char *){NULL})
                              : step_all(resident, &ions, &got);
}

static pid_t fork_ready_for(call which) {
    const pid_t caller = fork_caller();
    if (caller == 0)
        _exit(make_call(which));
    assert_int_equal(waitpid(caller, NULL, WUNTRACED), caller);
    return caller;
}

/* The daemon is resumed last, or is replaced, so that the client finds nothing when it wakes. */
TEST(a_call_outlasts_the_suspension_of_its_job) {
    sample_ions(&ions, 20);
    /* A GPU's daemon may need more than the deadline to plan the system again. */
    const call end = world_backend() == COULOMB_BACKEND_CPU ? CALLS : RECOVERING;
    for (call which = 0; which < end; which++) {
        name_case("call %d", which);
        pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
        const pid_t caller = fork_ready_for(which);
        if (which == RECOVERING)
            stop_process(daemon, SIGKILL);
        else
            suspend(daemon);
        signal_process(caller, SIGCONT);
        suspend_in_call(caller);
        if (which == RECOVERING)
            suspend(daemon = start_daemon("--listen", own_endpoint(), NULL));
        resume_early(caller);
        signal_process(daemon, SIGCONT);
        assert_int_equal(stop_process(caller, 0), COULOMB_OK);
        assert_int_equal(stop_process(daemon, SIGTERM), 0);
    }
}

TEST(a_call_that_was_stopped_still_times_out) {
    sample_ions(&ions, 20);
    const pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    const pid_t caller = fork_ready_for(STEPPING);
    suspend(daemon);
    const double started = clock_seconds();
    signal_process(caller, SIGCONT);
    suspend_in_call(caller);
    signal_process(caller, SIGCONT);
    assert_int_equal(stop_process(caller, 0), COULOMB_E_TIMEOUT);
    assert_at_most(DEADLINE_SECONDS + 1e-6 * STOP_MICROSECONDS - LONGEST_COUNTED_GAP,
                   clock_seconds() - started);
    stop_process(daemon, SIGKILL);
}

TEST(a_hello_that_is_lost_during_a_stop_is_repeated) {
    pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    const pid_t caller = fork_ready_for(CONNECTING);
    suspend(daemon);
    signal_process(caller, SIGCONT);
    suspend_in_call(caller);
    stop_process(daemon, SIGKILL);
    daemon = start_daemon("--listen", own_endpoint(), NULL);
    signal_process(caller, SIGCONT);
    assert_int_equal(stop_process(caller, 0), COULOMB_OK);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

static uint64_t found_team(void) {
    uint64_t token = 0;
    sample_ions(&ions, 30);
    coulomb_description description = sample_description(&ions);
    description.members = 2;
    description.member_timeout = DEADLINE_SECONDS;
    members->connection = connect_to(own_endpoint());
    assert_ok(coulomb_create(members->connection, &description, NULL, &members->system));
    assert_ok(coulomb_get_token(members->system, &token));
    members_deal(members, 2, &ions);
    return token;
}

/* Member 1, which stops itself before it brings its patch, or after. */
static pid_t fork_stopped_member(uint64_t token, bool is_early) {
    const pid_t child = fork_bound();
    if (child > 0) {
        assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
        return child;
    }
    member *self = &members[1];
    if (try_connect(own_endpoint(), &self->connection) ||
        coulomb_join(self->connection, token, 1, &self->system) ||
        (is_early && (member_submit(self) || /* the report shows that the patch has arrived */
                      coulomb_get_report(self->connection, &(const char *){NULL}))))
        _exit(COULOMB_E_STATE);
    raise(SIGSTOP);
    _exit(!is_early && member_submit(self) ? COULOMB_E_STATE : member_wait(self));
}

TEST(a_step_outlasts_the_suspension_of_a_member) {
    const pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    for (int is_early = 0; is_early < 2; is_early++) {
        name_case("the stopped member is %s", is_early ? "waiting" : "late");
        const pid_t other = fork_stopped_member(found_team(), is_early);
        if (!is_early)
            assert_ok(member_submit(members));
        usleep(STOP_MICROSECONDS);
        resume_early(other);
        if (is_early)
            assert_ok(member_submit(members));
        assert_ok(member_wait(members));
        assert_int_equal(stop_process(other, 0), COULOMB_OK);
        members_disband(members, 1);
    }
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_late_member_is_still_named_after_a_suspension) {
    const pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    const pid_t other = fork_stopped_member(found_team(), true);
    usleep(300000);
    signal_process(other, SIGCONT);
    assert_int_equal(stop_process(other, 0), COULOMB_E_MEMBER);
    members_disband(members, 1);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_step_of_members_outlasts_the_suspension_of_the_daemon) {
    const pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    const uint64_t token = found_team();
    members[1].connection = connect_to(own_endpoint());
    assert_ok(coulomb_join(members[1].connection, token, 1, &members[1].system));
    assert_ok(member_submit(&members[0]));
    usleep(50000);
    suspend(daemon);
    usleep(STOP_MICROSECONDS);
    resume_early(daemon);
    assert_ok(member_submit(&members[1]));
    members_collect(members, 2, &got);
    assert_right(&ions, &got, 1e-4);
    members_disband(members, 2);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_suspension_is_no_stall) {
    const pid_t daemon = start_program(
        FAULTY_DAEMON, WORDS("--listen", own_endpoint(), "--metrics", "*", "--stall-seconds", "1"));
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 20);
    ions.has_state_b = true;
    coulomb_system *resident = create_on(connection, &ions, NULL);
    assert_ok(coulomb_submit(resident, STEP(.lambda = CUE_LAMBDA_HOLD)));
    AWAIT(access(CUE_HELD, F_OK) == 0);
    suspend(daemon);
    usleep(STOP_MICROSECONDS);
    signal_process(daemon, SIGCONT);
    assert_contains(web_request("GET /health"), "200 OK");
    sleep(2); /* a real stall is measured even while nobody asks */
    assert_contains(web_request("GET /health"), "stalled");
    write_file(CUE_RELEASE, "");
    assert_ok(coulomb_wait(resident, NULL));
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

/* Freezing a real cgroup needs privileges, so these are copies of what Linux shows. */
TEST(a_frozen_cgroup_counts_as_stopped) {
    process_state seven = {.pid = 7};
    for (const char *const *folder =
             WORDS("proc", "proc/7", "sys", "sys/fs", "sys/fs/cgroup", "sys/fs/cgroup/job",
                   "sys/fs/cgroup/freezer", "sys/fs/cgroup/freezer/old");
         *folder; folder++)
        assert_int_equal(mkdir(*folder, 0700), 0);
    write_file("proc/7/status", "Name:\tState:\tT\nUmask:\t0022\nState:\tS (sleeping)\n");
    write_file("proc/7/cgroup", "6:freezer:/old\n5:devices:/\n0::/job\n");
    write_file("sys/fs/cgroup/job/cgroup.events", "populated 1\nfrozen 0\n");
    write_file("sys/fs/cgroup/freezer/old/freezer.state", "THAWED\n");
    assert_false(process_is_stopped(&seven, ".", false));
    write_file("sys/fs/cgroup/freezer/old/freezer.state", "FROZEN\n");
    assert_true(process_is_stopped(&seven, ".", false));
    write_file("proc/7/cgroup", "0::/job\n");
    assert_false(process_is_stopped(&seven, ".", false));
    write_file("sys/fs/cgroup/job/cgroup.events", "populated 1\nfrozen 1\n");
    assert_true(process_is_stopped(&seven, ".", false));
}

static bool seems_stopped(process_state *hidden, bool wakes_often) {
    usleep((useconds_t)(1e6 * TIME_SLICE_SECONDS));
    return process_is_stopped(hidden, "nowhere", wakes_often);
}

TEST(a_hidden_member_that_waits_is_told_by_its_cpu_time) {
    const pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    const pid_t other = fork_stopped_member(found_team(), true);
    process_state hidden = {.pid = other};
    AWAIT(seems_stopped(&hidden, true));
    assert_false(seems_stopped(&hidden, false));
    suspend(daemon); /* so that the member goes on waiting */
    signal_process(other, SIGCONT);
    for (int look = 0; look < 3; look++)
        AWAIT(!seems_stopped(&hidden, true));
    stop_process(other, SIGKILL);
    assert_false(seems_stopped(&hidden, true));
    signal_process(daemon, SIGCONT);
    members_disband(members, 1);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_counts_for_little_and_slices_count_in_full),
        cmocka_unit_test(a_call_outlasts_the_suspension_of_its_job),
        cmocka_unit_test(a_call_that_was_stopped_still_times_out),
        cmocka_unit_test(a_hello_that_is_lost_during_a_stop_is_repeated),
        cmocka_unit_test(a_step_outlasts_the_suspension_of_a_member),
        cmocka_unit_test(a_late_member_is_still_named_after_a_suspension),
        cmocka_unit_test(a_step_of_members_outlasts_the_suspension_of_the_daemon),
        cmocka_unit_test(a_suspension_is_no_stall),
        cmocka_unit_test(a_frozen_cgroup_counts_as_stopped),
        cmocka_unit_test(a_hidden_member_that_waits_is_told_by_its_cpu_time),
    };
    return RUN_SUITE(tests);
}
