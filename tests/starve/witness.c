#include "tests/starve/witness.h"

#include "tests/starve/ledger.h"
#include "tests/support/compare.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Every attempt waits for the daemon, so the harness's ticks would be too long. */
enum { MOST_POLLS = 100000, POLL_MICROSECONDS = 200, CALL_SECONDS = 60 };

/* A plain cutoff uses no cache, so it keeps nothing there for the client that is starved. */
static const coulomb_options options = {.size = sizeof options,
                                        .method = COULOMB_METHOD_CUTOFF,
                                        .cutoff = 0.9,
                                        .precision = COULOMB_PRECISION_DOUBLE};

static const char *const figure_paths[] = {"client_count", "system_count", "memory.working_bytes",
                                           "memory.pinned_bytes"};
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

static const char *starved_endpoint(void) {
    static char endpoint[sizeof world.endpoint + 16];
    snprintf(endpoint, sizeof endpoint, "%s-starved", world.endpoint);
    return endpoint;
}

/* Nothing here needs the keys but to make both sides allocate for them. */
static void have_keys(void) {
    if (access("key", F_OK) != 0)
        assert_ok(coulomb_make_keys("key", "key.pub", "starved"));
}

coulomb_status starved_daemon_connect(uint32_t flags, coulomb_connection **out) {
    return coulomb_connect(CONNECT(.endpoint = starved_endpoint(), .timeout = CALL_SECONDS,
                                   .flags = flags, .key_file = "key", .server_key_file = "key.pub"),
                           out);
}

bool starved_daemon_start(void) {
    have_keys();
    stop_process(daemon_process, SIGKILL); /* one that a failed test has left */
    daemon_process = start_program(
        "tests/starve/bin/coulombd",
        WORDS("--listen", starved_endpoint(), "--secret-key", "key", "--allowed-keys", "key.pub"));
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

static void await_figure(const char *path, double wanted) {
    double value = reported_on(connection, path);
    for (int polls = 0; polls < MOST_POLLS && value != wanted; polls++) {
        usleep(POLL_MICROSECONDS);
        value = reported_on(connection, path);
    }
    if (value != wanted)
        print_error("the report's %s has not returned\n", path);
    assert_int_equal(value, wanted);
}

void witness_return(void) {
    assert_ok(starved_daemon_connect(COULOMB_CONNECT_NO_RECOVERY, &connection));
    resident = create_on(connection, &ions, &options);
    witness_check_service(0);
}

void witness_arrive(void) {
    sample_ions(&ions, 8);
    direct_answer(&ions, &options, &exact);
    witness_return();
    for (int k = 0; k < FIGURES; k++)
        at_first.figure[k] = reported_on(connection, figure_paths[k]);
    at_first.client_holdings = ledger_held(SIDE_CLIENT);
    at_first.client_descriptors = count_descriptors(getpid());
    at_first.daemon_descriptors = count_descriptors(daemon_process);
    assert_true(at_first.client_descriptors > 0 && at_first.daemon_descriptors > 0);
}

void witness_leave(void) {
    coulomb_disconnect(connection);
    connection = NULL;
}

void witness_check_service(int other_systems) {
    assert_ok(step_all(resident, &ions, &got));
    assert_agree(&ions, &got, &exact, 1e-8);
    /* Once this is answered the step's doorbell has been read, so no later refusal can hit it. */
    await_figure("system_count", 1 + other_systems);
}

void witness_check_all_returned(void) {
    for (int k = 0; k < FIGURES; k++)
        await_figure(figure_paths[k], at_first.figure[k]);
    AWAIT(count_descriptors(daemon_process) == at_first.daemon_descriptors);
    assert_int_equal(count_descriptors(getpid()), at_first.client_descriptors);
    if (ledger_held(SIDE_CLIENT) != at_first.client_holdings)
        ledger_print_held();
    assert_int_equal(ledger_held(SIDE_CLIENT), at_first.client_holdings);
}
