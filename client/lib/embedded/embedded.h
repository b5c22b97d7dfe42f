/* The driver for an engine in this process. It has no thread: all happens within the public calls.
 */
#ifndef CLIENT_EMBEDDED_EMBEDDED_H
#define CLIENT_EMBEDDED_EMBEDDED_H

#include "client/lib/handles.h"

coulomb_status embedded_open(coulomb_connection *connection, const coulomb_connect_options *options,
                             fault *why);

/* The driver's calls that are about a system. */
coulomb_status embedded_add(coulomb_system *system, const message *request, fault *why);
void embedded_remove(coulomb_system *system, bool is_closing);
coulomb_status embedded_set_parameters(coulomb_system *system, const message *request, fault *why);
coulomb_status embedded_choose_route(coulomb_system *system, array_route *route, fault *why);
void embedded_note_stored(coulomb_system *system, size_t bytes);
coulomb_status embedded_submit(coulomb_system *system, fault *why);
coulomb_status embedded_await(coulomb_system *system, coulomb_result *result, fault *why);

#endif
