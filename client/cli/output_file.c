#include "client/cli/output_file.h"

#include "client/cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char target[PATH_MAX], draft[PATH_MAX + 32];

static void remove_draft(void) {
    if (draft[0])
        unlink(draft);
}

static void on_signal(int number) {
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static bool ends_process(int number) {
    static const int others[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (number == others[i])
            return false;
    return true;
}

/* A signal that is ignored, as under nohup, or handled, as by a sanitizer, stays so. */
static void remove_draft_on_any_exit(void) {
    atexit(remove_draft);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction present;
        if (ends_process(number) && sigaction(number, NULL, &present) == 0 &&
            present.sa_handler == SIG_DFL)
            signal(number, on_signal);
    }
}

static FILE *open_draft(mode_t mode) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before); /* until the draft has both its name and its handlers */
    remove_draft_on_any_exit();
    const char *slash = strrchr(target, '/');
    snprintf(draft, sizeof draft, "%.*s.coulomb-XXXXXX", slash ? (int)(slash + 1 - target) : 0,
             target);
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        draft[0] = '\0';
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (fd < 0)
        return NULL;
    fchmod(fd, mode);
    return fdopen(fd, "w");
}

static FILE *open_stream(const char *path) {
    snprintf(target, sizeof target, "%s", path);
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return stdout;
    struct stat existing;
    if (stat(path, &existing) != 0) {
        const mode_t mask = umask(0);
        umask(mask);
        return errno == ENOENT && *path ? open_draft(0666 & ~mask) : NULL;
    }
    if (!S_ISREG(existing.st_mode)) /* a device or a pipe cannot be replaced */
        return fopen(path, "we");
    return realpath(path, target) && access(target, W_OK) == 0 ? open_draft(existing.st_mode & 0777)
                                                               : NULL;
}

FILE *output_open(const char *path) {
    FILE *stream = open_stream(path);
    if (!stream)
        say("cannot write %s: %s", path, strerror(errno));
    return stream;
}

bool output_close(FILE *stream, bool is_complete) {
    bool is_written = fflush(stream) == 0 && !ferror(stream);
    if (is_written && is_complete && draft[0])
        is_written = fsync(fileno(stream)) == 0;
    if (stream != stdout)
        is_written &= fclose(stream) == 0;
    if (is_written && is_complete && draft[0])
        is_written = rename(draft, target) == 0;
    if (!is_written)
        say("cannot write %s: %s", target, strerror(errno));
    if (!is_written || !is_complete)
        remove_draft();
    draft[0] = '\0';
    return is_written && is_complete;
}
