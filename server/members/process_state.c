#include "server/members/process_state.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TEXT_BYTES = 4096 };

/* The file's beginning, which is empty if it cannot be read. */
static const char *read_text(const char *path, char text[TEXT_BYTES]) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd >= 0 ? read(fd, text, TEXT_BYTES - 1) : 0;
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0)
        close(fd);
    return text;
}

static const char *read_about(const char *root, long pid, const char *file, char text[TEXT_BYTES]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%ld/%s", root, pid, file);
    return read_text(path, text);
}

/* How cgroup v2 and v1 show a frozen group. The label precedes its path in /proc/PID/cgroup. */
static const struct freezer {
    const char *label, *mount, *file, *sign;
} freezers[] = {
    {"0::", "/sys/fs/cgroup", "cgroup.events", "frozen 1"},
    {":freezer:", "/sys/fs/cgroup/freezer", "freezer.state", "FROZEN"},
};

static bool is_frozen(const char *root, const char *groups, const struct freezer *by) {
    const char *group = strstr(groups, by->label);
    if (!group)
        return false;
    group += strlen(by->label);
    char path[PATH_MAX], state[TEXT_BYTES];
    snprintf(path, sizeof path, "%s%s%.*s/%s", root, by->mount, (int)strcspn(group, "\n"), group,
             by->file);
    return strstr(read_text(path, state), by->sign) != NULL;
}

static bool has_not_run(process_state *self) {
    clockid_t cpu_time;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)self->pid, &cpu_time) != 0 ||
        clock_gettime(cpu_time, &used) != 0)
        return false;
    const double before = self->cpu_seconds;
    self->cpu_seconds = (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
    return self->cpu_seconds == before;
}

bool process_is_stopped(process_state *self, const char *root, bool wakes_often) {
    char text[TEXT_BYTES];
    /* Not from stat, whose reader waits for a process that is in the middle of an exec. */
    if (!*read_about(root, self->pid, "status", text))
        return wakes_often && has_not_run(self);
    if (strstr(text, "\nState:\tT") || strstr(text, "\nState:\tt"))
        return true;
    read_about(root, self->pid, "cgroup", text);
    return is_frozen(root, text, &freezers[0]) || is_frozen(root, text, &freezers[1]);
}
