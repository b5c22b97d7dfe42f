#include "server/transport/batches.h"

#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/scheduler/batch_desk.h"
#include "server/transport/shared_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int in_flight;

int batches_in_flight(void) {
    return in_flight;
}

bool batches_has_one_in_flight(const client *owner) {
    return owner->desk && owner->desk->is_in_flight;
}

size_t batches_region_bytes(const client *owner) {
    return owner->desk ? owner->desk->memory.bytes : 0;
}

/* Only unpinning needs a worker, so a client cannot pile up regions behind a long batch. */
static void discard(batch_desk *desk) {
    if (desk->is_pinned)
        inbox_post(&the_daemon.batch_workers, &desk->mail, NOTE_FREE_DESK, NULL);
    else
        batch_desk_free(desk);
}

void batches_drop(client *owner) {
    batch_desk *desk = owner->desk;
    if (!desk)
        return;
    owner->desk = NULL;
    desk->owner = NULL;
    desk->is_cancelled = true;
    if (!desk->is_in_flight)
        discard(desk);
}

/* With fd -1 the new region is private. On failure the old one stays. */
static coulomb_status replace_desk(client *owner, int fd, size_t bytes, fault *why) {
    TRY(account_take(owner->payer, RESOURCE_PINNED_MEMORY, bytes, why));
    batch_desk *desk = calloc(1, sizeof *desk);
    const coulomb_status status =
        desk ? batch_region_map(fd, bytes, &desk->memory, why) : FAIL_MEMORY(why);
    if (status != COULOMB_OK) {
        account_give_back(owner->payer, RESOURCE_PINNED_MEMORY, bytes);
        free(desk);
        return status;
    }
    desk->is_shared = fd >= 0;
    desk->payer = owner->payer;
    desk->owner = owner;
    batches_drop(owner);
    owner->desk = desk;
    client_note_regions(owner);
    return COULOMB_OK;
}

static coulomb_status check_idle(const client *from, fault *why) {
    return batches_has_one_in_flight(from)
               ? FAIL(why, COULOMB_E_STATE, "the connection already has a batch in flight")
               : COULOMB_OK;
}

coulomb_status batches_reserve(client *from, const message *request, fault *why) {
    if (!from->via->can_share)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "'reserve' needs a unix: endpoint");
    if (request->bytes > batch_region_most_bytes())
        return FAIL(why, COULOMB_E_LIMIT,
                    "a batch region of %" PRIu64 " bytes is past the limit of %zu", request->bytes,
                    batch_region_most_bytes());
    TRY(check_idle(from, why));
    const size_t bytes = batch_region_roomy_bytes(request->bytes);
    int fd = -1;
    coulomb_status status = shared_file_make(bytes, &fd, why);
    if (status == COULOMB_OK)
        status = replace_desk(from, fd, bytes, why);
    if (status == COULOMB_OK)
        client_reply(from, &(message){.type = MESSAGE_RESERVE, .id = request->id, .bytes = bytes},
                     fd);
    if (fd >= 0)
        close(fd);
    return status;
}

static coulomb_status check_shared(const client *from, const message *request, fault *why) {
    for (int i = 0; i < BATCH_INPUTS; i++)
        if (request->array[batch_inputs[i]].data)
            return FAIL(why, COULOMB_E_INVALID, "a shared batch has its '%s' in the region",
                        array_kinds[batch_inputs[i]].name);
    const size_t bytes = batch_region_bytes(request);
    if (!from->desk || !from->desk->is_shared || from->desk->memory.bytes < bytes)
        return FAIL(why, COULOMB_E_STATE, "this shared batch needs a 'reserve' of %zu bytes first",
                    bytes);
    return COULOMB_OK;
}

/* Does in the region what a local client does for itself. */
static coulomb_status store_arrays(client *from, const message *request, fault *why) {
    TRY(batch_check_inputs(request, why));
    const size_t bytes = batch_region_bytes(request);
    if (!from->desk || from->desk->memory.bytes < bytes)
        TRY(replace_desk(from, -1, batch_region_roomy_bytes(bytes), why));
    batch_region_store(&from->desk->memory, request);
    return COULOMB_OK;
}

coulomb_status batches_begin(client *from, const message *request, fault *why) {
    TRY(batch_check_header(request, the_daemon.settings.max_atoms, why));
    TRY(check_idle(from, why));
    TRY(request->shared ? check_shared(from, request, why) : store_arrays(from, request, why));
    batch_desk *desk = from->desk;
    desk->request = *request;
    memset(desk->request.array, 0, sizeof desk->request.array);
    desk->is_in_flight = true;
    in_flight++;
    the_counters.batches++;
    inbox_post(&the_daemon.batch_workers, &desk->mail, NOTE_BATCH, NULL);
    return COULOMB_OK;
}

void batches_end(note *mail) {
    batch_desk *desk = OWNER_OF(mail, batch_desk, mail);
    const message *request = &desk->request;
    desk->is_in_flight = false;
    in_flight--;
    if (!desk->owner) {
        discard(desk);
        return;
    }
    if (desk->failure.status != COULOMB_OK) {
        client_refuse(desk->owner, request->id, &desk->failure);
        return;
    }
    const array_shape shape = batch_shape(request);
    message reply = {.type = MESSAGE_BATCH, .id = request->id};
    for (int n = 0; n < BATCH_OUTPUTS && !request->shared; n++) {
        const array_name name = batch_outputs[n];
        if (request->outputs >> n & 1)
            reply.array[name] = span_of(batch_region_array(&desk->memory, request, name),
                                        array_bytes(name, &shape));
    }
    client_reply(desk->owner, &reply, -1);
}
