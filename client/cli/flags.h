/* The flags of a program that takes its own, the connection's, and perhaps the library's options.
 */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "client/cli/report.h"

/* A table of these ends with an entry that has no name. */
typedef struct flag {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL if it takes none */
    const char *help;
    const char **value; /* takes the argument, or "" */
} flag;

typedef struct command_line {
    const char *usage;
    const flag *own;
    coulomb_options *options; /* NULL if the program takes none */
    int wanted_operands;
    const char *operand; /* what one is, if not an input file */
    bool is_offline;     /* the program takes no flags for a connection */

    /* Filled in. */
    coulomb_connect_options connect;
    char **operands;
} command_line;

/* Ends the program after --help or a mistake. */
void flags_parse(int argc, char **argv, command_line *line);

/* These read a positive number, one from 0 to 1 and one of any sign, or end the program. */
double flag_number(const char *name, const char *value);
double flag_fraction(const char *name, const char *value);
double flag_signed(const char *name, const char *value);

/* Says so if it had to start a private daemon, and why if it fails. */
bool connect_as_told(const command_line *line, bool may_start, coulomb_connection **out);

#endif
