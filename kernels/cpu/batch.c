/* Sums a part of a batch, tile by tile. CUDA twin: cuda/batch_sums.cu. */
#include "kernels/cpu/batch.h"

#include "kernels/batch/atom_sum.h"
#include "kernels/batch/request.h"

#include <stdlib.h>
#include <string.h>

struct batch_lane {
    device_context *device;
    batch_part *part;
    batch_scratch scratch;
    phasor stride[PART_ATOMS];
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

static void solve_run_tile(const batch_part *part, batch_lane *lane, int tile) {
    const batch_system *system = &part->system[part->system_of_run_tile[tile]];
    double sums[SUMS] = {0};
    for (int slot = tile * TILE; slot < (tile + 1) * TILE; slot++) {
        if (batch_is_cancelled(part->request))
            return;
        wave_run run = {0};
        run.count = locate_run(system, slot - system->first_run_tile * TILE, run.index);
        if (run.count > 0) {
            for (int i = system->first_atom; i < system->first_atom + system->atoms; i++)
                add_to_structure(run.index, &part->atom[i], lane->stride[i], run.wave);
            solve_run(system, &run, sums);
        }
        lane->scratch.run[slot] = run;
    }
    memcpy(lane->scratch.run_tile_sums[tile], sums, sizeof sums);
}

static void sum_atom_tile(const batch_part *part, batch_scratch *scratch, int tile) {
    const batch_system *system = &part->system[part->system_of_atom_tile[tile]];
    const batch_results *results = &part->results;
    const int first = (tile - system->first_atom_tile) * TILE;
    double sums[SUMS] = {0};
    uint32_t flaw = NO_FLAW;
    for (int i = first; i < first + TILE && i < system->atoms && flaw == NO_FLAW; i++) {
        if (batch_is_cancelled(part->request))
            return;
        const atom_share all = sum_atom(part, system, scratch, i, 0, 1);
        const int atom = system->first_atom + i;
        bool fits = store_result(results, results->potentials, atom, all.potential);
        for (int c = 0; c < 3; c++)
            fits &= store_result(results, results->forces, 3 * atom + c, all.force[c]);
        for (int s = 0; s < SUMS; s++)
            sums[s] += all.sums[s];
        flaw = fits || all.flaw != NO_FLAW ? all.flaw : FLAW(i, RESULT_OVERFLOWS);
    }
    memcpy(scratch->atom_tile_sums[tile], sums, sizeof sums);
    scratch->atom_tile_flaw[tile] = flaw;
}

static void sum_tiles(void *argument) {
    batch_lane *lane = argument;
    const batch_part *part = lane->part;
    for (int i = 0; i < part->atoms; i++)
        lane->stride[i] = phasor_of(part->atom[i].place[2]);
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int tile = 0; tile < part->run_tiles; tile++)
            solve_run_tile(part, lane, tile);
#pragma omp for schedule(dynamic)
        for (int tile = 0; tile < part->atom_tiles; tile++)
            sum_atom_tile(part, &lane->scratch, tile);
    }
}

coulomb_status cpu_start_part(batch_lane *lane, batch_part *part, fault *why) {
    lane->part = part;
    cpu_run_parallel(lane->device, sum_tiles, lane);
    if (batch_is_cancelled(part->request)) /* some tiles have no sums */
        return FAIL_CANCELLED_BATCH(why);
    for (int s = 0; s < part->systems; s++) {
        for (int entry = 0; entry < TOTAL_ENTRIES; entry++)
            store_total(part, &lane->scratch, s, entry);
        part->flaw[s] = least_flaw(&part->system[s], &lane->scratch);
    }
    return COULOMB_OK;
}

coulomb_status cpu_await_part(batch_lane *lane, fault *why) {
    (void)lane, (void)why;
    return COULOMB_OK;
}
