#include "server/admin/service.h"

#include "protocol/model/time_limit.h"
#include "server/admin/log.h"
#include "server/daemon.h"
#include "server/transport/events.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static const double feedings_in_a_period = 4;

static pthread_t front_thread;
static watcher signals = {.fd = -1};
static timer watchdog = {.source.fd = -1}, stall_watch = {.source.fd = -1};
static double feeding_seconds;
static bool is_told_to_stop, is_told_to_reload, is_watching_for_stalls;

static sigset_t handled_signals(void) {
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    return handled;
}

/* A profiler or a sanitizer may have started threads that do not block them. */
static void pass_to_front(int number) {
    pthread_kill(front_thread, number);
}

void service_block_signals(void) {
    const struct sigaction pass = {.sa_handler = pass_to_front, .sa_flags = SA_RESTART};
    const sigset_t handled = handled_signals();
    front_thread = pthread_self();
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &pass, NULL);
}

static void on_signal(watcher *source) {
    for (struct signalfd_siginfo caught; read(source->fd, &caught, sizeof caught) > 0;)
        *(caught.ssi_signo == SIGHUP ? &is_told_to_reload : &is_told_to_stop) = true;
}

bool service_is_told_to_stop(void) {
    return is_told_to_stop;
}

bool service_is_told_to_reload(void) {
    const bool is_told = is_told_to_reload;
    is_told_to_reload = false;
    return is_told;
}

/* Work on the CPU may rightly take minutes. */
static double age_of_oldest_work(void) {
    return fmax(dispatcher_seconds_waiting(),
                the_daemon.info.needs_polling ? engine_longest_wait(the_daemon.engine) : 0);
}

/* That age includes any stop of the daemon, so a stall grows no faster than the running clock. */
static double seconds_stalled(void) {
    static running_clock clock;
    static double began;
    const double now = running_clock_read(&clock);
    began = fmax(began, now - age_of_oldest_work());
    return now - began;
}

static void look_for_stall(void) {
    seconds_stalled();
    is_watching_for_stalls = false;
}

void service_watch_for_stalls(void) {
    const bool is_health_asked_for = watchdog.source.fd >= 0 || *the_daemon.settings.fixed.metrics;
    if (is_watching_for_stalls || !is_health_asked_for)
        return;
    is_watching_for_stalls = true;
    timer_start(&stall_watch, TIME_SLICE_SECONDS);
}

bool service_is_healthy(void) {
    return seconds_stalled() < the_daemon.settings.stall_seconds;
}

static void feed_watchdog(void) {
    if (service_is_healthy())
        sd_notify(0, "WATCHDOG=1");
    else
        log_line(LOG_ERR, "work has not ended for %.0f s, so the watchdog goes unfed",
                 seconds_stalled());
    timer_start(&watchdog, feeding_seconds);
}

coulomb_status service_open(fault *why) {
    const sigset_t handled = handled_signals();
    signals = (watcher){signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), on_signal};
    if (signals.fd < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "signalfd: %s", strerror(errno));
    TRY(events_watch(&signals, EPOLLIN, why));
    TRY(timer_open(&stall_watch, look_for_stall, why));
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(0, &microseconds) <= 0)
        return COULOMB_OK;
    feeding_seconds = 1e-6 * (double)microseconds / feedings_in_a_period;
    TRY(timer_open(&watchdog, feed_watchdog, why));
    timer_start(&watchdog, feeding_seconds);
    return COULOMB_OK;
}

void service_close(void) {
    events_drop(&signals);
    events_drop(&watchdog.source);
    events_drop(&stall_watch.source);
}

void service_tell_ready(void) {
    sd_notify(0, "READY=1");
}

void service_tell_reloading(void) {
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * clock_seconds());
}

void service_tell_stopping(void) {
    sd_notify(0, "STOPPING=1");
}
