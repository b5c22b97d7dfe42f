/* `coulomb keygen`: makes a pair of keys. */
#include "client/cli/commands.h"
#include "client/cli/flags.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *with_suffix(const char *stem, const char *suffix) {
    char *path = resize(NULL, strlen(stem) + strlen(suffix) + 1, 1);
    stpcpy(stpcpy(path, stem), suffix);
    return path;
}

/* A signal waits until there are both files or neither. */
static coulomb_status make_both(const char *secret, const char *public, const char *name) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const coulomb_status status = coulomb_make_keys(secret, public, name);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* If this fails so does the command, and keys that it left would block the next try. */
static bool announce(const char *secret, const char *public) {
    if (printf("%s is secret; hand out %s\n", secret, public) > 0 && fflush(stdout) == 0)
        return true;
    say("cannot write to standard output: %s", strerror(errno));
    unlink(secret);
    unlink(public);
    return false;
}

int command_keygen(int argc, char **argv) {
    const char *name = NULL;
    const flag own[] = {
        {"name", 0, "TEXT",
         "what the daemon's log and limits call the key (default: NAME without its folder)", &name},
        {0},
    };
    command_line line = {.usage = "usage: coulomb keygen NAME [OPTION]...\n"
                                  "Writes a secret key to NAME.key and its public key to NAME.pub.",
                         .own = own,
                         .wanted_operands = 1,
                         .operand = "name",
                         .is_offline = true};
    flags_parse(argc, argv, &line);
    const char *stem = line.operands[0];
    if (!*basename(stem)) {
        say("'%s' has no name after its folder", stem);
        return EXIT_USAGE;
    }
    char *secret = with_suffix(stem, ".key"), *public = with_suffix(stem, ".pub");
    /* Past a limit on file size, or into a closed pipe, a write then fails and can be undone. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    const bool is_made = succeeded(make_both(secret, public, name ? name : basename(stem))) &&
                         announce(secret, public);
    free(secret);
    free(public);
    return is_made ? EXIT_SUCCESS : EXIT_FAILURE;
}
