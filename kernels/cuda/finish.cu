/* Gathers the mesh's field, adds the other terms, and writes the outputs over the bus.
 * CPU twins: cpu/mesh.c and cpu/step.c.
 *
 * It takes the atoms in the caller's order. That costs the gather its locality, but lets it run
 * while earlier atoms' forces cross the bus, which takes longer. A group of lanes shares an atom:
 * neighbouring lanes read along z, the contiguous axis, and then take one output each. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"

namespace {

template <int ORDER>
constexpr int LANES = ORDER <= 4   ? 4
                      : ORDER <= 8 ? 8
                                   : 16;

/* Returns the field's component for lanes 0 to 2 of a group, and the potential for the others. */
template <typename real, int ORDER>
SHARED real gather(const device_job &job, const device_atom<real> &atom, int lane) {
    const int own = min(lane, ORDER - 1);
    const real *row = static_cast<const real *>(job.window) + own * (ORDER + 1);
    int node[3];
    real weight[3], slope[3], to_cartesian[3];
    for (int axis = 0; axis < 3; axis++) {
        real offset;
        node[axis] = locate(job, atom, axis, &offset) + own;
        node[axis] -= node[axis] >= job.grid[axis] ? job.grid[axis] : 0;
        window_at(row, ORDER, offset, &weight[axis], &slope[axis]);
        to_cartesian[axis] =
            job.grid[axis] * (real)job.state->step.geometry.reciprocal[3 * axis + min(lane, 2)];
    }
    const auto from_lane = [](auto value, int source) {
        return __shfl_sync(WHOLE_WARP, value, source, LANES<ORDER>);
    };
    int y_place[ORDER];
    real y_weight[ORDER], y_slope[ORDER];
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        y_place[j] = from_lane(node[1], j) * job.grid[2] + node[2];
        y_weight[j] = from_lane(weight[1], j);
        y_slope[j] = from_lane(slope[1], j);
    }

    real value = 0, along_x = 0, along_y = 0;
#pragma unroll(ORDER <= 6 ? ORDER : 2)
    for (int i = 0; i < ORDER; i++) {
        const real *plane = static_cast<const real *>(job.real_grid) +
                            from_lane(node[0], i) * job.grid[1] * job.grid[2];
        real plain = 0, sloped = 0;
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            const real potential = __ldg(plane + y_place[j]);
            plain += y_weight[j] * potential;
            sloped += y_slope[j] * potential;
        }
        const real x_weight = from_lane(weight[0], i);
        value += x_weight * plain;
        along_x += from_lane(slope[0], i) * plain;
        along_y += x_weight * sloped;
    }

    const real z_weight = lane < ORDER ? weight[2] : 0, z_slope = lane < ORDER ? slope[2] : 0;
    const real along[3] = {sum_over_lanes<LANES<ORDER>>(along_x * z_weight),
                           sum_over_lanes<LANES<ORDER>>(along_y * z_weight),
                           sum_over_lanes<LANES<ORDER>>(value * z_slope)};
    const real potential = sum_over_lanes<LANES<ORDER>>(value * z_weight);
    return lane < 3 ? -dot(along, to_cartesian) : potential;
}

/* Returns whether the value fits. */
SHARED bool stage(const device_job &job, uint4 *shared_array, int slot, double value) {
    if (job.io.array_type == COULOMB_FLOAT32)
        return isfinite(reinterpret_cast<float *>(shared_array)[slot] = (float)value);
    return isfinite(reinterpret_cast<double *>(shared_array)[slot] = value);
}

/* Writes the block's part of an array in whole vectors; the array's padding takes the excess. */
SHARED void send(const device_job &job, const uint4 *shared_array, void *host_array, int per_block,
                 int total) {
    const int per_vector = job.io.array_type == COULOMB_FLOAT32 ? 4 : 2;
    const int first = blockIdx.x * per_block;
    if (threadIdx.x * per_vector < min(per_block, total - first))
        static_cast<uint4 *>(host_array)[first / per_vector + threadIdx.x] =
            shared_array[threadIdx.x];
}

/* Adds the block's part of the forces' squares, as a whole number so that order does not matter. */
SHARED void count_force_squares(const device_job &job, const float *shared_of_warp) {
    float squares = 0;
    for (int warp = 0; warp < WARPS; warp++)
        squares += shared_of_warp[warp];
    const double least = least_force_squares(&job.state->step, &job.state->charges, job.atoms);
    if (least > 0)
        atomicAdd(&job.state->force_shares,
                  (unsigned long long)(fmin(squares / least, 1.0) * WHOLE_FORCE_SHARE));
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK) finish_atoms(const __grid_constant__ device_job job) {
    constexpr int ATOMS = BLOCK / LANES<ORDER>;
    __shared__ uint4 shared_forces[3 * ATOMS / 2], shared_potentials[ATOMS / 2];
    __shared__ float shared_squares[WARPS];
    const device_state &state = *job.state;
    const int lane = threadIdx.x % LANES<ORDER>, slot = threadIdx.x / LANES<ORDER>;
    const int index = min(blockIdx.x * ATOMS + slot, job.atoms - 1);
    const device_atom<real> atom = atoms_of<real>(job)[index];
    const bool wants_potentials = state.step.flags & STEP_POTENTIALS;
    const bool watches_forces = state.step.least_force > 0;
    const bool has_failed = state.problem < PROBLEM(PROBLEM_OVERFLOW, 0, 0);

    real sum = 0;
    if constexpr (ORDER > 0)
        sum = gather<real, ORDER>(job, atom, lane);
    if (has_failed)
        return;
    if (job.pair_field && lane < 4)
        sum += static_cast<const device_field<real> *>(job.pair_field)[index].entry[lane];
    if (job.wave_field && lane < 4)
        sum += static_cast<const device_field<real> *>(job.wave_field)[index].entry[lane];

    const job_constants &constants = job.constants;
    bool fits = true;
    if (lane < 3)
        fits = stage(job, shared_forces, 3 * slot + lane,
                     constants.force_unit * (atom.charge * sum) + 0.0);
    if (lane == 3 && wants_potentials)
        fits = stage(job, shared_potentials, slot,
                     constants.potential_unit *
                         (sum - constants.self * atom.charge +
                          background_potential(&constants, &state.charges, &state.step.geometry)));
    if (!fits)
        report(job, PROBLEM(PROBLEM_OVERFLOW, index, 0));
    if (watches_forces) {
        const bool counts = lane < 3 && blockIdx.x * ATOMS + slot < job.atoms;
        const float force = counts ? (float)(atom.charge * sum) : 0;
        const float squares = sum_over_lanes(force * force);
        if (threadIdx.x % WARP == 0)
            shared_squares[threadIdx.x / WARP] = squares;
    }
    __syncthreads();
    if (watches_forces && threadIdx.x == BLOCK - 1)
        count_force_squares(job, shared_squares);
    send(job, shared_forces, job.io.forces, 3 * ATOMS, 3 * job.atoms);
    if (wants_potentials)
        send(job, shared_potentials, job.io.potentials, ATOMS, job.atoms);
}

} // namespace

cudaError_t launch_finish(const device_job *job, cudaStream_t stream) {
    return with_precision(*job, [&](auto zero) {
        using real = decltype(zero);
        with_order(job->order, [&](auto order) {
            const int blocks = blocks_for(job->atoms, BLOCK / LANES<order()>);
            finish_atoms<real, order()><<<blocks, BLOCK, 0, stream>>>(*job);
        });
    });
}
