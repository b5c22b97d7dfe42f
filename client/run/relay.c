#include "client/run/relay.h"

#include "client/cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const int witnessed[WITNESSED_SIGNALS] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

/* These do not end a process, or they tell of our own writes. */
static const int left_alone[] = {SIGCHLD, SIGCONT,  SIGTSTP, SIGTTIN, SIGTTOU,
                                 SIGURG,  SIGWINCH, SIGPIPE, SIGXFSZ};

/* Slurm signals a job's processes one after another. */
static const struct timespec time_to_reach_all = {.tv_nsec = 100000000};

static bool open_pipe(int ends[2]) {
    return pipe2(ends, O_CLOEXEC) == 0 || COMPLAIN("cannot make a pipe: %s", strerror(errno));
}

bool relay_open(relay *self) {
    *self = (relay){0};
    sigfillset(&self->signals);
    for (size_t i = 0; i < sizeof left_alone / sizeof *left_alone; i++)
        sigdelset(&self->signals, left_alone[i]);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigdelset(&self->signals, signal);
    }
    self->unwitnessed = self->signals;
    for (int i = 0; i < WITNESSED_SIGNALS; i++)
        sigdelset(&self->unwitnessed, witnessed[i]);
    block_signals(&self->signals);
    return open_pipe(self->lifeline);
}

static sigset_t pending_signals(const relay *self) {
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &self->signals);
    return pending;
}

int relay_pending(const relay *self) {
    const sigset_t pending = pending_signals(self);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&pending, signal) == 1)
            return signal;
    return 0;
}

/* It is another program, so that `pkill coulombd-run` does not hit it. */
static void start_witness(relay *self, int i) {
    if (!child_fork(&self->witnesses[i]))
        return;
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, witnessed[i]);
    dup2(self->lifeline[0], STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0); /* with our own input closed, the pipe was there already */
    child_silence(STDOUT_FILENO);
    child_silence(STDERR_FILENO);
    child_exec((const char *[]){"/bin/cat", NULL}, others);
}

/* The command's process is made first, and waits at a gate until the witnesses run. The other way
 * round, a signal could hit a witness when there is no command to get it. */
void relay_start_command(relay *self, child *command, const char *const *words) {
    int gate[2];
    *command = (child){.status = EXIT_FAILURE};
    if (!open_pipe(gate))
        return;
    if (child_fork(command)) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) < 0)
            _exit(EXIT_FAILURE);
        child_exec(words, inherited_mask());
    }
    for (int i = 0; i < WITNESSED_SIGNALS; i++)
        start_witness(self, i);
    close(gate[0]);
    close(gate[1]);
}

/* The new witness starts before the old one ends, so that no signal goes unseen. */
static void pass_on(relay *self, int i, const child *command) {
    child witness = self->witnesses[i];
    start_witness(self, i);
    const bool is_ours = take_signal(witnessed[i], 0);
    const bool went_to_all = child_kill(&witness) == SIGNAL_STATUS + witnessed[i];
    if (is_ours && !(went_to_all && getpgid(command->pid) == getpgrp()))
        child_signal(command, witnessed[i]);
}

void relay_pass_on(relay *self, const child *command) {
    const int other = sigtimedwait(&self->unwitnessed, NULL, &(struct timespec){0});
    if (other > 0)
        child_signal(command, other);

    const sigset_t pending = pending_signals(self);
    bool has_come[WITNESSED_SIGNALS], has_any = false;
    for (int i = 0; i < WITNESSED_SIGNALS; i++) {
        has_come[i] = sigismember(&pending, witnessed[i]) || !child_is_running(&self->witnesses[i]);
        has_any |= has_come[i];
    }
    if (has_any)
        nanosleep(&time_to_reach_all, NULL);
    for (int i = 0; i < WITNESSED_SIGNALS; i++)
        if (has_come[i])
            pass_on(self, i, command);
}

void relay_close(relay *self) {
    for (int i = 0; i < WITNESSED_SIGNALS; i++)
        child_kill(&self->witnesses[i]);
    close(self->lifeline[0]);
    close(self->lifeline[1]);
}
