/* Sums a part of a batch: structure factors, then atoms, then totals. CPU twin: cpu/batch.c.
 *
 * A warp's lanes always share one system and read the same atom or run at the same time. Every sum
 * has a fixed order that depends on its system alone. */
#include "kernels/cuda/batch_sums.h"
#include "kernels/cuda/sums.cuh"

namespace {

constexpr int TILE_WARPS = 4; /* also an atom's results: three of force, and the potential */
constexpr int TILE_BLOCK = TILE_WARPS * WARP;
static_assert(TILE == WARP, "a tile's atoms or runs are the lanes of a warp");

/* A warp for each tile of runs, and a lane for each run. */
__global__ void __launch_bounds__(TILE_BLOCK)
    solve_run_tiles(const batch_part *__restrict__ part, batch_scratch *__restrict__ scratch) {
    __shared__ batch_atom shared_atom[TILE_WARPS][TILE];
    __shared__ phasor shared_stride[TILE_WARPS][TILE];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int tile = blockIdx.x * TILE_WARPS + warp;
    if (tile >= part->run_tiles)
        return;
    const batch_system *system = &part->system[part->system_of_run_tile[tile]];
    double index[3], sums[SUMS] = {};
    const int count = locate_run(system, (tile - system->first_run_tile) * TILE + lane, index);
    const int atoms = any_lane(count > 0) ? system->atoms : 0;

    phasor structure[RUN_LENGTH] = {};
    for (int first = 0; first < atoms; first += TILE) {
        const int staged = min((int)TILE, atoms - first);
        if (lane < staged) {
            const batch_atom atom = part->atom[system->first_atom + first + lane];
            shared_atom[warp][lane] = atom;
            shared_stride[warp][lane] = phasor_of(atom.place[2]);
        }
        sync_warp();
        for (int j = 0; j < staged; j++)
            add_to_structure(index, &shared_atom[warp][j], shared_stride[warp][j], structure);
        sync_warp();
    }

    wave_run *run = &scratch->run[tile * TILE + lane];
    run->count = count;
    if (count > 0) {
        UNROLLED
        for (int c = 0; c < 3; c++)
            run->index[c] = index[c];
        UNROLLED
        for (int n = 0; n < RUN_LENGTH; n++)
            run->wave[n] = structure[n];
        solve_run(system, run, sums);
    }
    UNROLLED
    for (int s = 0; s < SUMS; s++) {
        const double total = sum_over_lanes(sums[s]);
        if (lane == 0)
            scratch->run_tile_sums[tile][s] = total;
    }
}

/* A block for each tile of atoms, and a lane for each atom. The warps share out the runs and the
 * partners. */
__global__ void __launch_bounds__(TILE_BLOCK, 4)
    sum_atom_tiles(const batch_part *__restrict__ part, batch_scratch *__restrict__ scratch) {
    __shared__ batch_system shared_system;
    __shared__ double shared_result[TILE_WARPS][TILE_BLOCK]; /* forces, then potentials */
    __shared__ double shared_sums[TILE_WARPS][SUMS];
    __shared__ uint32_t shared_flaw;
    const int tile = blockIdx.x, thread = threadIdx.x, warp = thread / WARP, lane = thread % WARP;
    if (thread == 0) {
        shared_system = part->system[part->system_of_atom_tile[tile]];
        shared_flaw = NO_FLAW;
    }
    __syncthreads();
    const batch_system *system = &shared_system;
    const int first = (tile - system->first_atom_tile) * TILE;

    atom_share share = {{0}, 0, {0}, NO_FLAW};
    if (first + lane < system->atoms)
        share = sum_atom(part, system, scratch, first + lane, warp, TILE_WARPS);
    if (share.flaw != NO_FLAW)
        atomicMin(&shared_flaw, share.flaw);
    UNROLLED
    for (int c = 0; c < 3; c++)
        shared_result[warp][3 * lane + c] = share.force[c];
    shared_result[warp][3 * TILE + lane] = share.potential;
    UNROLLED
    for (int s = 0; s < SUMS; s++) {
        const double total = sum_over_lanes(share.sums[s]);
        if (lane == 0)
            shared_sums[warp][s] = total;
    }
    __syncthreads();

    /* Neighbouring threads write neighbouring values, since these cross the bus. */
    double result = 0, total = 0;
    for (int other = 0; other < TILE_WARPS; other++) {
        result += shared_result[other][thread];
        total += shared_sums[other][thread % SUMS];
    }
    const batch_results *results = &part->results;
    const bool is_force = thread < 3 * TILE;
    const int atom = first + (is_force ? thread / 3 : lane), start = system->first_atom + first;
    if (atom < system->atoms &&
        !store_result(results, is_force ? results->forces : results->potentials,
                      is_force ? 3 * start + thread : start + lane, result))
        atomicMin(&shared_flaw, FLAW(atom, RESULT_OVERFLOWS));
    if (thread < SUMS)
        scratch->atom_tile_sums[tile][thread] = total;
    __syncthreads();
    if (thread == 0)
        scratch->atom_tile_flaw[tile] = shared_flaw;
}

/* A thread for each total of each system. */
__global__ void __launch_bounds__(TILE_BLOCK)
    store_totals(const batch_part *__restrict__ part, const batch_scratch *__restrict__ scratch,
                 uint32_t *pinned_flaws) {
    const int thread = blockIdx.x * TILE_BLOCK + threadIdx.x;
    const int s = thread / TOTAL_ENTRIES, entry = thread % TOTAL_ENTRIES;
    if (s >= part->systems)
        return;
    store_total(part, scratch, s, entry);
    if (entry == 0)
        pinned_flaws[s] = least_flaw(&part->system[s], scratch);
}

} // namespace

cudaError_t launch_batch_sums(batch_part *pinned_part, const batch_part *device_part,
                              batch_scratch *device_scratch, cudaStream_t stream) {
    const int run_blocks = (pinned_part->run_tiles + TILE_WARPS - 1) / TILE_WARPS;
    const int atom_blocks = pinned_part->atom_tiles;
    const int total_blocks = (pinned_part->systems * TOTAL_ENTRIES + TILE_BLOCK - 1) / TILE_BLOCK;
    if (run_blocks > 0)
        solve_run_tiles<<<run_blocks, TILE_BLOCK, 0, stream>>>(device_part, device_scratch);
    if (atom_blocks > 0)
        sum_atom_tiles<<<atom_blocks, TILE_BLOCK, 0, stream>>>(device_part, device_scratch);
    store_totals<<<total_blocks, TILE_BLOCK, 0, stream>>>(device_part, device_scratch,
                                                          pinned_part->flaw);
    return cudaGetLastError();
}
