/* Records a step of multipoles. Their stages take the place of Coulomb's pass.
 *
 *   load - sources - [sort] -+- spread - transforms - gather --------+- combine - finish - publish
 *                            +- [search] -+- unlisted pairs ---------+
 *                            |            +- listed - Lennard-Jones -+
 *                            +- dispersion's mesh -------------------+
 *
 * Forces alone need no combining. A solver's opening ends once it is judged. Its iterations and its
 * closing have graphs of their own, without the load and Lennard-Jones. A closing that wants only
 * forces finds the response beside them. */
#include "kernels/cuda/runtime/recorder.h"
#include "kernels/math/multipoles/far.h"

typedef struct multipole_step {
    recorder *graph;
    device_multipoles all;
    effect_order order[CHANNELS];
    bool has_vdw, has_vdw_effects;
    bool adds_response; /* to forces, which a solver cannot judge by */
} multipole_step;

static cudaError_t sweep(const multipole_step *self, sweep_kind kind) {
    return launch_sweep(&self->all, self->order[CHANNEL_COULOMB].channel, kind,
                        self->graph->system->stream);
}

static coulomb_status record_sources(const multipole_step *self, fault *why) {
    const recorder *graph = self->graph;
    if (graph->kind > KIND_STILL) {
        TRY_CUDA(sweep(self, graph->kind == KIND_CLOSING ? SWEEP_APPLY : SWEEP_TURN));
        return COULOMB_OK;
    }
    TRY_CUDA(launch_load(graph->routed, graph->kind, graph->system->stream));
    if (graph->set & GRAPHS_NEW_SOURCES)
        TRY_CUDA(sweep(self, SWEEP_LOAD_SOURCES));
    for (sweep_kind kind = SWEEP_LOAD_SOLVER;
         self->all.work.rules.solver && kind <= SWEEP_APPLY_GUESS; kind++)
        TRY_CUDA(sweep(self, kind));
    return COULOMB_OK;
}

static const job_channel *work_of(const multipole_step *self, int which) {
    return &self->graph->system->work->channel[which];
}

static effect_order response_of(const effect_order *order) {
    effect_order response = *order;
    response.detail.level = DETAIL_RESPONSE;
    return response;
}

static coulomb_status record_spectrum(const multipole_step *self, int which, int slot,
                                      void *spectrum, fault *why) {
    effect_order order = self->order[which];
    device_channel extra = *order.channel;
    extra.mesh.is_extra = true;
    order.channel = &extra;
    TRY_CUDA(launch_spread_sources(&order, work_of(self, which)->window->value, slot,
                                   stream_of(self->graph, which)));
    return record_cufft(self->graph, &extra, FFT_FORWARD, extra.mesh.real_grid, spectrum, why);
}

/* It spoils the mesh, so it goes before the step's own. */
static coulomb_status record_virials(const multipole_step *self, int which, fault *why) {
    const effect_order *order = &self->order[which];
    const device_channel *pass = order->channel;
    void *spectrum = self->all.virial_spectrum[which];
    cudaStream_t stream = stream_of(self->graph, which);
    TRY(record_spectrum(self, which, UNSTRAINED, pass->reciprocal.spectrum, why));
    for (int slot = 0; slot < 6; slot++) {
        if (order->detail.rank > 0)
            TRY(record_spectrum(self, which, slot, spectrum, why));
        TRY_CUDA(launch_solve_virial(order, slot, stream));
        TRY(record_cufft(self->graph, pass, FFT_BACKWARD, pass->mesh.real_grid, spectrum, why));
        TRY_CUDA(launch_gather_effects(order, slot, stream));
    }
    return COULOMB_OK;
}

/* Widths act only in real space, so their forces come from the mesh of point charges. */
static bool has_plain_mesh(const effect_order *order) {
    return order->channel->which == CHANNEL_VDW ||
           (order->detail.rank == 0 && order->detail.level == DETAIL_FORCES);
}

