#include "kernels/cuda/fft_helper.h"

#include "kernels/cuda/runtime.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timeval patience = {.tv_sec = 30};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t helper; /* or 0 */
static int line;

static pid_t spawn(int socket) {
    Dl_info module;
    char path[PATH_MAX], program[PATH_MAX], device[16];
    if (!dladdr(&patience, &module))
        return 0;
    snprintf(path, sizeof path, "%s", module.dli_fname);
    snprintf(program, sizeof program, "%s/fft-compiler", dirname(path));
    snprintf(device, sizeof device, "%d", runtime_device());
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    pid_t child = 0;
    const bool has_started =
        posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0 &&
        posix_spawn(&child, program, &files, NULL, (char *[]){program, device, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&files);
    return has_started ? child : 0;
}

static void start(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    line = ends[0];
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    helper = spawn(ends[1]);
    close(ends[1]);
    if (!helper)
        close(line);
}

static void stop(void) {
    if (!helper)
        return;
    kill(helper, SIGKILL);
    waitpid(helper, NULL, 0);
    close(line);
    helper = 0;
}

void fft_helper_compile(fft_size size) {
    char answer;
    pthread_mutex_lock(&lock);
    if (!helper)
        start();
    if (helper && (send(line, &size, sizeof size, MSG_NOSIGNAL) != sizeof size ||
                   recv(line, &answer, 1, 0) != 1))
        stop();
    pthread_mutex_unlock(&lock);
}

void fft_helper_stop(void) {
    pthread_mutex_lock(&lock);
    stop();
    pthread_mutex_unlock(&lock);
}
