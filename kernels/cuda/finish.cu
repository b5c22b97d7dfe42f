/* Gathers the mesh's field, adds the other terms, and writes the outputs over the bus.
 * CPU twins: cpu/mesh.c and cpu/step.c.
 *
 * It takes the atoms in the caller's order. That costs the gather its locality, but lets it run
 * while earlier atoms' forces cross the bus, which takes longer. For the same reason the
 * first block takes no atoms, but totals the energies. */
#include "kernels/cuda/gather.cuh"

#include <initializer_list>

namespace {

SHARED int block_of_atoms() {
    return blockIdx.x - 1;
}

/* Writes the block's part of an array in whole vectors; the array's padding takes the excess. */
SHARED void send(int32_t array_type, const uint4 *shared_array, void *host_array, int per_block,
                 int total) {
    const int per_vector = array_type == COULOMB_FLOAT32 ? 4 : 2;
    const int first = block_of_atoms() * per_block;
    if (threadIdx.x * per_vector < min(per_block, total - first))
        static_cast<uint4 *>(host_array)[first / per_vector + threadIdx.x] =
            shared_array[threadIdx.x];
}

/* Adds the block's part of the forces' squares, as a whole number so that order does not matter. */
SHARED void count_force_squares(const device_job &job, int state, const float *shared_of_warp) {
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    float squares = 0;
    for (int warp = 0; warp < WARPS; warp++)
        squares += shared_of_warp[warp];
    const double least =
        least_force_squares(&coulomb.state->step, coulomb.state->charges, state, coulomb.atoms);
    if (least > 0)
        atomicAdd(&coulomb.state->force_shares[state],
                  (unsigned long long)(fmin(squares / least, 1.0) * WHOLE_FORCE_SHARE));
}

SHARED void write_totals(const device_job &job) {
    __shared__ channel_sums sums[PASSES];
    const device_state &state = *job.channel[CHANNEL_COULOMB].state;
    for (int pass = 0; pass < (job.constants.states > 1 ? PASSES : PASS_STATE_B); pass++) {
        const device_channel &channel = job.channel[pass];
        const double mesh = share_of_rows(channel.mesh_rows, channel.mesh_row_count);
        const double pairs = share_of_rows(channel.pair_rows, channel.pair_row_count) +
                             share_of_rows(channel.listed_rows, channel.listed_row_count);
        add_shares(mesh, sums[pass].mesh);
        add_shares(pairs, sums[pass].pairs);
    }
    if (threadIdx.x == 0)
        write_result(&job.constants, state.charges, &state.step, sums, job.io.result);
}

/* What the channel's other kernels have left for the atom. */
template <typename real>
SHARED real collect(const device_channel &channel, int index, int entry) {
    real sum = 0;
    for (const void *field : {channel.pair_field, channel.listed_field, channel.far_field})
        sum += field ? static_cast<const device_field<real> *>(field)[index].entry[entry] : 0;
    return sum;
}

/* From a state's field to its share of the force, for lanes 0 to 2, or of the potential. */
template <typename real>
SHARED double share_of_output(const device_job &job, int state, real charge, real sum, int lane) {
    const device_state &now = *job.channel[CHANNEL_COULOMB].state;
    const double whole =
        lane < 3 ? charge * sum
                 : sum - job.constants.self * charge +
                       background_potential(&job.constants, &now.charges[state], &now.step);
    return job.constants.states > 1 ? share_of_state(&now.step, state) * whole : whole;
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK, is_float<real> &&ORDER <= 6 ? 4 : 2)
    finish_atoms(const __grid_constant__ device_job job) {
    constexpr int ATOMS = BLOCK / LANES<ORDER>;
    __shared__ uint4 shared_forces[3 * ATOMS / 2], shared_potentials[ATOMS / 2];
    __shared__ float shared_squares[STATES][WARPS];
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    const device_state &state = *coulomb.state;
    await_earlier_kernels(coulomb.state);
    if (blockIdx.x == 0) {
        if (state.step.flags & STEP_ENERGY)
            write_totals(job);
        return;
    }
    const int lane = threadIdx.x % LANES<ORDER>, slot = threadIdx.x / LANES<ORDER>;
    const int index = min(block_of_atoms() * ATOMS + slot, coulomb.atoms - 1);
    const device_atom<real> atom = atoms_of<real>(coulomb)[index];
    const bool wants_potentials = state.step.flags & STEP_POTENTIALS;
    const bool watches_forces =
        state.step.least_force[STATE_A] + state.step.least_force[STATE_B] > 0;
    const bool has_failed = state.problem < PROBLEM(PROBLEM_OVERFLOW, 0, 0);

    const real vdw_force = collect<real>(job.channel[CHANNEL_VDW], index, lane % 4);
    real sum = collect<real>(coulomb, index, lane % 4);
    if constexpr (ORDER > 0)
        sum += gather<real, ORDER>(coulomb, coulomb.real_grid, atom, lane);
    if (has_failed)
        return;

    const job_constants &constants = job.constants;
    real charge[STATES] = {atom.charge}, field[STATES] = {sum};
    if (constants.states > 1) {
        charge[STATE_B] = atoms_of<real>(job.channel[PASS_STATE_B])[index].charge;
        field[STATE_B] = collect<real>(job.channel[PASS_STATE_B], index, lane % 4);
    }
    const bool is_narrow = constants.narrow_unit != 0 && (state.step.flags & STEP_NARROW_FORCES);
    const int32_t force_type = is_narrow ? COULOMB_FLOAT32 : job.io.array_type;
    bool fits = true;
    if (lane < 3 + wants_potentials) {
        double output = share_of_output(job, STATE_A, charge[STATE_A], field[STATE_A], lane);
        if (constants.states > 1)
            output += share_of_output(job, STATE_B, charge[STATE_B], field[STATE_B], lane);
        double force = constants.force_unit * output + constants.vdw_force_unit * vdw_force + 0.0;
        if (constants.narrow_unit != 0) /* the same bits, however they cross the bus */
            force =
                (float)(force / constants.narrow_unit) * (is_narrow ? 1 : constants.narrow_unit);
        fits = lane < 3 ? array_store(force_type, shared_forces, 3 * slot + lane, force)
                        : array_store(job.io.array_type, shared_potentials, slot,
                                      constants.potential_unit * output);
    }
    if (!fits)
        report(coulomb, PROBLEM(PROBLEM_OVERFLOW, index, 0));
#pragma unroll
    for (int s = 0; s < STATES; s++)
        if (watches_forces && s < constants.states) {
            const bool counts = lane < 3 && block_of_atoms() * ATOMS + slot < coulomb.atoms;
            const float force = counts ? (float)(charge[s] * field[s]) : 0;
            const float squares = sum_over_lanes(force * force);
            if (threadIdx.x % WARP == 0)
                shared_squares[s][threadIdx.x / WARP] = squares;
        }
    __syncthreads();
    if (const int s = BLOCK - 1 - threadIdx.x; watches_forces && s < constants.states)
        count_force_squares(job, s, shared_squares[s]);
    send(force_type, shared_forces, job.io.forces, 3 * ATOMS, 3 * coulomb.atoms);
    if (wants_potentials)
        send(job.io.array_type, shared_potentials, job.io.potentials, ATOMS, coulomb.atoms);
}

} // namespace

cudaError_t launch_finish(const device_job *job, cudaStream_t stream) {
    const device_channel &coulomb = job->channel[CHANNEL_COULOMB];
    return with_precision(coulomb, [&](auto zero) {
        using real = decltype(zero);
        with_order(coulomb.gathers_early ? 0 : coulomb.order, [&](auto order) {
            const int blocks = blocks_for(coulomb.atoms, BLOCK / LANES<order()>);
            launch(finish_atoms<real, order()>, {1 + blocks, BLOCK}, stream, *job);
        });
    });
}
