/* The last kernel of a step: tells the client and the daemon, and clears the step's state. */
#include "kernels/cuda/atom.cuh"

namespace {

__global__ void publish(device_state *state, int atoms, mailbox *mail, uint32_t *succeeded) {
    await_earlier_kernels(state);
    bool forces_fell = false;
    for (int s = 0; s < STATES; s++)
        forces_fell |= least_force_squares(&state->step, state->charges, s, atoms) > 0 &&
                       state->force_shares[s] < WHOLE_FORCE_SHARE;
    const step_problem problem =
        min(state->problem, forces_fell ? PROBLEM(PROBLEM_FORCES_FELL, 0, 0) : NO_PROBLEM);
    const uint32_t ticket = state->step.ticket;
    mail->report = state->report;
    state->problem = NO_PROBLEM;
    state->last_shell = 0;
    state->report = {};
    state->force_shares[STATE_A] = state->force_shares[STATE_B] = 0;
    __threadfence_system();
    if (problem == NO_PROBLEM)
        *static_cast<volatile uint32_t *>(succeeded) = ticket;
    *static_cast<volatile step_problem *>(&mail->outcome) = problem;
}

} // namespace

cudaError_t launch_publish(const device_job *job, cudaStream_t stream) {
    const device_channel &coulomb = job->channel[CHANNEL_COULOMB];
    launch(publish, {1, 1}, stream, coulomb.state, coulomb.atoms, job->mail, job->io.succeeded);
    return cudaGetLastError();
}
