/* A batch's stages for the CPU, which has one lane to a tile. CUDA twin: cuda/batch/launches.cuh.
 */
#include "kernels/cpu/batch_stages.h"

#include "kernels/batch/stages/pipeline.h"

namespace {

template <typename stage>
void run_tile(const batch_work *work, int tiling, int tile, int round) {
    stage::run(find_tile(*work, tiling, tile, 0, round));
}

/* Most batches spend their time in these two. Inlining every stage would take minutes. */
template <>
__attribute__((flatten)) void run_tile<sum_sites<flavour<double, 0, 0>>>(const batch_work *work,
                                                                         int tiling, int tile,
                                                                         int round) {
    sum_sites<flavour<double, 0, 0>>::run(find_tile(*work, tiling, tile, 0, round));
}

template <>
__attribute__((flatten)) void run_tile<sum_sites<flavour<double, 1, 0>>>(const batch_work *work,
                                                                         int tiling, int tile,
                                                                         int round) {
    sum_sites<flavour<double, 1, 0>>::run(find_tile(*work, tiling, tile, 0, round));
}

struct team {
    const batch_lane *lane;

    template <typename stage>
    void run(int tiling, int round) const {
        cpu_share_out(lane, tiling, round, run_tile<stage>);
    }
};

} // namespace

void cpu_run_stages(const batch_work *work, const batch_lane *lane) {
    const team tiles = {lane};
    if (!work->plans)
        run_survey(*work, tiles);
    else if (work->arrays.order == 0)
        run_sums<double, 0>(*work, tiles);
    else if (work->arrays.order == 1)
        run_sums<double, 1>(*work, tiles);
    else
        run_sums<double, 2>(*work, tiles);
}
