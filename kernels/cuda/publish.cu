/* The last kernel of a step: totals the energies, then tells the client and the daemon. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"

namespace {

__global__ void __launch_bounds__(BLOCK) publish(const __grid_constant__ device_job job) {
    __shared__ double mesh[SUMS], pairs[SUMS];
    device_state &state = *job.state;
    const bool forces_fell = least_force_squares(&state.step, &state.charges, job.atoms) > 0 &&
                             state.force_shares < WHOLE_FORCE_SHARE;
    const step_problem problem =
        min(state.problem, forces_fell ? PROBLEM(PROBLEM_FORCES_FELL, 0, 0) : NO_PROBLEM);
    const uint32_t ticket = state.step.ticket;
    const unsigned long long spread_work = state.spread_work;
    const bool wants_energy = state.step.flags & STEP_ENERGY;
    if (wants_energy) {
        add_sum_rows(job.mesh_rows, job.mesh_row_count, mesh);
        add_sum_rows(job.pair_rows, job.pair_row_count, pairs);
    }
    if (threadIdx.x != 0)
        return;

    if (wants_energy && problem == NO_PROBLEM)
        write_result(&job.constants, &state.charges, &state.step.geometry, mesh, pairs,
                     job.io.result);
    state.problem = NO_PROBLEM;
    state.spread_work = state.force_shares = 0;
    volatile mailbox *mail = job.mail;
    mail->spread_work = spread_work;
    __threadfence_system();
    if (problem == NO_PROBLEM)
        *static_cast<volatile uint32_t *>(job.io.succeeded) = ticket;
    mail->outcome = problem;
}

} // namespace

cudaError_t launch_publish(const device_job *job, cudaStream_t stream) {
    publish<<<1, BLOCK, 0, stream>>>(*job);
    return cudaGetLastError();
}
