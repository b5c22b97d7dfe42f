/* The driver for daemons, and how a connection's requests meet their replies. */
#ifndef CLIENT_REMOTE_REMOTE_H
#define CLIENT_REMOTE_REMOTE_H

#include "client/lib/handles.h"

coulomb_status remote_open(coulomb_connection *connection, const coulomb_connect_options *options,
                           const char *endpoints, fault *why);

/* Shows the public calls the daemon that has been found. */
void remote_note_daemon(coulomb_connection *connection);

/* The driver's calls that have files of their own. */
coulomb_status remote_evaluate_batch(coulomb_connection *connection, const message *request,
                                     const coulomb_batch *outputs, fault *why);
coulomb_status remote_add(coulomb_system *system, const message *request, fault *why);
void remote_remove(coulomb_system *system, bool is_closing);
coulomb_status remote_set_parameters(coulomb_system *system, const message *request, fault *why);
coulomb_status remote_choose_route(coulomb_system *system, array_route *route, fault *why);
void remote_note_stored(coulomb_system *system, size_t bytes);
coulomb_status remote_submit(coulomb_system *system, fault *why);
coulomb_status remote_await(coulomb_system *system, coulomb_result *result, fault *why);

static inline bool step_is_done(const coulomb_system *system) {
    return region_is_done(system->memory.header, system->remote.ticket);
}

static inline bool connection_is_lost(const coulomb_connection *connection) {
    return connection->remote.lost.status != COULOMB_OK;
}

static inline bool system_is_resident(const coulomb_system *system) {
    return !connection_is_lost(system->connection) &&
           system->remote.generation == system->connection->remote.generation;
}

/* By when a running or private daemon must answer a hello that is sent now. */
time_limit connection_patience(coulomb_connection *connection);

/* Gives the request its id and sends it. NULL sends the doorbell. */
coulomb_status connection_send(coulomb_connection *connection, message *request,
                               time_limit deadline, fault *why);

/* Wakes the dispatcher. Should that fail, waiting for the step will find out why. */
void connection_ring(coulomb_connection *connection);

/* Sends a request and waits for its reply, which lasts until the connection next receives. An error
 * reply is a failure. The caller closes *fd unless that is -1; fd may be NULL. */
coulomb_status connection_call(coulomb_connection *connection, message *request, message *reply,
                               int *fd, time_limit deadline, fault *why);

/* The second half of connection_call, for a request that has been sent. */
coulomb_status connection_await(coulomb_connection *connection, const message *request,
                                message *reply, int *fd, time_limit deadline, fault *why);

/* Waits for one reply that no call is waiting for, and puts it where it belongs. */
coulomb_status connection_pump(coulomb_connection *connection, time_limit deadline, fault *why);

/* Takes the reply to a create or join, with the region that came with it. A system that has a
 * region keeps its address and its arrays. */
coulomb_status system_settle(coulomb_system *system, const message *reply, int fd, fault *why);

#endif
