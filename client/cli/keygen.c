/* `coulomb keygen`: makes a pair of keys. */
#include "client/cli/commands.h"
#include "client/cli/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *with_suffix(const char *stem, const char *suffix) {
    char *path = resize(NULL, strlen(stem) + strlen(suffix) + 1, 1);
    stpcpy(stpcpy(path, stem), suffix);
    return path;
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
    const bool is_made = succeeded(coulomb_make_keys(secret, public, name ? name : basename(stem)));
    if (is_made)
        printf("%s is secret; hand out %s\n", secret, public);
    free(secret);
    free(public);
    return is_made ? EXIT_SUCCESS : EXIT_FAILURE;
}
