/* Between the CPU back end and a batch's stages, which are C++. */
#ifndef KERNELS_CPU_BATCH_STAGES_H
#define KERNELS_CPU_BATCH_STAGES_H

#include "kernels/batch/work.h"

#ifdef __cplusplus
extern "C" {
#endif

struct batch_lane;

void cpu_run_stages(const batch_work *work, const struct batch_lane *lane);

/* Takes a stage over its tiles on an OpenMP team, unless the batch is cancelled. */
void cpu_share_out(const struct batch_lane *lane, int tiling, int round,
                   void (*stage)(const batch_work *work, int tiling, int tile, int round));

#ifdef __cplusplus
}
#endif

#endif
