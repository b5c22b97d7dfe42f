#include "kernels/cpu/batch.h"

#include "kernels/cpu/batch_stages.h"
#include "kernels/cpu/context.h"

#include <stdlib.h>
#include <string.h>

/* Its work ends before the call that starts it returns. */
struct batch_lane {
    device_context *device;
    const batch_work *work;
    const atomic_bool *cancelled;
};

coulomb_status cpu_open_lane(device_context *device, batch_lane **out, fault *why) {
    *out = malloc(sizeof **out);
    if (!*out)
        return FAIL_MEMORY(why);
    (*out)->device = device;
    return COULOMB_OK;
}

void cpu_close_lane(batch_lane *lane) {
    free(lane);
}

void cpu_begin_batch(batch_lane *lane, void *const *stream, const atomic_bool *cancelled) {
    (void)stream;
    lane->cancelled = cancelled;
}

static bool is_cancelled(const batch_lane *lane) {
    return atomic_load_explicit(lane->cancelled, memory_order_relaxed);
}

coulomb_status cpu_allocate(batch_lane *lane, size_t bytes, void **out, fault *why) {
    (void)lane;
    *out = malloc(bytes);
    return *out ? COULOMB_OK : FAIL_MEMORY(why);
}

void cpu_release(batch_lane *lane, void *memory) {
    (void)lane;
    free(memory);
}

coulomb_status cpu_start_copies(batch_lane *lane, const batch_copies *copies, fault *why) {
    (void)why;
    const size_t piece = 1 << 22; /* clearing a large mesh takes seconds */
    for (int k = 0; k < copies->count; k++) {
        const size_t bytes = copies->each[k].words * sizeof(uint32_t);
        char *to = copies->each[k].to;
        const char *from = copies->each[k].from;
        for (size_t done = 0; done < bytes && !is_cancelled(lane); done += piece) {
            const size_t size = bytes - done < piece ? bytes - done : piece;
            if (from)
                memcpy(to + done, from + done, size);
            else
                memset(to + done, 0, size);
        }
    }
    return COULOMB_OK;
}

void cpu_share_out(const batch_lane *lane, int tiling, int round,
                   void (*stage)(const batch_work *work, int tiling, int tile, int round)) {
    const int tiles = lane->work->tiles[tiling];
#pragma omp parallel for schedule(dynamic, tiles / 256 + 1) if (tiles > 1)
    for (int tile = 0; tile < tiles; tile++)
        if (!is_cancelled(lane))
            stage(lane->work, tiling, tile, round);
}

static void run_stages(void *lane) {
    cpu_run_stages(((const batch_lane *)lane)->work, lane);
}

coulomb_status cpu_start_work(batch_lane *lane, const batch_work *work, fault *why) {
    (void)why;
    lane->work = work;
    cpu_run_parallel(lane->device, run_stages, lane);
    return COULOMB_OK;
}

coulomb_status cpu_await_lane(batch_lane *lane, fault *why) {
    (void)lane, (void)why;
    return COULOMB_OK;
}
