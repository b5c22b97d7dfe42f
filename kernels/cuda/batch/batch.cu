#include "kernels/cuda/batch/batch.h"

#include "kernels/cuda/batch/launches.cuh"

template void launches::run<count_atoms>(int, int) const;
template void launches::run<file_atoms>(int, int) const;
template void launches::run<fold_rows>(int, int) const;
template void launches::run<transform_meshes<float>>(int, int) const;
template void launches::run<transform_meshes<double>>(int, int) const;

constexpr int COPIERS = 128, WORDS_EACH = 8;

/* One launch serves all arrays, in the GPU's memory or pinned. Blocks follow them in their order.
 */
static __global__ void __launch_bounds__(COPIERS)
    copy_words(const __grid_constant__ batch_copies copies) {
    size_t first = (size_t)blockIdx.x * COPIERS * WORDS_EACH;
    int k = 0;
    for (; first >= copies.each[k].words; k++)
        first -= (copies.each[k].words + COPIERS * WORDS_EACH - 1) / (COPIERS * WORDS_EACH) *
                 (COPIERS * WORDS_EACH);
    const uint32_t *from = (const uint32_t *)copies.each[k].from;
    uint32_t held[WORDS_EACH];
    first += threadIdx.x;
    UNROLLED
    for (int n = 0; n < WORDS_EACH; n++)
        held[n] =
            from && first + n * COPIERS < copies.each[k].words ? from[first + n * COPIERS] : 0;
    UNROLLED
    for (int n = 0; n < WORDS_EACH; n++)
        if (first + n * COPIERS < copies.each[k].words)
            ((uint32_t *)copies.each[k].to)[first + n * COPIERS] = held[n];
}

cudaError_t launch_batch_copies(const batch_copies *copies, cudaStream_t stream) {
    int blocks = 0;
    for (int k = 0; k < copies->count; k++)
        blocks += tiles_for((int64_t)copies->each[k].words, COPIERS * WORDS_EACH);
    if (blocks > 0)
        copy_words<<<blocks, COPIERS, 0, stream>>>(*copies);
    return cudaGetLastError();
}

cudaError_t launch_batch_work(const batch_work *work, cudaStream_t stream,
                              const side_stream *aside) {
    const launches tiles = {*work, stream, *aside};
    if (!work->plans)
        run_survey(*work, tiles);
    else if (work->arrays.order == 0)
        launch_sums<0>(tiles);
    else if (work->arrays.order == 1)
        launch_sums<1>(tiles);
    else
        launch_sums<2>(tiles);
    return cudaGetLastError();
}
