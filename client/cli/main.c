#include "client/cli/commands.h"
#include "client/cli/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: coulomb COMMAND [OPTION]...\n"
    "Computes electrostatic and Lennard-Jones forces with a coulombd daemon.\n\n"
    "  coulomb eval FILE [-o OUT.xyz]     energies and forces, from extended XYZ or PQR\n"
    "  coulomb status [--json] [--watch]  what a daemon holds\n"
    "  coulomb keygen NAME                a pair of keys for tcp://\n"
    "  coulomb COMMAND --help             a command's options\n"
    "  coulomb --version\n";

static int run(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "eval") == 0)
        return command_eval(argc - 1, argv + 1);
    if (strcmp(command, "status") == 0)
        return command_status(argc - 1, argv + 1);
    if (strcmp(command, "keygen") == 0)
        return command_keygen(argc - 1, argv + 1);
    if (strcmp(command, "--version") == 0) {
        printf("coulomb %s\n", coulomb_version());
        return EXIT_SUCCESS;
    }
    const bool wants_help = strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0 ||
                            strcmp(command, "help") == 0;
    if (*command && !wants_help)
        say("there is no command '%s'", command);
    fputs(usage, wants_help ? stdout : stderr);
    return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
}

int main(int argc, char **argv) {
    const int status = run(argc, argv);
    if (status != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    say("cannot write to standard output: %s", strerror(errno));
    return EXIT_FAILURE;
}
