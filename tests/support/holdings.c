#include "tests/support/holdings.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS_UNTIL_REST = 4 };

/* For threads' stacks and the allocators' own books, which settle only by degrees. */
static const double host_slack_mib = 8, gpu_slack_mib = 4;

static const char *proc_file(pid_t daemon, const char *name) {
    static char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", daemon, name);
    return path;
}

static double gpu_mib(void) {
    char line[64] = "";
    FILE *query = popen("nvidia-smi --id=0 --query-gpu=memory.used --format=csv,noheader", "r");
    assert_true(query && fgets(line, sizeof line, query) && pclose(query) == 0);
    return strtod(line, NULL);
}

holdings holdings_of(pid_t daemon) {
    holdings held = {.gpu_mib = strcmp(world.backend, "cuda") == 0 ? gpu_mib() : 0};
    glob_t found;
    assert_int_equal(glob(proc_file(daemon, "fd/*"), 0, NULL, &found), 0);
    held.descriptors = (int)found.gl_pathc;
    globfree(&found);
    for (const char *rest = read_file(proc_file(daemon, "maps"));
         (rest = strstr(rest, "coulombd-region")); rest++)
        held.regions++;
    const char *status = read_file(proc_file(daemon, "status"));
    assert_contains(status, "VmRSS:");
    held.host_mib = strtod(strstr(status, "VmRSS:") + strlen("VmRSS:"), NULL) / 1024;
    return held;
}

holdings holdings_at_rest(pid_t daemon, coulomb_connection *watcher) {
    AWAIT(reported_on(watcher, "client_count") == 1 && reported_on(watcher, "system_count") == 0);
    AWAIT(reported_on(watcher, "memory.pinned_bytes") == 0);
    assert_int_equal(reported_on(watcher, "memory.working_bytes"), 0);
    sleep(SECONDS_UNTIL_REST);
    return holdings_of(daemon);
}

void holdings_print(const char *moment, holdings held) {
    print_message("%s: %d descriptors, %d regions, %.1f MiB on the host, %.0f MiB on the GPU\n",
                  moment, held.descriptors, held.regions, held.host_mib, held.gpu_mib);
}

void assert_holds_no_more(holdings later, holdings earlier) {
    assert_int_equal(later.descriptors, earlier.descriptors);
    assert_int_equal(later.regions, 0);
    assert_at_most(later.gpu_mib, earlier.gpu_mib + gpu_slack_mib);
#ifdef __SANITIZE_ADDRESS__ /* it keeps what is freed, and looks for leaks itself */
    (void)host_slack_mib;
#else
    assert_at_most(later.host_mib, earlier.host_mib + host_slack_mib);
#endif
}
