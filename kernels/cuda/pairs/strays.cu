/* Adds what parking the strays has changed; cuda/io/load.cu parks them. A block for each stray
 * meets all the atoms, and in the further blocks each of the other atoms meets the strays.
 * CPU twin: cpu/strays.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/math/strays.h"

namespace {

template <typename real>
HOST_DEVICE void meet(const device_job &job, const device_channel &channel, int index, int j,
                      double field[4], double sums[SUMS]) {
    const int own = job.strays.group_of_atom[index], other = job.strays.group_of_atom[j];
    if (own == other)
        return;
    const device_atom<real> here = atoms_of<real>(channel)[index],
                            there = atoms_of<real>(channel)[j];
    double apart[3];
    for (int c = 0; c < 3; c++)
        apart[c] = (double)(signed_turn<real>)(here.s[c] - there.s[c]) * turn_unit<real>;
    if (!add_stray_pair(&job.strays.rule, &geometry_of(channel), apart, job.stray_shift[own],
                        job.stray_shift[other], there.charge, field, sums))
        report(channel, PROBLEM(PROBLEM_ESCAPED, 0, 0));
}

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    sum_strays(const __grid_constant__ device_job job, int pass) {
    __shared__ double of_warp[WARPS][4];
    const device_channel &channel = job.channel[pass];
    const bool is_for_stray = blockIdx.x < job.strays.count;
    const int index = is_for_stray ? job.strays.atom[blockIdx.x]
                                   : (blockIdx.x - job.strays.count) * BLOCK + threadIdx.x;
    const bool is_own = is_for_stray || (index < channel.atoms && !job.strays.group_of_atom[index]);
    double field[4] = {}, sums[SUMS] = {};
    if (is_for_stray) {
        for (int j = threadIdx.x; j < channel.atoms; j += BLOCK)
            meet<real>(job, channel, index, j, field, sums);
        for (int c = 0; c < 4; c++) {
            field[c] = sum_over_lanes(field[c]);
            if (threadIdx.x % WARP == 0)
                of_warp[threadIdx.x / WARP][c] = field[c];
        }
        __syncthreads();
        for (int c = 0; c < 4; c++)
            for (int warp = 1; warp < WARPS; warp++)
                field[c] += of_warp[warp][c];
    } else if (is_own) {
        for (int n = 0; n < job.strays.count; n++)
            meet<real>(job, channel, index, job.strays.atom[n], field, sums);
    }
    if (is_for_stray ? threadIdx.x == 0 : is_own)
        static_cast<device_field<real> *>(channel.strays.field)[index] = {
            {(real)field[0], (real)field[1], (real)field[2], (real)field[3]}};
    const double share = is_own ? 0.5 * atoms_of<real>(channel)[index].charge : 0;
    for (double &sum : sums)
        sum *= share;
    write_sum_row(sums, channel.strays.rows);
}

} // namespace

int stray_row_count(const device_channel *channel, int strays) {
    return strays + blocks_for(channel->atoms, BLOCK);
}

cudaError_t launch_strays(const device_job *job, int pass, cudaStream_t stream) {
    const device_channel &channel = job->channel[pass];
    return with_precision(channel, [&](auto zero) {
        sum_strays<decltype(zero)><<<channel.strays.row_count, BLOCK, 0, stream>>>(*job, pass);
    });
}
