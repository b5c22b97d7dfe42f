/* The last kernel of a step: totals the energies, then tells the client and the daemon. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"

namespace {

SHARED void add_up(const device_channel &channel, channel_sums *shared_sums) {
    __shared__ double listed[SUMS];
    add_sum_rows(channel.mesh_rows, channel.mesh_row_count, shared_sums->mesh);
    add_sum_rows(channel.pair_rows, channel.pair_row_count, shared_sums->pairs);
    add_sum_rows(channel.listed_rows, channel.listed_row_count, listed);
    if (threadIdx.x < SUMS)
        shared_sums->pairs[threadIdx.x] += listed[threadIdx.x];
    __syncthreads();
}

__global__ void __launch_bounds__(BLOCK) publish(const __grid_constant__ device_job job) {
    __shared__ channel_sums sums[PASSES];
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    device_state &state = *coulomb.state;
    bool forces_fell = false;
    for (int s = 0; s < STATES; s++)
        forces_fell |= least_force_squares(&state.step, state.charges, s, coulomb.atoms) > 0 &&
                       state.force_shares[s] < WHOLE_FORCE_SHARE;
    const step_problem problem =
        min(state.problem, forces_fell ? PROBLEM(PROBLEM_FORCES_FELL, 0, 0) : NO_PROBLEM);
    const uint32_t ticket = state.step.ticket;
    const upkeep report = state.report;
    const float odometer = read_odometer(state);
    const bool wants_energy = state.step.flags & STEP_ENERGY;
    for (int c = 0; c < (job.constants.states > 1 ? PASSES : PASS_STATE_B) && wants_energy; c++)
        add_up(job.channel[c], &sums[c]);
    if (threadIdx.x != 0)
        return;

    if (wants_energy && problem == NO_PROBLEM)
        write_result(&job.constants, state.charges, &state.step, sums, job.io.result);
    state.problem = NO_PROBLEM;
    state.report = {};
    state.odometer = odometer;
    state.force_shares[STATE_A] = state.force_shares[STATE_B] = 0;
    job.mail->report = report;
    __threadfence_system();
    if (problem == NO_PROBLEM)
        *static_cast<volatile uint32_t *>(job.io.succeeded) = ticket;
    *static_cast<volatile step_problem *>(&job.mail->outcome) = problem;
}

} // namespace

cudaError_t launch_publish(const device_job *job, cudaStream_t stream) {
    publish<<<1, BLOCK, 0, stream>>>(*job);
    return cudaGetLastError();
}
