/* The threads that take batches through the engine, each one at a time. */
#include "kernels/engine/engine.h"
#include "server/daemon.h"
#include "server/scheduler/batch_desk.h"
#include "server/scheduler/turns.h"
#include "server/transport/events.h"

#include <stdlib.h>

void batch_desk_free(batch_desk *desk) {
    if (desk->is_pinned)
        engine_unpin(the_daemon.engine, desk->memory.base, desk->memory.bytes);
    const size_t bytes = desk->memory.bytes;
    batch_region_unmap(&desk->memory);
    account_give_back(desk->payer, RESOURCE_PINNED_MEMORY, bytes);
    free(desk);
}

static coulomb_status evaluate(batch_runner **runner, gate *turns, batch_desk *desk, fault *why) {
    if (desk->is_cancelled) /* while it was queued */
        return FAIL_CANCELLED_BATCH(why);
    if (!*runner)
        *runner = engine_new_batch_runner(the_daemon.engine);
    if (!*runner)
        return FAIL_MEMORY(why);
    if (!desk->is_pinned)
        TRY(engine_pin(the_daemon.engine, desk->memory.base, desk->memory.bytes, why));
    desk->is_pinned = true;
    const coulomb_batch batch = batch_in_region(&desk->memory, &desk->request);
    const batch_client client = {&desk->is_cancelled, turns, &desk->payer->device_quota};
    return engine_run_batch(*runner, &batch, &client, why);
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
