/* Creates, joins, changes and destroys systems on a daemon. */
#include "client/lib/remote/recovery.h"

#include <stdlib.h>
#include <unistd.h>

/* Destroying cannot fail, so it does not wait long for a daemon that is stuck. */
static const double destroy_timeout = 1;

/* Sharing is asked for once, so a caller's short timeout must not be what refuses it. */
static const double share_timeout = 15;

coulomb_status system_settle(coulomb_system *system, const message *reply, int fd, fault *why) {
    const bool is_shared = system->connection->remote.daemon.shares_regions;
    if (is_shared && fd < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "the shared region did not arrive; out of descriptors?");
    region fresh;
    TRY(region_map(is_shared ? fd : -1, system->memory.shape, &fresh, why));
    if (system->memory.header)
        TRY(region_replace(&system->memory, &fresh, why));
    else
        system->memory = fresh;
    system->remote.ticket = system->phase != STEP_NONE;
    system->remote.token = reply->system;
    system->plan = reply->plan;
    system->remote.generation = system->connection->remote.generation;
    return COULOMB_OK;
}

typedef struct errand {
    coulomb_system *system;
    const message *request;
} errand;

static coulomb_status take_shape(coulomb_system *system, const message *source, fault *why) {
    system->atoms = source->atoms;
    system->members = source->members;
    system->memory.shape = source->members ? message_patch_shape(source) : message_shape(source);
    TRY(validate_counts(source->group_count, MAX_ATOMS, 0, why));
    return validate_counts(source->atoms, MAX_ATOMS, 0, why);
}

static coulomb_status create(coulomb_connection *connection, void *subject, time_limit deadline,
                             fault *why) {
    const errand *task = subject;
    coulomb_system *system = task->system;
    message reply, request = *task->request;
    request.shared = connection->remote.daemon.shares_regions;
    int fd = -1;
    TRY(validate_counts(request.atoms, connection->server.max_atoms, 0, why));
    if (connection->remote.recovers)
        TRY(recovery_keep_origin(system, &request, why));
    TRY(connection_call(connection, &request, &reply, &fd, deadline, why));
    system->remote.token = reply.system; /* so that it is destroyed if the rest fails */
    system->remote.generation = connection->remote.generation;
    coulomb_status status =
        take_shape(system, request.type == MESSAGE_CREATE ? &request : &reply, why);
    if (status == COULOMB_OK)
        status = system_settle(system, &reply, fd, why);
    if (fd >= 0)
        close(fd);
    if (status != COULOMB_OK || request.shared)
        return status;
    const step_inputs first = message_inputs(&request);
    if (system->members)
        region_store_common(&system->memory, &first);
    else
        region_store_inputs(&system->memory, &first);
    return COULOMB_OK;
}

coulomb_status remote_add(coulomb_system *system, const message *request, fault *why) {
    return recovery_call(system->connection, create, &(errand){system, request}, why);
}

static coulomb_status change(coulomb_connection *connection, void *subject, time_limit deadline,
                             fault *why) {
    const errand *task = subject;
    if (!system_is_resident(task->system)) /* only a daemon can tell whether the values are valid */
        TRY(recovery_restore(task->system, deadline, why));
    message reply, request = *task->request;
    request.system = task->system->remote.token;
    const coulomb_status status =
        connection_call(connection, &request, &reply, NULL, deadline, why);
    if (status == COULOMB_E_TIMEOUT) /* the daemon may yet make the change */
        (void)FAIL(&connection->remote.lost, COULOMB_E_DISCONNECTED,
                   "the daemon was given up, since it did not take new parameters in time");
    return status;
}

coulomb_status remote_set_parameters(coulomb_system *system, const message *request, fault *why) {
    const bool recovers = system->connection->remote.recovers;
    if (recovers)
        TRY(recovery_make_room(system, request, why));
    TRY(recovery_call(system->connection, change, &(errand){system, request}, why));
    if (recovers)
        recovery_follow_parameters(system, request);
    return COULOMB_OK;
}

void remote_remove(coulomb_system *system, bool is_closing) {
    coulomb_connection *connection = system->connection;
    message reply, request = {.type = MESSAGE_DESTROY, .system = system->remote.token};
    fault ignored;
    region_unmap(&system->memory);
    free(system->remote.origin_arrays);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        free(system->remote.added_arrays[name]);
    if (!is_closing && system_is_resident(system) &&
        connection_check(connection, &ignored) == COULOMB_OK)
        connection_call(connection, &request, &reply, NULL,
                        time_limit_in(&connection->clock, destroy_timeout), &ignored);
}

/* It fails if the daemon is of release 1.0, on a GPU that is out of this one's reach, or full. */
static void ask_for_twins(coulomb_system *system) {
    coulomb_connection *connection = system->connection;
    message reply, request = {.type = MESSAGE_SHARE, .system = system->remote.token};
    int fd = -1;
    fault ignored;
    system->remote.twins_generation = connection->remote.generation;
    if (connection_call(connection, &request, &reply, &fd,
                        time_limit_in(&connection->clock, share_timeout), &ignored) != COULOMB_OK ||
        fd < 0)
        return;
    device_arrays_share(&system->on_device, fd, reply.bytes, &ignored);
    close(fd);
}

coulomb_status remote_choose_route(coulomb_system *system, array_route *route, fault *why) {
    const bool is_resident = system_is_resident(system);
    if (!is_resident || system->remote.twins_generation != system->remote.generation) {
        TRY(device_arrays_unshare(&system->on_device, why));
        if (is_resident && system->connection->meets_gpu && !system->members)
            ask_for_twins(system);
    }
    *route = system->on_device.shared.base ? ROUTE_SHARED : ROUTE_COPIED;
    return COULOMB_OK;
}