static coulomb_status record_far(const multipole_step *self, int which, fault *why) {
    const recorder *graph = self->graph;
    const effect_order *order = &self->order[which];
    const effect_order response = response_of(order);
    cudaStream_t stream = stream_of(graph, which);
    if (uses_waves(work_of(self, which))) {
        TRY_CUDA(launch_wave_effects(order, stream));
        if (self->adds_response)
            TRY_CUDA(launch_wave_effects(&response, stream));
        TRY_CUDA(end_stage(graph, STAGE_SOLVE));
        return COULOMB_OK;
    }
    if ((graph->set & GRAPHS_ATOM_VIRIALS) && order->detail.level == DETAIL_ALL)
        TRY(record_virials(self, which, why));
    if (has_plain_mesh(order)) {
        TRY(record_far_field(graph, order->channel, why));
    } else {
        TRY_CUDA(
            launch_spread_sources(order, work_of(self, which)->window->value, UNSTRAINED, stream));
        TRY(record_transforms(graph, order->channel, why));
    }
    if (which == CHANNEL_VDW ? self->has_vdw_effects : !has_plain_mesh(order))
        TRY_CUDA(launch_gather_effects(order, UNSTRAINED, stream));
    if (self->adds_response)
        TRY_CUDA(launch_gather_effects(&response, UNSTRAINED, stream));
    TRY_CUDA(end_stage(graph, STAGE_FINISH));
    return COULOMB_OK;
}

static coulomb_status record_vdw_pairs(const multipole_step *self, cudaStream_t stream,
                                       fault *why) {
    const effect_order *order = &self->order[CHANNEL_VDW];
    device_job alone = *self->graph->routed;
    alone.channel[CHANNEL_COULOMB].list.clusters = 0;
    alone.channel[CHANNEL_COULOMB].listed.out.row_count = 0;
    TRY_CUDA(launch_pairs(&alone, order->potential, order->potential, stream));
    if (self->has_vdw_effects && uses_pair_list(work_of(self, CHANNEL_VDW)))
        TRY_CUDA(launch_pair_effects(order, stream));
    if (self->has_vdw_effects && uses_listed(work_of(self, CHANNEL_VDW)))
        TRY_CUDA(launch_listed_effects(order, stream));
    return COULOMB_OK;
}

static coulomb_status record_pairs(const multipole_step *self, const effect_order *order,
                                   int unlisted_branch, fault *why) {
    const job_channel *work = work_of(self, CHANNEL_COULOMB);
    if (uses_listed(work))
        TRY_CUDA(launch_listed_effects(order, stream_of(self->graph, BRANCH_BESIDE_PAIRS)));
    if (uses_pair_list(work))
        TRY_CUDA(launch_pair_effects(order, stream_of(self->graph, unlisted_branch)));
    if (uses_direct_sum(work))
        TRY_CUDA(launch_direct_effects(order, stream_of(self->graph, unlisted_branch)));
    return COULOMB_OK;
}

static coulomb_status record_near(const multipole_step *self, fault *why) {
    recorder *graph = self->graph;
    const effect_order *order = &self->order[CHANNEL_COULOMB];
    const effect_order response = response_of(order);
    cudaStream_t stream = stream_of(graph, BRANCH_PAIRS);
    if (graph->kind == KIND_SORTING && self->all.sorted_source)
        TRY_CUDA(launch_sort_sources(order, stream));
    if (graph->kind == KIND_SORTING && graph->routed->built_atom) {
        TRY_CUDA(launch_search(graph->routed, stream));
        TRY_CUDA(end_stage(graph, STAGE_SEARCH));
    }
    TRY(fork_off(graph, BRANCH_PAIRS, BRANCH_BESIDE_PAIRS, why));
    if (graph->kind == KIND_ITERATION)
        TRY_CUDA(launch_total_direction(order, stream_of(graph, BRANCH_BESIDE_PAIRS)));
    TRY(record_pairs(self, order, BRANCH_PAIRS, why));
    if (self->adds_response)
        TRY(record_pairs(self, &response, BRANCH_BESIDE_PAIRS, why));
    if (self->has_vdw)
        TRY(record_vdw_pairs(self, stream_of(graph, BRANCH_BESIDE_PAIRS), why));
    TRY_CUDA(end_stage(graph, STAGE_PAIRS));
    return COULOMB_OK;
}

static coulomb_status record_effects(const multipole_step *self, fault *why) {
    bool has_far[CHANNELS];
    for (int c = 0; c < CHANNELS; c++)
        has_far[c] = self->order[c].channel->reciprocal.out.row_count &&
                     (c == CHANNEL_COULOMB || self->has_vdw);
    if (has_far[CHANNEL_COULOMB])
        TRY(fork_off(self->graph, CHANNEL_COULOMB, BRANCH_PAIRS, why));
    if (has_far[CHANNEL_VDW])
        TRY(fork_off(self->graph, CHANNEL_COULOMB, CHANNEL_VDW, why));
    for (int c = 0; c < CHANNELS; c++)
        if (has_far[c])
            TRY(record_far(self, c, why));
    TRY(record_near(self, why));
    return join_branches(self->graph, why);
}

