/* The last kernel of a step: tells the client and the daemon, and clears the step's state. */
#include "kernels/cuda/io/gauges.cuh"

namespace {

__global__ void publish(device_state *state, mailbox *mail, uint32_t *succeeded) {
    __shared__ gauge_readings shared_readings;
    const int gauge = threadIdx.x / GAUGE_BINS, bin = threadIdx.x % GAUGE_BINS;
    await_earlier_kernels(state);
    const step_problem earlier = state->problem;
    const uint32_t ticket = state->step.ticket, flags = state->step.flags;
    const upkeep report = state->report;
    const float low = state->step.window.low[gauge], high = state->step.window.high[gauge];
    const float reading = take_reading(state->gauge_bins[gauge], bin);
    if (bin == 0)
        shared_readings.of[gauge] = reading;
    const bool needs_check = __syncthreads_or(is_outside_window(flags, low, high, reading));
    if (threadIdx.x != 0)
        return;
    const step_problem problem =
        min(earlier, needs_check ? PROBLEM(PROBLEM_UNCHECKED, 0, 0) : NO_PROBLEM);
    mail->report = report;
    mail->readings = shared_readings;
    state->problem = NO_PROBLEM;
    state->last_shell = 0;
    state->report = {};
    __threadfence_system();
    if (problem == NO_PROBLEM)
        *static_cast<volatile uint32_t *>(succeeded) = ticket;
    *static_cast<volatile step_problem *>(&mail->outcome) = problem;
}

} // namespace

cudaError_t launch_publish(const device_job *job, cudaStream_t stream) {
    launch(job->channel->traits, publish, {1, GAUGES * GAUGE_BINS}, stream,
           job->channel[CHANNEL_COULOMB].state, job->mail, job->io.succeeded);
    return cudaGetLastError();
}
