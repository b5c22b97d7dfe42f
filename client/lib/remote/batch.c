/* Takes a batch to a daemon. */
#include "client/lib/remote/recovery.h"

#include <string.h>
#include <unistd.h>

/* Like connection_call, but remembers a request whose reply is still to come. */
static coulomb_status call(coulomb_connection *connection, message *request, message *reply,
                           int *fd, time_limit deadline, fault *why) {
    TRY(connection_send(connection, request, deadline, why));
    const coulomb_status status = connection_await(connection, request, reply, fd, deadline, why);
    if (status == COULOMB_E_TIMEOUT)
        connection->remote.overdue_batch_id = request->id;
    return status;
}

static coulomb_status reserve(coulomb_connection *connection, size_t bytes, time_limit deadline,
                              fault *why) {
    batch_region *memory = &connection->batch_memory;
    if (memory->base && memory->bytes >= bytes)
        return COULOMB_OK;
    batch_region_unmap(memory);
    message reply;
    int fd = -1;
    TRY(call(connection, &(message){.type = MESSAGE_RESERVE, .bytes = bytes}, &reply, &fd, deadline,
             why));
    if (fd < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "the shared region did not arrive; out of descriptors?");
    const coulomb_status status =
        batch_region_map(fd, reply.bytes > bytes ? reply.bytes : bytes, memory, why);
    close(fd);
    return status;
}

typedef struct batch_task {
    const message *request;
    const coulomb_batch *outputs;
} batch_task;

static coulomb_status evaluate(coulomb_connection *connection, void *subject, time_limit deadline,
                               fault *why) {
    const batch_task *task = subject;
    message reply, request = *task->request;
    request.shared = connection->remote.daemon.shares_regions;
    TRY(batch_check_header(&request, connection->server.max_atoms, why));
    while (connection->remote.overdue_batch_id) /* the daemon is still using the region */
        TRY(connection_pump(connection, deadline, why));
    if (request.shared) {
        TRY(reserve(connection, batch_region_bytes(&request), deadline, why));
        batch_region_store(&connection->batch_memory, &request);
        memset(request.array, 0, sizeof request.array);
    }
    TRY(call(connection, &request, &reply, NULL, deadline, why));
    return batch_fetch_outputs(connection, &request, request.shared ? NULL : &reply, task->outputs,
                               why);
}

coulomb_status remote_evaluate_batch(coulomb_connection *connection, const message *request,
                                     const coulomb_batch *outputs, fault *why) {
    return recovery_call(connection, evaluate, &(batch_task){request, outputs}, why);
}
