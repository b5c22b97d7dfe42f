#include "client/run/daemons.h"

#include "client/cli/report.h"
#include "client/cli/text_file.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const double seconds_to_start = 300; /* a GPU newer than the build compiles the kernels */
static const double seconds_to_stop = 10, seconds_to_restart = 1;

/* A socket's path holds 107 bytes. */
enum { LONGEST_PARENT = 60, FOLDER_BYTES = 96, ENDPOINT_BYTES = 128 };

typedef struct job_daemon {
    const char *gpu; /* its entry in CUDA_VISIBLE_DEVICES */
    char endpoint[ENDPOINT_BYTES];
    child process;
    double start_at;
    bool is_started; /* and its end not yet noticed */
    child probe;     /* `coulomb status`; it has answered once that has ended well */
    double probe_at;
} job_daemon;

struct daemons {
    char *const *options;
    int option_count;
    char coulombd[PATH_MAX], coulomb[PATH_MAX], folder[FOLDER_BYTES];
    char *gpus, *endpoints;
    job_daemon *each;
    int count;
    double opened_at;
};

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static bool find_program(const char *folder, const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return access(path, X_OK) == 0 || COMPLAIN("cannot run %s: %s", path, strerror(errno));
}

static bool find_programs(daemons *self) {
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        return COMPLAIN("cannot find its own file: %s", strerror(errno));
    const char *folder = dirname(own);
    return find_program(folder, "coulombd", self->coulombd) &&
           find_program(folder, "coulomb", self->coulomb);
}

static bool make_folder(daemons *self) {
    const char *parent = setting("TMPDIR", "/tmp");
    if (strlen(parent) > LONGEST_PARENT || *parent != '/' || strchr(parent, ','))
        parent = "/tmp"; /* commas separate endpoints */
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    snprintf(self->folder, FOLDER_BYTES, "%.*s/coulombd-%.12s.XXXXXX", LONGEST_PARENT, parent,
             setting("SLURM_JOB_ID", pid));
    return mkdtemp(self->folder) ||
           COMPLAIN("cannot make a folder in %s: %s", parent, strerror(errno));
}

static void add_daemon(daemons *self, const char *gpu) {
    const int device = self->count++;
    self->each = resize(self->each, self->count, sizeof *self->each);
    job_daemon *added = &self->each[device];
    *added = (job_daemon){.gpu = gpu, .probe.status = EXIT_FAILURE};
    snprintf(added->endpoint, ENDPOINT_BYTES, "unix:%s/gpu%d.sock", self->folder, device);

    const size_t used = device ? strlen(self->endpoints) : 0;
    self->endpoints = resize(self->endpoints, used + 1 + ENDPOINT_BYTES, 1);
    snprintf(self->endpoints + used, 1 + ENDPOINT_BYTES, "%s%s", device ? "," : "",
             added->endpoint);
}

daemons *daemons_open(char *const *options, int option_count) {
    daemons *self = resize(NULL, 1, sizeof *self);
    *self = (daemons){.options = options, .option_count = option_count, .opened_at = seconds_now()};
    if (!find_programs(self) || !make_folder(self)) {
        free(self);
        return NULL;
    }
    char *rest = self->gpus = copy_text(setting("CUDA_VISIBLE_DEVICES", "0"));
    do
        add_daemon(self, strsep(&rest, ","));
    while (rest && *rest);
    return self;
}

/* The user's options go between two lists of ours, which end with NULL. */
_Noreturn static void exec_coulombd(const daemons *self, const char *const *before,
                                    const char *const *after) {
    enum { MOST_OWN_WORDS = 8 };
    const char **words = resize(NULL, self->option_count + MOST_OWN_WORDS, sizeof *words);
    const char **next = words;
    *next++ = self->coulombd;
    while (*before)
        *next++ = *before++;
    for (int i = 0; i < self->option_count; i++)
        *next++ = self->options[i];
    while (*after)
        *next++ = *after++;
    *next = NULL;

    /* When the whole job gets one of these, it is meant for the command. */
    sigset_t blocked = inherited_mask();
    sigaddset(&blocked, SIGQUIT);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGUSR2);
    child_silence(STDIN_FILENO);
    child_exec(words, blocked);
}