static coulomb_status record_outputs(const multipole_step *self, fault *why) {
    device_job ending = *self->graph->routed;
    device_channel *coulomb = &ending.channel[CHANNEL_COULOMB];
    const int level = self->order[CHANNEL_COULOMB].detail.level;
    if (level == DETAIL_RESPONSE)
        return COULOMB_OK;
    if (level == DETAIL_ALL) {
        TRY_CUDA(sweep(self, SWEEP_COMBINE));
        coulomb->pairs.out = self->all.near;
        coulomb->listed.out = (stage_output){0};
        coulomb->reciprocal.out.field = self->all.far.field;
        coulomb->mesh.gathers_early = true;
        ending.term_rows = self->all.far.rows;
    }
    return record_ending(self->graph, &ending, why);
}

static coulomb_status record_opening(const multipole_step *self, fault *why) {
    const recorder *graph = self->graph;
    TRY(record_sources(self, why));
    TRY_CUDA(end_stage(graph, STAGE_LOAD));
    if (graph->kind == KIND_SORTING) {
        TRY_CUDA(launch_sort(graph->routed, graph->system->stream));
        TRY_CUDA(end_stage(graph, STAGE_SORT));
    }
    return COULOMB_OK;
}

/* The sorted sources are kept up, since the next step may want them without a sort. */
static coulomb_status record_plain_sum(const multipole_step *self, fault *why) {
    recorder *graph = self->graph;
    if (graph->kind == KIND_SORTING && self->all.sorted_source)
        TRY_CUDA(launch_sort_sources(&self->order[CHANNEL_COULOMB], graph->system->stream));
    device_job ending = *graph->routed;
    ending.constants = plain_constants(graph->system->work);
    return record_point_sums(graph, &ending, why);
}

static coulomb_status record_sum(const multipole_step *self, fault *why) {
    const recorder *graph = self->graph;
    TRY(record_effects(self, why));
    if (graph->kind == KIND_ITERATION) {
        TRY_CUDA(sweep(self, SWEEP_PRODUCT));
        TRY_CUDA(sweep(self, SWEEP_ADVANCE));
    } else if (self->all.work.rules.solver) {
        TRY_CUDA(sweep(self, SWEEP_RESIDUAL));
        TRY_CUDA(sweep(self, graph->kind == KIND_CLOSING ? SWEEP_JUDGE : SWEEP_JUDGE_GUESS));
    }
    return COULOMB_OK;
}

coulomb_status record_multipoles(recorder *graph, fault *why) {
    if (graph->kind == KIND_PROGRESS) { /* it has nothing to export */
        TRY_CUDA(launch_publish(&graph->system->on_device, graph->system->stream));
        return COULOMB_OK;
    }
    const job *work = graph->system->work;
    const uint32_t asked = graph->set & GRAPHS_DETAILED ? STEP_FURTHER_OUTPUTS : 0;
    const multipole_detail detail =
        detail_of(&work->multipoles, (graph->kind == KIND_ITERATION ? STEP_ITERATES : 0) |
                                         (graph->kind == KIND_CLOSING ? STEP_CLOSES : 0) | asked);
    multipole_step self = {.graph = graph, .all = graph->system->multipoles};
    self.all.work.io = graph->routed->io;
    self.has_vdw = work->channel[CHANNEL_VDW].atoms && graph->kind <= KIND_STILL;
    self.has_vdw_effects = self.has_vdw && (graph->set & GRAPHS_BY_ATOM);
    self.adds_response = work->multipoles.solver && detail.level == DETAIL_FORCES;
    for (int c = 0; c < CHANNELS; c++)
        self.order[c] =
            (effect_order){&self.all, &graph->routed->channel[c], &work->channel[c].potential,
                           c == CHANNEL_VDW ? (multipole_detail){0, DETAIL_ALL} : detail};
    device_channel coulomb = graph->routed->channel[CHANNEL_COULOMB];
    coulomb.mesh.is_extra = graph->kind > KIND_STILL;
    self.order[CHANNEL_COULOMB].channel = &coulomb;
    TRY(record_opening(&self, why));
    if (is_plain_step(&work->multipoles, asked))
        return record_plain_sum(&self, why);
    TRY(record_sum(&self, why));
    return record_outputs(&self, why);
}
