/* What both back ends work out for a job of multipoles. */
#ifndef KERNELS_ENGINE_MULTIPOLE_JOB_H
#define KERNELS_ENGINE_MULTIPOLE_JOB_H

#include "kernels/engine/job.h"
#include "kernels/math/multipoles/solver.h"

/* Whether Lennard-Jones's energies and virials are kept by atom. */
static inline bool has_vdw_effects(const job *work) {
    return work->channel[CHANNEL_VDW].atoms &&
           (work->io.array[ARRAY_ATOM_ENERGIES] || work->io.array[ARRAY_ATOM_VIRIALS]);
}

/* Which stages leave multipole effects in a channel. */
static inline bool has_effects(const job *work, int which, int stage) {
    const job_channel *channel = &work->channel[which];
    if (!work->multipoles.is_used || (which == CHANNEL_VDW && !has_vdw_effects(work)))
        return false;
    return stage == FROM_FAR     ? uses_mesh(channel) || uses_waves(channel)
           : stage == FROM_PAIRS ? channel->terms & COULOMB_TERM_PAIRS
                                 : uses_listed(channel);
}

/* The mesh's virial by atom takes transforms of its own. */
static inline bool has_virial_meshes(const job *work, int which) {
    return uses_mesh(&work->channel[which]) && work->io.array[ARRAY_ATOM_VIRIALS];
}

/* All but the arrays of the back end's own. */
static inline multipole_work multipole_work_of(const job *work) {
    const double beta2 = work->channel[CHANNEL_VDW].potential.value[POTENTIAL_BETA2];
    return (multipole_work){.atoms = work->atoms,
                            .rules = work->multipoles,
                            .constants = work->constants,
                            .io = work->io,
                            .site_self = beta2 * beta2 * beta2 / 12};
}

/* take cuts a zeroed array from the back end's memory. */
static inline void give_solver_arrays(multipole_work *out, size_t number_bytes,
                                      void *(*take)(void *from, size_t count, size_t size),
                                      void *from) {
    const size_t atoms = (size_t)out->atoms, entries = atoms * (size_t)solver_width(&out->rules);
    out->given = take(from, atoms, SOURCE_PARTS * number_bytes);
    out->unknowns = take(from, atoms, sizeof *out->unknowns);
    out->constraints = take(from, (size_t)out->rules.groups + 1, sizeof *out->constraints);
    out->solution = take(from, entries, sizeof(double));
    out->residual = take(from, entries, sizeof(double));
    out->direction = take(from, entries, sizeof(double));
    out->product = take(from, entries, sizeof(double));
    for (int order = 0; order < SOLVER_HISTORY; order++)
        out->difference[order] = take(from, entries, sizeof(double));
}

/* Point charges that are asked for no further output go through the stages of point charges, once
 * their sources are loaded. So declaring outputs costs only the steps that want them. */
static inline bool is_plain_step(const multipole_rules *rules, uint32_t flags) {
    return rules->are_points && !(flags & STEP_FURTHER_OUTPUTS);
}

/* For those stages, which add the self and background terms themselves. */
static inline job_constants plain_constants(const job *work) {
    job_constants constants = work->constants;
    constants.self = work->multipoles.self;
    constants.background = work->multipoles.background;
    return constants;
}

/* What any other step with these flags works out. */
static inline multipole_detail detail_of(const multipole_rules *rules, uint32_t flags) {
    if (flags & STEP_ITERATES)
        return (multipole_detail){rules->solver == SOLVER_POLARIZES, DETAIL_RESPONSE};
    if (rules->solver && !(flags & STEP_CLOSES))
        return (multipole_detail){rules->rank, DETAIL_RESPONSE};
    const bool wants_more = flags & (STEP_ENERGY | STEP_POTENTIALS | STEP_FURTHER_OUTPUTS);
    return (multipole_detail){rules->rank,
                              wants_more || rules->has_external_field ? DETAIL_ALL : DETAIL_FORCES};
}

#endif
