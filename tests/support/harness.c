#include "tests/support/harness.h"

#include "tests/support/sample.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77, MOST_ARGUMENTS = 32 };

test_world world;

static char current_case[128];

void name_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

static void fail_in_case(const char *file, int line) {
    if (*current_case)
        print_error("in the case: %s\n", current_case);
    _fail(file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (text && strstr(text, words))
        return;
    print_error("'%s' is not in: %s\n", words, text ? text : "nothing");
    fail_in_case(file, line);
}

void check_status(coulomb_status got, coulomb_status wanted, const char *words, const char *file,
                  int line) {
    if (got != wanted) {
        print_error("status %s, not %s: %s\n", coulomb_status_name(got),
                    coulomb_status_name(wanted), got ? coulomb_last_error() : "");
        fail_in_case(file, line);
    }
    check_contains(coulomb_last_error(), words, file, line);
}

void check_at_most(double value, double limit, const char *name, const char *file, int line) {
    if (value <= limit)
        return;
    print_error("%s is %.3g, over %.3g\n", name, value, limit);
    fail_in_case(file, line);
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *read_file(const char *path) {
    static char text[1 << 20];
    FILE *file = fopen(path, "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

const char *last_logged(const char *words) {
    const char *last = read_file("daemon.log");
    assert_contains(last, words);
    for (const char *next = last; (next = strstr(next, words)); next++)
        last = next;
    return last;
}

pid_t fork_bound(void) {
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

void *share_memory(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

bool has_pidfds(void) {
    return close((int)syscall(SYS_pidfd_open, getpid(), 0)) == 0;
}

int32_t world_backend(void) {
    return strcmp(world.backend, "cpu") == 0 ? COULOMB_BACKEND_CPU : COULOMB_BACKEND_CUDA;
}

static void become_daemon(const char **arguments) {
    dup2(open("daemon.log", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
    char notify[sizeof world.folder + 16];
    snprintf(notify, sizeof notify, "%s/notify", world.folder);
    setenv("NOTIFY_SOCKET", notify, 1);
    execv(arguments[0], (char **)arguments);
    _exit(127);
}

int open_notify_socket(void) {
    const struct sockaddr_un address = {AF_UNIX, "notify"};
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    unlink(address.sun_path);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        abort();
    return fd;
}

static pid_t start(const char *path, const char *const *further) {
    const char *arguments[MOST_ARGUMENTS + 4] = {path, "--backend", world.backend};
    for (int i = 0; further[i]; i++)
        arguments[3 + i] = further[i];
    struct pollfd manager = {open_notify_socket(), POLLIN, 0};
    const pid_t child = fork_bound();
    if (child == 0)
        become_daemon(arguments);
    char said[32] = "";
    for (int tick = 0; tick < PATIENCE_TICKS && strcmp(said, "READY=1") != 0; tick++)
        if (poll(&manager, 1, TICK_MS) > 0)
            recv(manager.fd, memset(said, 0, sizeof said), sizeof said - 1, 0);
        else if (waitpid(child, NULL, WNOHANG) == child)
            break;
    close(manager.fd);
    return strcmp(said, "READY=1") == 0 ? child : -1;
}

pid_t start_program(const char *program, const char *const *arguments) {
    char path[sizeof world.build + 64];
    snprintf(path, sizeof path, "%s/%s", world.build, program);
    return start(path, arguments);
}

pid_t start_daemon(const char *first, ...) {
    const char *arguments[MOST_ARGUMENTS] = {first}, *wrapper = getenv("COULOMB_DAEMON");
    va_list more;
    va_start(more, first);
    for (int i = 0; arguments[i]; i++)
        arguments[i + 1] = va_arg(more, const char *);
    va_end(more);
    return wrapper ? start(wrapper, arguments) : start_program("bin/coulombd", arguments);
}

void signal_process(pid_t process, int signal_number) {
    assert_true(process > 0 && kill(process, signal_number) == 0);
}

void reload_daemon(pid_t daemon) {
    const size_t logged = strlen(read_file("daemon.log"));
    signal_process(daemon, SIGHUP);
    AWAIT(strstr(read_file("daemon.log") + logged, "reloaded"));
}

int stop_process(pid_t process, int signal_number) {
    int status = 0;
    if (process <= 0 || (signal_number && kill(process, signal_number) != 0) ||
        waitpid(process, &status, 0) != process)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

coulomb_status try_connect(const char *endpoint, coulomb_connection **out) {
    const bool is_embedded = endpoint && strcmp(endpoint, "embedded") == 0;
    return coulomb_connect(
        CONNECT(.endpoint = endpoint, .backend = is_embedded ? world_backend() : 0), out);
}

coulomb_connection *connect_to(const char *endpoint) {
    coulomb_connection *connection = NULL;
    assert_ok(try_connect(endpoint, &connection));
    return connection;
}

double reported(const char *path) {
    return reported_on(world.connection, path);
}

double reported_on(coulomb_connection *connection, const char *path) {
    const char *text = NULL;
    assert_ok(coulomb_get_report(connection, &text));
    json_t *report = json_loads(text, 0, NULL), *part = report;
    char keys[128], *state = NULL;
    snprintf(keys, sizeof keys, "%s", path);
    for (char *key = strtok_r(keys, ".", &state); key; key = strtok_r(NULL, ".", &state))
        part = json_is_array(part) ? json_array_get(part, strtoul(key, NULL, 10))
                                   : json_object_get(part, key);
    assert_non_null(part);
    const double value =
        json_is_array(part) ? (double)json_array_size(part) : json_number_value(part);
    json_decref(report);
    return value;
}

void await_reported(const char *path, double value) {
    for (int tick = 0; tick < PATIENCE_TICKS && reported(path) != value; tick++)
        usleep(1000 * TICK_MS);
    assert_int_equal(reported(path), value);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static bool can_use_gpu(void) {
    char module[sizeof world.build + 32];
    snprintf(module, sizeof module, "%s/lib/coulombd/cuda.so", world.build);
    return access(module, F_OK) == 0 &&
           (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0);
}

static int run_embedded(const struct CMUnitTest *tests, size_t count) {
    snprintf(world.endpoint, sizeof world.endpoint, "embedded");
    world.connection = connect_to(world.endpoint);
    const int failures = _cmocka_run_group_tests(world.backend, tests, count, NULL, NULL);
    coulomb_disconnect(world.connection);
    return failures != 0;
}

static int run_with_daemon(const struct CMUnitTest *tests, size_t count) {
    snprintf(world.endpoint, sizeof world.endpoint, "%s%s/socket",
             world.is_local ? "unix:" : "ipc://", world.folder);
    world.daemon = start_daemon("--listen", world.endpoint, NULL);
    const coulomb_connect_options *lasting = /* a daemon that dies must fail the suite at once */
        CONNECT(.endpoint = world.endpoint, .flags = COULOMB_CONNECT_NO_RECOVERY);
    int failures = 1;
    pid_t behind_wrapper = world.daemon;
    if (world.daemon > 0 && coulomb_connect(lasting, &world.connection) == COULOMB_OK) {
        behind_wrapper = (pid_t)reported("pid");
        failures = _cmocka_run_group_tests(world.backend, tests, count, NULL, NULL);
    }
    coulomb_disconnect(world.connection);
    /* A sanitizer's findings in the daemon show in its exit status. */
    if (behind_wrapper > 0)
        kill(behind_wrapper, SIGTERM);
    const int status = stop_process(world.daemon, 0);
    if (failures || status != 0)
        fprintf(stderr, "the daemon ended with status %d and said:\n%s", status,
                read_file("daemon.log"));
    return failures || status != 0;
}

int run_suite(int argc, char **argv, const struct CMUnitTest *tests, size_t count) {
    char program[sizeof world.build];
    world.backend = argc > 1 ? argv[1] : "cpu";
    const char *carrier = argc > 2 ? argv[2] : "local";
    world.is_local = strcmp(carrier, "local") == 0;
    world.has_views = strcmp(carrier, "views") == 0;
    world.is_embedded = world.has_views || strcmp(carrier, "embedded") == 0;
    if (argc > 3)
        cmocka_set_test_filter(argv[3]);
    if (!realpath("/proc/self/exe", program))
        return EXIT_FAILURE;
    snprintf(world.build, sizeof world.build, "%s", dirname(dirname(program)));
    if (strcmp(world.backend, "cuda") == 0 && !can_use_gpu()) {
        puts("skipped: there is no GPU, or the CUDA back end was not built");
        return EXIT_SKIPPED;
    }
    snprintf(world.folder, sizeof world.folder, "/tmp/coulomb-test-XXXXXX");
    if (!mkdtemp(world.folder) || chdir(world.folder) != 0)
        return EXIT_FAILURE;
    setenv("XDG_RUNTIME_DIR", world.folder, 1);
    for (const char *const *name = WORDS("COULOMB_SERVER", "COULOMB_KEY", "COULOMB_SERVER_KEY");
         *name; name++)
        unsetenv(*name);
    seed_random(1);
    const int status = (world.is_embedded ? run_embedded : run_with_daemon)(tests, count);
    nftw(world.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}
