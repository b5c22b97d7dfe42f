/* The processes that coulombd-run starts. It keeps its own signals blocked and takes them when it
 * is ready, so that none is lost and none interrupts a call. */
#ifndef RUN_CHILD_H
#define RUN_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed. */
typedef struct child {
    pid_t pid;  /* 0 unless it runs */
    int status; /* once it has ended, as a shell gives it: the exit code, or 128 and the signal */
    bool has_exited; /* by itself, and not of a signal */
} child;

enum { SIGNAL_STATUS = 128 };

/* Blocks every signal that we wait for or must outlive. Call it first. */
void block_signals(const sigset_t *relayed);

/* The signals that were blocked when coulombd-run started. */
sigset_t inherited_mask(void);

/* True in the new process, which must call child_exec. A failure counts as the child's end. */
bool child_fork(child *self);

/* Connects one of the new process's descriptors to /dev/null. */
void child_silence(int descriptor);

/* Seeks the program on the PATH, and runs it with these signals blocked. */
_Noreturn void child_exec(const char *const *words, sigset_t blocked);

bool child_is_running(child *self);

/* Does nothing to a child that has ended. */
void child_signal(const child *self, int signal);

/* Ends it, and returns its status. A fatal signal that was sent earlier decides the status, even if
 * the process has had no turn to die of it. */
int child_kill(child *self);

/* Takes a blocked signal, if it is pending or comes within this part of a second. */
bool take_signal(int signal, long nanoseconds);

/* Sleeps for a tenth of a second, or until any child ends. */
void await_change(void);

/* Ends coulombd-run by the signal, unless that is ignored. */
void die_of(int signal);

#endif
