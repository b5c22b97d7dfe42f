/* The threads that take batches through the engine, each one at a time. */
#include "kernels/batch/cancellation.h"
#include "server/daemon.h"
#include "server/scheduler/batch_desk.h"
#include "server/scheduler/turns.h"
#include "server/transport/events.h"

#include <stdlib.h>

void batch_desk_free(batch_desk *desk) {
    if (desk->is_pinned)
        engine_unpin(desk->memory.base, desk->memory.bytes);
    const size_t bytes = desk->memory.bytes;
    batch_region_unmap(&desk->memory);
    account_give_back(desk->payer, RESOURCE_PINNED_MEMORY, bytes);
    free(desk);
}

static void *array_of(const batch_desk *desk, array_name name) {
    return batch_region_array(&desk->memory, &desk->request, name);
}

static void *output_of(const batch_desk *desk, uint32_t bit, array_name name) {
    return desk->request.outputs & bit ? array_of(desk, name) : NULL;
}

static coulomb_status evaluate(batch_runner **runner, gate *turns, batch_desk *desk, fault *why) {
    if (desk->is_cancelled) /* while it was queued */
        return FAIL_CANCELLED_BATCH(why);
    if (!*runner)
        *runner = engine_new_batch_runner();
    if (!*runner)
        return FAIL_MEMORY(why);
    if (!desk->is_pinned)
        TRY(engine_pin(desk->memory.base, desk->memory.bytes, why));
    desk->is_pinned = true;
    const message *asked = &desk->request;
    const batch_request request = {
        .systems = (int)asked->systems,
        .atoms = (int)asked->atoms,
        .array_type = asked->array_type,
        .coulomb_constant = asked->coulomb_constant,
        .tolerance = asked->tolerance > 0 ? asked->tolerance : DEFAULT_TOLERANCE,
        .atom_counts = array_of(desk, ARRAY_ATOM_COUNTS),
        .boundaries = array_of(desk, ARRAY_BOUNDARIES),
        .cells = array_of(desk, ARRAY_CELLS),
        .positions = array_of(desk, ARRAY_POSITIONS),
        .charges = array_of(desk, ARRAY_CHARGES),
        .forces = output_of(desk, BATCH_FORCES, ARRAY_FORCES),
        .potentials = output_of(desk, BATCH_POTENTIALS, ARRAY_POTENTIALS),
        .energies = output_of(desk, BATCH_ENERGIES, ARRAY_ENERGIES),
        .virials = output_of(desk, BATCH_VIRIALS, ARRAY_VIRIALS),
        .cancelled = &desk->is_cancelled,
        .turns = turns,
    };
    return engine_run_batch(*runner, &request, why);
}

void *batch_worker_run(void *box) {
    batch_runner *runner = NULL;
    turn_taker turns = turns_new_taker();
    for (note *task; (task = inbox_await(box, &the_daemon.is_stopping, NULL));) {
        batch_desk *desk = OWNER_OF(task, batch_desk, mail);
        if (task->kind == NOTE_FREE_DESK) {
            batch_desk_free(desk);
            continue;
        }
        desk->failure.status = evaluate(&runner, &turns.entrance, desk, &desk->failure);
        exit_if_device_is_broken(&desk->failure);
        inbox_post(&the_daemon.front, &desk->mail, NOTE_BATCHED, NULL);
    }
    turns_forget(&turns);
    engine_free_batch_runner(runner);
    return NULL;
}
