/* Reads the GPU's clock between the stages of a timed step. */
#include "kernels/cuda/runtime/launch.cuh"

namespace {

__global__ void stamp(device_state *state, int ended_stage, mailbox *mail) {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    for (int stage = 0; stage < STAGES; stage++) {
        if (ended_stage == STAGE_NONE)
            state->stage_nanoseconds[stage] = 0;
        if (ended_stage == stage)
            state->stage_nanoseconds[stage] += now - state->stage_began;
        if (mail)
            mail->stage_seconds[stage] = 1e-9 * (double)state->stage_nanoseconds[stage];
    }
    state->stage_began = now;
}

} // namespace

/* Not through launch, since it must not start early. */
cudaError_t launch_stamp(const device_job *job, int ended_stage, bool is_last,
                         cudaStream_t stream) {
    stamp<<<1, 1, 0, stream>>>(job->channel[CHANNEL_COULOMB].state, ended_stage,
                               is_last ? job->mail : nullptr);
    return cudaGetLastError();
}
