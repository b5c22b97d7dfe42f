/* coulombd: starts the engine and the threads, and stops them again. */
#include "protocol/clock.h"
#include "protocol/schema.h"
#include "server/carrier_local.h"
#include "server/daemon.h"
#include "server/front.h"
#include "server/log.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* With several, one client's long planning or batch does not hold up every other's. */
enum { PLANNERS = 4, BATCH_WORKERS = 2, THREADS = 1 + PLANNERS + BATCH_WORKERS, EXIT_USAGE = 2 };

daemon_state the_daemon;

void exit_if_device_is_broken(const fault *latest) {
    if (!engine_is_broken())
        return;
    log_line(LOG_CRIT, "the device has failed: %s", latest->text);
    _exit(EXIT_FAILURE);
}

static void wake_dispatcher(void) {
    inbox_ring(&the_daemon.dispatcher);
}

static void on_stop_signal(int number) {
    const int interrupted_error = errno;
    (void)number;
    front_stop();
    errno = interrupted_error;
}

/* Threads inherit the block, so the signals interrupt the front thread alone. */
static void block_stop_signals(int how) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(how, &stop_signals, NULL);
}

static void prepare_process(void) {
    const struct sigaction stop = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    block_stop_signals(SIG_BLOCK);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);

    /* ZeroMQ aborts when it runs out of descriptors. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* Idle OpenMP threads would spin on the clients' cores; many streams want many queues. */
    setenv("OMP_WAIT_POLICY", "passive", 0);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
}

static coulomb_status open_engine(fault *why) {
    char program[PATH_MAX], folder[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return FAIL(why, COULOMB_E_SYSTEM, "cannot find the daemon's own file: %s",
                    strerror(errno));
    snprintf(folder, sizeof folder, "%s/%s", dirname(program), MODULES_FROM_PROGRAM);
    const config *settings = &the_daemon.settings;
    engine_info *info = &the_daemon.engine;
    TRY(engine_open(folder, settings->backend, settings->device, wake_dispatcher, info, why));
    if (info->skipped.status != COULOMB_OK)
        log_line(LOG_NOTICE, "not using a GPU: %s", info->skipped.text);
    log_line(LOG_INFO, "version %s, back end %s: %s", COULOMB_VERSION,
             word_name(backend_words, info->backend), info->device);
    return COULOMB_OK;
}

static coulomb_status serve(fault *why) {
    pthread_t threads[THREADS];
    int started = 0, error = 0;
    while (started < THREADS && !error) {
        void *(*body)(void *) = started == 0          ? dispatcher_run
                                : started <= PLANNERS ? planner_run
                                                      : batch_worker_run;
        error = pthread_create(&threads[started], NULL, body, NULL);
        started += !error;
    }
    if (!error) {
        sd_notify(0, "READY=1");
        block_stop_signals(SIG_UNBLOCK);
        front_run();
        sd_notify(0, "STOPPING=1");
    }
    the_daemon.is_stopping = true;
    inbox_ring(&the_daemon.dispatcher);
    inbox_ring(&the_daemon.planners);
    inbox_ring(&the_daemon.batch_workers);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return error ? FAIL(why, COULOMB_E_SYSTEM, "cannot start a thread: %s", strerror(error))
                 : COULOMB_OK;
}

static coulomb_status run(fault *why) {
    the_daemon.started = clock_seconds();
    TRY(inbox_open(&the_daemon.front, why));
    TRY(inbox_open(&the_daemon.dispatcher, why));
    TRY(inbox_open(&the_daemon.planners, why));
    TRY(inbox_open(&the_daemon.batch_workers, why));
    prepare_process();
    TRY(open_engine(why));
    coulomb_status status = front_open(why);
    if (status == COULOMB_OK)
        status = serve(why);
    front_close();
    engine_close();
    return status;
}

int main(int argc, char **argv) {
    fault why;
    config *settings = &the_daemon.settings;
    if (config_load(argc, argv, settings, &why) != COULOMB_OK) {
        log_line(LOG_ERR, "%s", why.text);
        return EXIT_USAGE;
    }
    if (settings->private_fd) /* it shares its client's terminal */
        log_up_to(LOG_CRIT);
    if (settings->is_finished || run(&why) == COULOMB_OK)
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "%s", why.text);
    if (settings->private_fd)
        local_turn_away(settings->private_fd, &why);
    return EXIT_FAILURE;
}
