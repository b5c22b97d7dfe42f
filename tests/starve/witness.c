#include "tests/starve/witness.h"

#include "tests/starve/ledger.h"
#include "tests/support/compare.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000 };

static const char *const figure_paths[] = {"clients", "systems", "memory.working_bytes",
                                           "memory.region_bytes"};
enum { FIGURES = sizeof figure_paths / sizeof *figure_paths };

static pid_t daemon_process;
static coulomb_connection *connection;
static coulomb_system *resident;
static sample ions;
static outputs got, exact;

static struct {
    double figure[FIGURES];
    long client_holdings;
    int client_descriptors, daemon_descriptors;
} at_first;

const char *starved_endpoint(void) {
    static char endpoint[sizeof world.endpoint + 16];
    snprintf(endpoint, sizeof endpoint, "%s-starved", world.endpoint);
    return endpoint;
}

bool starved_daemon_start(void) {
    char program[sizeof world.build + 32];
    snprintf(program, sizeof program, "%s/tests/starve/bin/coulombd", world.build);
    setenv("COULOMB_DAEMON", program, 1);
    stop_process(daemon_process, SIGKILL); /* one that a failed test has left */
    daemon_process = start_daemon("--listen", starved_endpoint(), NULL);
    return daemon_process > 0;
}

void starved_daemon_stop(void) {
    const int status = stop_process(daemon_process, SIGTERM);
    daemon_process = 0;
    assert_int_equal(status, 0);
    assert_int_equal(ledger_held(SIDE_DAEMON), 0);
}

/* Only sockets and regions, for CUDA's driver opens other files when it likes. */
static int count_descriptors(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            count += strstr(target, "socket:") || strstr(target, "memfd:coulomb");
    }
    closedir(folder);
    return count;
}

/* The harness reads its reports from world.connection. */
static void swap_connections(void) {
    coulomb_connection *other = world.connection;
    world.connection = connection;
    connection = other;
}

void witness_arrive(void) {
    /* A plain cutoff leaves the caches empty for the client that is starved. */
    const coulomb_options *options =
        OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 0.9, .tolerance = 1e-8);
    sample_ions(&ions, 8);
    direct_answer(&ions, options, &exact);
    connection = connect_to(starved_endpoint());
    resident = create_on(connection, &ions, options);
    witness_check_service();
    swap_connections();
    for (int k = 0; k < FIGURES; k++)
        at_first.figure[k] = reported(figure_paths[k]);
    swap_connections();
    at_first.client_holdings = ledger_held(SIDE_CLIENT);
    at_first.client_descriptors = count_descriptors(getpid());
    at_first.daemon_descriptors = count_descriptors(daemon_process);
    assert_true(at_first.client_descriptors > 0 && at_first.daemon_descriptors > 0);
}

void witness_leave(void) {
    coulomb_disconnect(connection);
    connection = NULL;
}

void witness_check_service(void) {
    assert_ok(step_all(resident, &ions, &got));
    assert_agree(&ions, &got, &exact, 1e-8);
    /* Once this is answered the step's doorbell has been read, so no later refusal can hit it. */
    const char *report = NULL;
    assert_ok(coulomb_get_report(connection, &report));
}

void witness_check_all_returned(void) {
    swap_connections();
    for (int k = 0; k < FIGURES; k++)
        await_reported(figure_paths[k], at_first.figure[k]);
    swap_connections();
    for (int ms = 0;
         ms < PATIENCE_MS && count_descriptors(daemon_process) != at_first.daemon_descriptors; ms++)
        usleep(1000);
    assert_int_equal(count_descriptors(daemon_process), at_first.daemon_descriptors);
    assert_int_equal(count_descriptors(getpid()), at_first.client_descriptors);
    if (ledger_held(SIDE_CLIENT) != at_first.client_holdings)
        ledger_print_held();
    assert_int_equal(ledger_held(SIDE_CLIENT), at_first.client_holdings);
}
