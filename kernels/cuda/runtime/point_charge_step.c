/* Records a step of point charges. What is in brackets is only in the graph that builds the lists.
 *
 *     load - [sort] -+- spread - transforms - gather -+- probes - finish - publish
 *                    +- [search] - pairs -------------+
 *                    +- spread - transforms - gather -+    a second state, and dispersion
 */
#include "kernels/cuda/runtime/recorder.h"

static coulomb_status record_pairs(const recorder *self, cudaStream_t stream, fault *why) {
    const device_job *on_device = self->routed;
    const job_channel *work = self->system->work->channel;
    if (on_device->channel[PASS_STATE_B].list.clusters)
        TRY_CUDA(launch_follow_sort(&on_device->channel[PASS_STATE_B], stream));
    if (on_device->built_atom && self->kind == KIND_SORTING) {
        TRY_CUDA(launch_search(on_device, stream));
        TRY_CUDA(end_stage(self, STAGE_SEARCH));
    }
    for (int state = 0; state < on_device->constants.states; state++)
        if (uses_direct_sum(&work[CHANNEL_COULOMB]))
            TRY_CUDA(launch_direct(&on_device->channel[pass_of_state(state)], stream));
    TRY_CUDA(launch_pairs(on_device, &work[CHANNEL_COULOMB].potential, &work[CHANNEL_VDW].potential,
                          stream));
    TRY_CUDA(end_stage(self, STAGE_PAIRS));
    return COULOMB_OK;
}

static coulomb_status record_probes(const instance *self, const device_job *on_device, fault *why) {
    const job_channel *work = &self->work->channel[CHANNEL_COULOMB];
    TRY_CUDA(launch_load_probes(on_device, self->stream));
    for (int state = 0; state < on_device->constants.states; state++) {
        device_channel view = on_device->channel[pass_of_state(state)];
        view.has_probes = true;
        view.atoms = on_device->io.max_probes;
        view.atom = on_device->probe_atom;
        view.reciprocal.out.field = on_device->probe_far_field[state];
        if (uses_mesh(work))
            TRY_CUDA(launch_gather(&view, self->stream));
        if (uses_waves(work))
            TRY_CUDA(launch_sum_modes(&view, self->stream));
    }
    TRY_CUDA(launch_sum_probes(on_device, &work->potential, self->stream));
    return COULOMB_OK;
}

/* Branches start in the order in which they were recorded, so the longest chain comes first. */
coulomb_status record_point_sums(recorder *self, const device_job *ending, fault *why) {
    const device_channel *pass = self->routed->channel;
    if (pass[CHANNEL_COULOMB].reciprocal.out.row_count)
        TRY(fork_off(self, CHANNEL_COULOMB, BRANCH_PAIRS, why));
    for (int p = CHANNEL_COULOMB + 1; p < PASSES; p++)
        if (pass[p].reciprocal.out.row_count)
            TRY(fork_off(self, CHANNEL_COULOMB, p, why));
    for (int p = 0; p < PASSES; p++)
        if (pass[p].reciprocal.out.row_count)
            TRY(record_far_field(self, &pass[p], why));
    TRY(record_pairs(self, stream_of(self, BRANCH_PAIRS), why));
    TRY(join_branches(self, why));
    if (self->routed->io.max_probes) {
        TRY(record_probes(self->system, self->routed, why));
        TRY_CUDA(end_stage(self, STAGE_PROBES));
    }
    return record_ending(self, ending, why);
}

coulomb_status record_point_charges(recorder *self, fault *why) {
    const instance *system = self->system;
    TRY_CUDA(launch_load(self->routed, self->kind, system->stream));
    for (int state = 0; state < self->routed->constants.states; state++)
        if (self->routed->strays.count) /* before the fork, since it may fail the step */
            TRY_CUDA(launch_strays(self->routed, pass_of_state(state), system->stream));
    TRY_CUDA(end_stage(self, STAGE_LOAD));
    if (self->kind == KIND_SORTING) {
        TRY_CUDA(launch_sort(self->routed, system->stream));
        TRY_CUDA(end_stage(self, STAGE_SORT));
    }
    return record_point_sums(self, self->routed, why);
}
