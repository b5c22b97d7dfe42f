#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

/* Each takes the arguments from its own name on, and returns the exit status. */
int command_eval(int argc, char **argv);
int command_keygen(int argc, char **argv);
int command_status(int argc, char **argv);

#endif
