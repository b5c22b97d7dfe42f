/* The engine as a module, which the client library loads for the endpoint "embedded". */
#ifndef KERNELS_ENGINE_MODULE_H
#define KERNELS_ENGINE_MODULE_H

#include "kernels/engine/engine.h"

#define ENGINE_CALL(name) __typeof__(&engine_##name) name

typedef struct engine_calls {
    char version[32];
    ENGINE_CALL(open);
    ENGINE_CALL(close);
    ENGINE_CALL(rest);
    ENGINE_CALL(is_broken);
    ENGINE_CALL(take_pinned);
    ENGINE_CALL(give_pinned);
    ENGINE_CALL(create);
    ENGINE_CALL(destroy);
    ENGINE_CALL(set_parameters);
    ENGINE_CALL(summarise);
    ENGINE_CALL(report);
    ENGINE_CALL(begin_step);
    ENGINE_CALL(launch);
    ENGINE_CALL(poll);
    ENGINE_CALL(replan);
    ENGINE_CALL(step_notes);
    ENGINE_CALL(forward_positions);
    ENGINE_CALL(new_batch_runner);
    ENGINE_CALL(free_batch_runner);
    ENGINE_CALL(run_batch);
} engine_calls;

#define ENGINE_SYMBOL "coulombd_engine"

#endif
