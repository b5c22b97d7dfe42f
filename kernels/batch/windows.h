/* The fitted windows of the method esp, as a batch's stages read them. */
#ifndef KERNELS_BATCH_WINDOWS_H
#define KERNELS_BATCH_WINDOWS_H

#include "kernels/batch/work.h"
#include "kernels/tables/window_rungs.h"

/* Of a fitted rung of the Gaussian split, with an order from LEAST_WINDOW_ORDER to WINDOW_ORDER. It
 * lasts as long as the process. */
const batch_window *batch_window_of(const window_rung *rung);

enum { LEAST_WINDOW_ORDER = 5 };

#endif