child daemons_check_options(const daemons *self) {
    child check;
    if (child_fork(&check)) {
        child_silence(STDOUT_FILENO);
        exec_coulombd(self, (const char *[]){NULL}, (const char *[]){"--check", NULL});
    }
    return check;
}

/* Each daemon sees only its own GPU, since older drivers show a process just one MIG instance.
 * The CPU may stand in for the first GPU alone. */
static void start_daemon(daemons *self, int device) {
    job_daemon *one = &self->each[device];
    one->is_started = true;
    const pid_t parent = getpid();
    if (!child_fork(&one->process))
        return;
    /* If we are killed, no daemon stays behind on a GPU. */
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    if (self->count > 1)
        setenv("CUDA_VISIBLE_DEVICES", one->gpu, true);
    const char *threads = setting("OMP_NUM_THREADS", setting("SLURM_CPUS_PER_TASK", NULL));
    if (threads)
        setenv("OMP_NUM_THREADS", threads, true);
    exec_coulombd(self, (const char *[]){device ? "--backend" : NULL, "cuda", NULL},
                  (const char *[]){"--device", "0", "--listen", one->endpoint, NULL});
}

/* Even after a clean exit: Slurm's SIGTERM reaches the daemons too, and the command may need a
 * last step before it saves its state. */
void daemons_keep_running(daemons *self) {
    for (int device = 0; device < self->count; device++) {
        job_daemon *one = &self->each[device];
        if (one->is_started && !child_is_running(&one->process)) {
            say("the daemon for device %d ended with status %d; restarting it", device,
                one->process.status);
            one->is_started = false;
            one->start_at = seconds_now() + seconds_to_restart;
        }
        if (!one->is_started && seconds_now() >= one->start_at)
            start_daemon(self, device);
    }
}

/* A probe ends at once if nobody listens, so they keep a pace of their own. */
static bool has_answered(const daemons *self, job_daemon *one) {
    static const double seconds_between_probes = 0.05;
    if (child_is_running(&one->probe))
        return false;
    if (one->probe.status == EXIT_SUCCESS)
        return true;
    if (seconds_now() < one->probe_at)
        return false;
    one->probe_at = seconds_now() + seconds_between_probes;
    if (child_fork(&one->probe)) {
        for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
            child_silence(descriptor);
        child_exec((const char *[]){self->coulomb, "status", "--server", one->endpoint, NULL},
                   inherited_mask());
    }
    return false;
}

readiness daemons_poll(daemons *self) {
    readiness state = DAEMONS_READY;
    for (int device = 0; device < self->count; device++) {
        job_daemon *one = &self->each[device];
        if (has_answered(self, one))
            continue;
        if (!child_is_running(&one->process) ||
            seconds_now() > self->opened_at + seconds_to_start) {
            say("the daemon for device %d did not start", device);
            return DAEMONS_FAILED;
        }
        state = DAEMONS_STARTING;
    }
    return state;
}

const char *daemons_endpoints(const daemons *self) {
    return self->endpoints;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void daemons_close(daemons *self) {
    const double deadline = seconds_now() + seconds_to_stop;
    for (int device = 0; device < self->count; device++) {
        child_kill(&self->each[device].probe);
        child_signal(&self->each[device].process, SIGTERM);
    }
    for (int device = 0; device < self->count; device++) {
        child *process = &self->each[device].process;
        while (child_is_running(process) && seconds_now() < deadline)
            await_change();
        child_kill(process);
    }
    nftw(self->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(self->each);
    free(self->endpoints);
    free(self->gpus);
    free(self);
}
