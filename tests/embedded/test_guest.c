/* The embedded engine answers as a daemon does, and leaves its process as it found it. */
#include "protocol/model/clock.h"
#include "tests/support/compare.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { STEPS = 12, THREADS = 3 };

static sample ions;
static outputs got, wanted;

static const coulomb_options meshed = {.size = sizeof meshed,
                                       .method = COULOMB_METHOD_ESP,
                                       .vdw = COULOMB_VDW_POTENTIAL_SHIFT,
                                       .vdw_cutoff = 1.5};

static void make_ions(void) {
    sample_ions(&ions, MOST_ATOMS);
    sample_give_vdw(&ions);
}

static void assert_same(void) {
    assert_memory_equal(got.forces, wanted.forces, sizeof got.forces);
    assert_memory_equal(got.potentials, wanted.potentials, sizeof got.potentials);
    assert_memory_equal(&got.totals, &wanted.totals, sizeof got.totals);
}

TEST(it_gives_the_bits_of_a_daemon) {
    coulomb_connection *guest = connect_to("embedded");
    make_ions();
    coulomb_system *inside = create_on(guest, &ions, &meshed), *outside = create(&ions, &meshed);
    for (int step = 0; step < STEPS; step++) {
        sample_shake(&ions, 0.02);
        sample_scale(&ions, step == STEPS / 2 ? 0.9 : 1);
        assert_ok(step_all(inside, &ions, &got));
        assert_ok(step_all(outside, &ions, &wanted));
        assert_same();
    }
    assert_int_equal(reported_on(guest, "systems.0.rechosen"), reported("systems.0.rechosen"));
    assert_int_equal(reported_on(guest, "systems.0.steps"), STEPS);
    assert_int_equal(reported_on(guest, "pid"), getpid());
    assert_ok(coulomb_request_timings(guest));
    assert_ok(step_all(inside, &ions, &got));
    assert_true(reported_on(guest, "systems.0.stage_seconds.pairs") > 0);
    coulomb_destroy(inside);
    assert_int_equal(reported_on(guest, "memory.working_bytes"), 0);
    assert_int_equal(reported_on(guest, "memory.pinned_bytes"), 0);
    coulomb_destroy(outside);
    coulomb_disconnect(guest);
}

TEST(the_environment_may_name_it_but_no_list_may) {
    coulomb_connection *guest = NULL;
    setenv("COULOMB_SERVER", "embedded", 1);
    assert_ok(coulomb_connect(CONNECT(.backend = world_backend()), &guest));
    unsetenv("COULOMB_SERVER");
    assert_string_equal(coulomb_endpoint(guest), "embedded");
    coulomb_disconnect(guest);
    assert_fails(try_connect("unix:/nowhere,embedded", &guest), COULOMB_E_INVALID,
                 "'embedded' cannot be one of several");
}

/* How many there are beside this one, and how many of those would take the signal. */
static int count_threads(int signal_number, int *takers) {
    DIR *folder = opendir("/proc/self/task");
    int count = *takers = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const long thread = strtol(entry->d_name, NULL, 10);
        char path[64];
        snprintf(path, sizeof path, "/proc/self/task/%ld/status", thread);
        const char *mask = strstr(read_file(path), "SigBlk:");
        if (!mask || thread == gettid())
            continue;
        count++;
        *takers += !(strtoull(mask + strlen("SigBlk:"), NULL, 16) >> (signal_number - 1) & 1);
    }
    if (folder)
        closedir(folder);
    return count;
}

static void read_handlers(void (*handler[NSIG])(int)) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        handler[number] = action.sa_handler;
    }
}

/* CUDA's driver has threads of its own, which the earlier tests have started. */
TEST(it_leaves_signals_alone_and_no_thread_behind) {
    void (*before[NSIG])(int) = {NULL}, (*after[NSIG])(int) = {NULL};
    coulomb_connection *keeper = connect_to("embedded");
    int takers_before, takers;
    read_handlers(before);
    const int threads = count_threads(SIGINT, &takers_before);
    coulomb_connection *guest = connect_to("embedded");
    make_ions();
    assert_ok(step_all(create_on(guest, &ions, &meshed), &ions, &got));
    read_handlers(after);
    assert_memory_equal(before, after, sizeof before);
    count_threads(SIGINT, &takers);
    assert_true(takers <= takers_before);
    siginfo_t child = {0};
    assert_int_equal(waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT), 0);
    assert_int_equal(child.si_pid, 0);
    coulomb_disconnect(guest);
    AWAIT(count_threads(SIGINT, &takers) <= threads);
    coulomb_disconnect(keeper);
}

static bool is_idle(void) {
    const double before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    usleep(100000);
    return clock_read(CLOCK_PROCESS_CPUTIME_ID) - before < 0.01;
}

TEST(it_holds_no_core_while_idle_even_with_a_step_in_flight) {
    coulomb_connection *guest = connect_to("embedded");
    make_ions();
    coulomb_system *inside = create_on(guest, &ions, &meshed);
    assert_ok(coulomb_submit(inside, STEP(.positions = ions.positions)));
    int looks = 0;
    while (!is_idle())
        assert_true(looks++ < 100);
    assert_ok(coulomb_wait(inside, NULL));
    assert_ok(coulomb_submit(inside, STEP(.positions = ions.positions)));
    coulomb_disconnect(guest);
}

static void *step_in_own_connection(void *answer) {
    const coulomb_description description = sample_description(&ions);
    coulomb_connection *guest = NULL;
    coulomb_system *inside = NULL;
    coulomb_status status = try_connect("embedded", &guest);
    if (status == COULOMB_OK)
        status = coulomb_create(guest, &description, &meshed, &inside);
    for (int step = 0; step < STEPS && status == COULOMB_OK; step++)
        status = step_all(inside, &ions, answer);
    coulomb_disconnect(guest);
    return status == COULOMB_OK ? answer : NULL;
}

TEST(threads_have_connections_side_by_side) {
    static outputs answers[THREADS];
    pthread_t thread[THREADS];
    make_ions();
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&thread[t], NULL, step_in_own_connection, &answers[t]), 0);
    evaluate(&ions, &meshed, &wanted);
    for (int t = 0; t < THREADS; t++) {
        void *answer = NULL;
        pthread_join(thread[t], &answer);
        assert_non_null(answer);
        got = answers[t];
        assert_same();
    }
}

TEST(a_forked_child_is_refused_and_spoils_nothing) {
    coulomb_connection *guest = connect_to("embedded");
    make_ions();
    coulomb_system *inside = create_on(guest, &ions, &meshed), *outside = create(&ions, &meshed);
    const pid_t child = fork_bound();
    if (child == 0) {
        const bool is_refused = step_all(inside, &ions, &got) == COULOMB_E_STATE;
        coulomb_disconnect(guest);
        _exit(!is_refused);
    }
    sample_shake(&ions, 0.02);
    assert_ok(step_all(inside, &ions, &got));
    assert_ok(step_all(outside, &ions, &wanted));
    assert_same();
    assert_int_equal(stop_process(child, 0), 0);
    coulomb_destroy(outside);
    coulomb_disconnect(guest);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_the_bits_of_a_daemon),
        cmocka_unit_test(the_environment_may_name_it_but_no_list_may),
        cmocka_unit_test(it_leaves_signals_alone_and_no_thread_behind),
        cmocka_unit_test(it_holds_no_core_while_idle_even_with_a_step_in_flight),
        cmocka_unit_test(threads_have_connections_side_by_side),
        cmocka_unit_test(a_forked_child_is_refused_and_spoils_nothing),
    };
    return RUN_SUITE(tests);
}
