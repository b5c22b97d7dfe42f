#include "client/run/child.h"

#include "client/cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static sigset_t inherited;

void block_signals(const sigset_t *relayed) {
    sigset_t blocked = *relayed;
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &inherited);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the children would leave no status */
}

sigset_t inherited_mask(void) {
    return inherited;
}

bool child_fork(child *self) {
    const pid_t pid = fork();
    if (pid < 0)
        say("cannot start a process: %s", strerror(errno));
    *self = pid < 0 ? (child){.status = EXIT_CANNOT_RUN} : (child){.pid = pid};
    return pid == 0;
}

void child_silence(int descriptor) {
    const int null = open("/dev/null", O_RDWR);
    if (null >= 0 && null != descriptor) {
        dup2(null, descriptor);
        close(null);
    }
}

void child_exec(const char *const *words, sigset_t blocked) {
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    execvp(words[0], (char *const *)words);
    const int error = errno;
    say("cannot run %s: %s", words[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void reap(child *self, int flags) {
    int status;
    if (self->pid && waitpid(self->pid, &status, flags) == self->pid)
        *self = (child){.status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status)
                                                      : WEXITSTATUS(status),
                        .has_exited = WIFEXITED(status)};
}

bool child_is_running(child *self) {
    reap(self, WNOHANG);
    return self->pid != 0;
}

void child_signal(const child *self, int signal) {
    if (self->pid)
        kill(self->pid, signal);
}

int child_kill(child *self) {
    child_signal(self, SIGKILL);
    reap(self, 0);
    return self->status;
}

static sigset_t set_of(int signal) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    return one;
}

bool take_signal(int signal, long nanoseconds) {
    const sigset_t one = set_of(signal);
    return sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = nanoseconds}) == signal;
}

void await_change(void) {
    take_signal(SIGCHLD, 100000000);
}

void die_of(int signal) {
    const sigset_t one = set_of(signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
}
