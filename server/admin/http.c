#include "server/admin/http.h"

#include "server/admin/log.h"
#include "server/admin/metrics.h"
#include "server/admin/service.h"
#include "server/transport/events.h"
#include "server/transport/listeners.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64, IDLE_SECONDS = 10 };

static struct MHD_Daemon *server;
static watcher activity;
static timer alarm_clock = {.source.fd = -1};

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned code,
                                 const char *text) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    const enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *unused, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
    (void)unused, (void)version, (void)upload, (void)upload_size, (void)state;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served\n");
    if (strcmp(path, "/health") == 0)
        return service_is_told_to_stop() || !service_is_healthy()
                   ? send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                               service_is_healthy() ? "stopping\n" : "stalled\n")
                   : send_text(connection, MHD_HTTP_OK, "ok\n");
    if (strcmp(path, "/metrics") != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND, "there are only /metrics and /health\n");
    char *text = metrics_as_text();
    const enum MHD_Result result = text ? send_text(connection, MHD_HTTP_OK, text) : MHD_NO;
    free(text);
    return result;
}

static void serve(void) {
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    MHD_run(server);
    if (MHD_get_timeout(server, &milliseconds) == MHD_YES)
        timer_start(&alarm_clock, 1e-3 * (double)milliseconds);
}

static void on_activity(watcher *source) {
    (void)source;
    serve();
}

coulomb_status http_open(const char *address, fault *why) {
    char full[2 * ENDPOINT_BYTES];
    listener socket;
    snprintf(full, sizeof full, "%s%s", strchr(address, ':') ? "" : "127.0.0.1:", address);
    coulomb_status status = listen_on_tcp(full, &socket, why);
    if (status == COULOMB_OK) {
        server =
            MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, NULL, MHD_OPTION_LISTEN_SOCKET,
                             socket.fd, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                             MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
        if (!server)
            status = FAIL(why, COULOMB_E_SYSTEM, "cannot serve the metrics at %s", address);
    } else if (socket.fd >= 0) {
        close(socket.fd);
    }
    TRY(status);
    activity =
        (watcher){MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, on_activity};
    TRY(events_watch(&activity, EPOLLIN, why));
    TRY(timer_open(&alarm_clock, serve, why));
    serve();
    log_line(LOG_INFO, "metrics at http://%s/metrics", endpoint_host_and_port(&socket.place));
    return COULOMB_OK;
}

void http_close(void) {
    events_drop(&alarm_clock.source);
    if (server)
        MHD_stop_daemon(server);
    server = NULL;
}
