/* The order of a batch's stages, on every back end. A back end's runner has a member
 * run<stage>(tiling, round), which takes that stage over all such tiles after the earlier ones. One
 * that has floats can also fork a runner, whose stages go on beside its own until it joins them. */
#ifndef KERNELS_BATCH_STAGES_PIPELINE_H
#define KERNELS_BATCH_STAGES_PIPELINE_H

#include "kernels/batch/stages/fourier.h"
#include "kernels/batch/stages/sites.h"
#include "kernels/batch/stages/survey.h"

template <typename runner>
void run_folds(const batch_work &work, const runner &tiles) {
    for (int64_t apart = 1; apart == 1 || apart < work.most_rows; apart *= FOLDED_ROWS)
        tiles.template run<fold_rows>(FOLD_TILES, (int)apart);
}

template <typename runner>
void run_survey(const batch_work &work, const runner &tiles) {
    tiles.template run<survey_atoms>(ATOM_TILES, 0);
    run_folds(work, tiles);
}

template <typename kind, typename runner>
void run_flavour(const batch_work &work, const runner &tiles) {
    using transforms = transform_meshes<typename kind::real>;
    tiles.template run<count_atoms>(ATOM_TILES, 0);
    tiles.template run<start_bins<flavour<typename kind::real, kind::order, 0>>>(COLUMN_TILES, 0);
    tiles.template run<file_atoms>(ATOM_TILES, 0);
    tiles.template run<place_atoms<kind>>(ATOM_TILES, 0);
    if constexpr (kind::may_be_plain)
        tiles.fork(PLAIN_TILES).template run<sum_plain_pairs<kind>>(PLAIN_TILES, 0);
    tiles.template run<solve_waves<kind>>(WAVE_TILES, 0);
    tiles.template run<spread_sites<kind>>(STENCIL_TILES, 0);
    for (int pass = 0; pass < work.most_passes; pass++)
        tiles.template run<transforms>(MESH_TILES, pass);
    tiles.template run<solve_meshes<flavour<typename kind::real, kind::order, 0>>>(MESH_TILES, 0);
    for (int pass = 0; pass < work.most_passes; pass++)
        tiles.template run<transforms>(MESH_TILES, MOST_PASSES + pass);
    if constexpr (kind::may_be_plain)
        tiles.join(PLAIN_TILES);
    tiles.template run<sum_sites<kind>>(ATOM_TILES, 0);
    run_folds(work, tiles);
}

template <typename real, int order, typename runner>
void run_sums(const batch_work &work, const runner &tiles) {
    if (work.arrays.rank == 0)
        run_flavour<flavour<real, order, 0>>(work, tiles);
    else if (work.arrays.rank == 1)
        run_flavour<flavour<real, order, 1>>(work, tiles);
    else
        run_flavour<flavour<real, order, 2>>(work, tiles);
}

#endif
