/* Whether a client's process is stopped: by a signal, a debugger or a cgroup's freezer. */
#ifndef SERVER_MEMBERS_PROCESS_STATE_H
#define SERVER_MEMBERS_PROCESS_STATE_H

#include <stdbool.h>

typedef struct process_state {
    long pid;           /* 0 or less if unknown */
    double cpu_seconds; /* at the last look, where they were needed */
} process_state;

/* Reads a few small files under root, the folder that holds proc and sys: "" for the machine's.
 *
 * The system unit's sandbox hides other users' processes there, but not their CPU time. So a hidden
 * process that is known to wake up between any two looks is stopped if it has used none. Of any
 * other hidden process the answer is false. */
bool process_is_stopped(process_state *self, const char *root, bool wakes_often);

#endif
