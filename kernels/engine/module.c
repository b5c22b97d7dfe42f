#include "kernels/engine/module.h"

__attribute__((visibility("default"))) const engine_calls coulombd_engine = {
    .version = COULOMB_VERSION,
    .open = engine_open,
    .close = engine_close,
    .rest = engine_rest,
    .is_broken = engine_is_broken,
    .take_pinned = engine_take_pinned,
    .give_pinned = engine_give_pinned,
    .create = engine_create,
    .destroy = engine_destroy,
    .summarise = engine_summarise,
    .report = engine_report,
    .begin_step = engine_begin_step,
    .launch = engine_launch,
    .poll = engine_poll,
    .replan = engine_replan,
    .step_notes = engine_step_notes,
    .forward_positions = engine_forward_positions,
    .new_batch_runner = engine_new_batch_runner,
    .free_batch_runner = engine_free_batch_runner,
    .run_batch = engine_run_batch,
};
