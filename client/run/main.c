/* coulombd-run: keeps a daemon running on each of a job's GPUs for as long as a command runs. */
#include "client/cli/report.h"
#include "client/run/daemons.h"
#include "client/run/relay.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: coulombd-run [OPTION OF coulombd]... -- COMMAND [ARGUMENT]...\n";

/* These two return 0, or the status to exit with. Until there is a command, a signal ends the job.
 */
static int check_options(const daemons *servers, const relay *signals) {
    child check = daemons_check_options(servers);
    while (child_is_running(&check)) {
        const int signal = relay_pending(signals);
        if (signal) {
            child_kill(&check);
            return SIGNAL_STATUS + signal;
        }
        await_change();
    }
    return check.status;
}

static int start_daemons(daemons *servers, const relay *signals) {
    daemons_keep_running(servers);
    while (!relay_pending(signals)) {
        const readiness state = daemons_poll(servers);
        if (state != DAEMONS_STARTING)
            return state == DAEMONS_READY ? EXIT_SUCCESS : EXIT_FAILURE;
        await_change();
    }
    return SIGNAL_STATUS + relay_pending(signals);
}

static int serve_command(daemons *servers, relay *signals, child *command,
                         const char *const *words) {
    if (setenv("COULOMB_SERVER", daemons_endpoints(servers), true) != 0) {
        say("cannot set COULOMB_SERVER: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    relay_start_command(signals, command, words);
    while (child_is_running(command)) {
        relay_pass_on(signals, command);
        daemons_keep_running(servers);
        await_change();
    }
    return command->status;
}

int main(int argc, char **argv) {
    int dashes = 1;
    for (; dashes < argc && strcmp(argv[dashes], "--") != 0; dashes++)
        if (strcmp(argv[dashes], "--help") == 0) {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
    if (dashes + 1 >= argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    relay signals;
    daemons *servers = relay_open(&signals) ? daemons_open(argv + 1, dashes - 1) : NULL;
    if (!servers)
        return EXIT_FAILURE;
    child command = {0};
    int status = check_options(servers, &signals);
    if (status == EXIT_SUCCESS)
        status = start_daemons(servers, &signals);
    if (status == EXIT_SUCCESS)
        status = serve_command(servers, &signals, &command, (const char *const *)argv + dashes + 1);
    relay_close(&signals);
    daemons_close(servers);
    /* After Ctrl-C, a shell stops its script only if the program has died of it. */
    if (status == SIGNAL_STATUS + SIGINT && !command.has_exited)
        die_of(SIGINT);
    return status;
}
