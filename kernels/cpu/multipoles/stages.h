/* The stages that take the place of Coulomb's pass in a system of multipoles. The formulas are in
 * math/multipoles/, and the CUDA twins in cuda/multipoles/. */
#ifndef KERNELS_CPU_MULTIPOLES_STAGES_H
#define KERNELS_CPU_MULTIPOLES_STAGES_H

#include "kernels/cpu/instance.h"
#include "kernels/engine/multipole_job.h"

coulomb_status multipoles_allocate(instance *self, fault *why);

/* These two set the sources: at a step's start, and at a solver's closing. */
step_problem multipoles_load(instance *self);
step_problem multipoles_close(instance *self);

/* Leaves what Coulomb's pass would. Lennard-Jones's pass comes before it. */
step_problem multipoles_compute(instance *self);

step_problem multipoles_iterate(instance *self);

/* Each sets the channel's effects of its stages. */
step_problem multipoles_near(cpu_channel *self, multipole_detail detail);
void multipoles_far(cpu_channel *self, multipole_detail detail);

static inline int channel_number(const cpu_channel *self) {
    return self->sites ? CHANNEL_VDW : CHANNEL_COULOMB;
}

static inline double *effect_of(const cpu_channel *self, int stage, int atom) {
    return (double *)self->system->multipoles.effect[channel_number(self)][stage] +
           (size_t)atom * EFFECT_PARTS;
}

/* Lennard-Jones's sites have only their charge, which a rank of 0 reads alone. */
static inline const double *source_of(const cpu_channel *self, int atom) {
    return self->sites
               ? &self->charge[atom]
               : (const double *)self->system->multipoles.source + (size_t)atom * SOURCE_PARTS;
}

/* An iteration works out only the free atoms' effects. */
static inline bool is_wanted(const cpu_channel *self, multipole_detail detail, int atom) {
    return detail.level != DETAIL_RESPONSE || self->system->multipoles.unknowns[atom].mobility > 0;
}

#endif
