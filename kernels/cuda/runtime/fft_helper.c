#include "kernels/cuda/runtime/fft_helper.h"

#include "kernels/cuda/runtime/runtime.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t helper; /* or 0 */
static int requests, answers;

static pid_t spawn(int input, int output) {
    Dl_info module;
    char path[PATH_MAX], program[PATH_MAX], device[16];
    if (!dladdr(&helper, &module))
        return 0;
    snprintf(path, sizeof path, "%s", module.dli_fname);
    snprintf(program, sizeof program, "%s/fft-compiler", dirname(path));
    snprintf(device, sizeof device, "%d", runtime_device());
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    pid_t child = 0;
    const bool has_started =
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0 &&
        posix_spawn(&child, program, &files, NULL, (char *[]){program, device, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&files);
    return has_started ? child : 0;
}

static void close_pipes(void) {
    close(requests);
    close(answers);
}

static void start(void) {
    int there[2] = {-1, -1}, back[2] = {-1, -1};
    if (pipe2(there, O_CLOEXEC) == 0 && pipe2(back, O_CLOEXEC) == 0)
        helper = spawn(there[0], back[1]);
    close(there[0]);
    close(back[1]);
    requests = there[1];
    answers = back[0];
    if (!helper)
        close_pipes();
}

static void stop(void) {
    if (!helper)
        return;
    kill(helper, SIGKILL);
    waitpid(helper, NULL, 0);
    close_pipes();
    helper = 0;
}

/* The daemon ignores SIGPIPE, so a dead helper is a failed write. */
static bool ask(fft_size size) {
    char answer;
    return write(requests, &size, sizeof size) == sizeof size &&
           poll(&(struct pollfd){.fd = answers, .events = POLLIN}, 1, PATIENCE_MS) == 1 &&
           read(answers, &answer, 1) == 1;
}

void fft_helper_compile(fft_size size) {
    pthread_mutex_lock(&lock);
    if (!helper)
        start();
    if (helper && !ask(size))
        stop();
    pthread_mutex_unlock(&lock);
}

void fft_helper_stop(void) {
    pthread_mutex_lock(&lock);
    stop();
    pthread_mutex_unlock(&lock);
}
