#include "server/front.h"

#include "server/batches.h"
#include "server/carrier_local.h"
#include "server/carrier_zmq.h"
#include "server/daemon.h"
#include "server/events.h"
#include "server/log.h"
#include "server/requests.h"
#include "server/socket_path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool is_told_to_stop;
static watcher parent, notes;

void front_stop(void) {
    is_told_to_stop = true;
    inbox_ring(&the_daemon.front);
}

static void on_parent_gone(watcher *source) {
    is_told_to_stop = true;
    events_forget(source);
}

static void on_notes(watcher *source) {
    (void)source;
    requests_read_notes();
}

static coulomb_status listen_at(endpoint *place, fault *why) {
    if (place->kind != ENDPOINT_TCP)
        TRY(socket_path_claim(place, why));
    TRY(place->kind == ENDPOINT_UNIX ? local_listen(place, why) : zeromq_listen(place, why));
    if (place->kind != ENDPOINT_TCP &&
        chmod(place->path, (mode_t)the_daemon.settings.socket_mode) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot set the mode of %s: %s", place->path,
                    strerror(errno));
    log_line(LOG_INFO, "listening at %s%s", place->text,
             place->kind == ENDPOINT_TCP ? ", open to whoever can reach it" : "");
    return COULOMB_OK;
}

/* A child that the parent forked keeps the socket open, so the parent is watched as well. */
static coulomb_status serve_parent(int fd, fault *why) {
    parent = (watcher){(int)syscall(SYS_pidfd_open, getppid(), 0), on_parent_gone};
    if (parent.fd >= 0)
        TRY(events_watch(&parent, EPOLLIN, why));
    return local_adopt(fd, why);
}

coulomb_status front_open(fault *why) {
    config *settings = &the_daemon.settings;
    TRY(events_open(why));
    notes = (watcher){the_daemon.front.bell, on_notes};
    TRY(events_watch(&notes, EPOLLIN, why));
    umask(0077); /* a socket is closed to others from its first moment */
    for (int i = 0; i < settings->listeners; i++)
        TRY(listen_at(&settings->listen[i], why));
    return settings->private_fd ? serve_parent(settings->private_fd, why) : COULOMB_OK;
}

static void stop_serving(void) {
    local_stop_listening();
    for (client *each = clients_first(); each; each = each->next)
        each->is_gone = true;
    clients_sweep();
    zeromq_close();
    socket_paths_release();
}

void front_run(void) {
    while (!is_told_to_stop) {
        const bool has_more = zeromq_serve();
        clients_sweep();
        if (the_daemon.settings.private_fd && !clients_first())
            break;
        events_run_round(has_more ? 0 : -1);
    }
    stop_serving();
    while (clients_live_systems() > 0 || batches_in_flight() > 0)
        events_run_round(-1);
}

void front_close(void) {
    stop_serving();
    events_close();
}
