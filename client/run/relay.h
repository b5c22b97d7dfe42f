/* Gets each signal to the command once.
 *
 * A signal does not tell whether it was sent to us alone, or to the whole process group or job,
 * where the command has it already. So each of the usual ones has a witness: an idle process that
 * this signal alone ends. Any other that would end us is always passed on. */
#ifndef RUN_RELAY_H
#define RUN_RELAY_H

#include "client/run/child.h"

enum { WITNESSED_SIGNALS = 5 };

typedef struct relay {
    sigset_t signals;     /* without those that we were told to ignore, as by nohup */
    sigset_t unwitnessed; /* those of them that have no witness */
    child witnesses[WITNESSED_SIGNALS];
    int lifeline[2]; /* a pipe that the witnesses read, so that they end when we do */
} relay;

/* Blocks the signals. False, with a message, on failure. */
bool relay_open(relay *self);

/* A signal that is waiting to be passed on, or 0. */
int relay_pending(const relay *self);

void relay_start_command(relay *self, child *command, const char *const *words);

/* Passes on the signals that have come since the last call, unless the command has them. */
void relay_pass_on(relay *self, const child *command);

void relay_close(relay *self);

#endif
