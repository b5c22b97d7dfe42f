#include "tests/support/supervisor.h"

#include "protocol/model/clock.h"

#include <signal.h>
#include <sys/mman.h>

static void keep_running(supervisor *self, const char *const *arguments) {
    while (!self->is_stopping) {
        self->last_launch = clock_seconds();
        self->daemon = start_program(FAULTY_DAEMON, arguments);
        if (self->daemon < 0)
            return;
        self->starts++;
        self->last_status = stop_process(self->daemon, 0);
    }
}

supervisor *supervise(const char *const *arguments) {
    supervisor *self = share_memory(sizeof *self);
    const pid_t child = fork_bound();
    if (child == 0) {
        keep_running(self, arguments);
        _exit(0);
    }
    self->own_pid = child;
    await_starts(self, 1);
    return self;
}

void await_starts(const supervisor *self, int starts) {
    AWAIT(self->starts >= starts || self->daemon < 0);
    assert_true(self->starts >= starts);
}

void restart_daemon(supervisor *self, int signal_number) {
    const int starts = self->starts;
    signal_process(self->daemon, signal_number);
    await_starts(self, starts + 1);
}

void supervisor_stop(supervisor *self) {
    self->is_stopping = true;
    signal_process(self->daemon, SIGTERM);
    assert_int_equal(stop_process(self->own_pid, 0), 0);
    assert_int_equal(self->last_status, 0);
    munmap(self, sizeof *self);
}
