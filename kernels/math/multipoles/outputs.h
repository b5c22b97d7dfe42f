/* Adds up a site's effects, with those of its own smooth part, the background and an external
 * field, and writes its further outputs. */
#ifndef KERNELS_MATH_MULTIPOLES_OUTPUTS_H
#define KERNELS_MATH_MULTIPOLES_OUTPUTS_H

#include "kernels/math/multipoles/solver.h"

/* Rows are aligned, which lets a GPU move whole vectors. */
#define ROW_OF(array, row, parts)                                                                  \
    ((real *)__builtin_assume_aligned((real *)(array) + (size_t)(row) * (parts), 16))

FORMULA void clear_effect(real effect[EFFECT_PARTS]) {
    UNROLLED
    for (int part = 0; part < EFFECT_PARTS; part++)
        effect[part] = 0;
}

/* Only the parts of that level have been written. */
FORMULA void add_stage(int level, const void *stage, int row, real effect[EFFECT_PARTS]) {
    if (!stage)
        return;
    const real *left = ROW_OF(stage, row, EFFECT_PARTS);
    UNROLLED
    for (int part = 0; part < EFFECT_PARTS; part++)
        if (has_part(level, part))
            effect[part] += left[part];
}

/* Takes back what the far field holds of the site's own smooth part. Returns that energy. */
FORMULA real add_self(const multipole_work *work, multipole_detail detail, const real *source,
                      real *effect) {
    const real none[RUNGS] = {0, 0, 0, 0, 0, 0}, before = effect[EFFECT_ENERGY];
    real B[RUNGS];
    UNROLLED
    for (int n = 0; n < RUNGS; n++)
        B[n] = (real)-work->rules.self * (real)(1 << n) / (real)(2 * n + 1);
    effect[EFFECT_ENERGY] = 0;
    add_multipole_pair(detail, source, source, none, B, none, EFFECT_ENERGY, effect);
    const real energy = effect[EFFECT_ENERGY];
    effect[EFFECT_ENERGY] = before;
    return energy / 2;
}

/* The pairs have a mean, which a sum without k = 0 lacks. Returns that energy. */
FORMULA double add_background(const multipole_work *work, const step_input *step,
                              const real *source, real *effect) {
    if (!work->rules.has_background)
        return 0;
    const source_totals *all = &work->state->totals;
    const double density = step->geometry[CHANNEL_COULOMB].inverse_volume;
    const double potential =
        density * (2 * M_PI * (all->smear + all->net * source[SOURCE_VARIANCE]) -
                   work->rules.background * all->net);
    effect[EFFECT_POTENTIAL] += (real)potential;
    effect[EFFECT_WIDTH] += (real)(4 * M_PI * density * all->net * source[SOURCE_CHARGE]);
    return potential * source[SOURCE_CHARGE] / 2;
}

/* Returns its energy. */
FORMULA double add_external(const multipole_work *work, int atom, const real *source,
                            real *effect) {
    if (!work->io.array[ARRAY_EXTERNAL_FIELD])
        return 0;
    double potential = 0, energy = 0;
    UNROLLED
    for (int c = 0; c < 3; c++) {
        const double field = work->state->solver.external[c];
        potential -=
            field * work->rules.per_length *
            array_read(work->io.array_type, work->io.array[ARRAY_POSITIONS], 3 * (size_t)atom + c);
        energy -= field * source[SOURCE_DIPOLE + c];
        effect[EFFECT_GRADIENT + c] -= (real)field;
        effect[EFFECT_FORCE + c] += (real)field * source[SOURCE_CHARGE];
    }
    effect[EFFECT_POTENTIAL] += (real)potential;
    return energy + potential * source[SOURCE_CHARGE];
}

/* The energy of the site's own strained source in the far field; see strain_source. */
FORMULA void add_moment_virial(int rank, const real *source, const real *far, real virial[6]) {
    if (rank > 0)
        add_outer((real)1, source + SOURCE_DIPOLE, far + EFFECT_GRADIENT, virial);
    UNROLLED
    for (int c = 0; c < 3 && rank > 1; c++) {
        real moment[3], curvature[3];
        UNROLLED
        for (int a = 0; a < 3; a++) {
            moment[a] = source[SOURCE_QUADRUPOLE + tensor_slot(a, c)];
            curvature[a] = far[EFFECT_HESSIAN + tensor_slot(a, c)];
        }
        add_outer((real)2, moment, curvature, virial);
    }
}

/* An atom's energy and virial. */
typedef struct atom_totals {
    double energy, virial[6];
} atom_totals;

/* Takes Coulomb's to the caller's units, and adds Lennard-Jones's. */
FORMULA void add_vdw_totals(const multipole_work *work, const step_input *step, int atom,
                            real scratch[EFFECT_PARTS], atom_totals *own) {
    const int site = work->site_of_atom ? work->site_of_atom[atom] : -1;
    const double share = step->geometry[CHANNEL_VDW].inverse_volume / work->atoms;
    const double unit = work->constants.energy_unit, vdw_unit = work->constants.vdw_energy_unit;
    clear_effect(scratch);
    UNROLLED
    for (int stage = 0; stage < EFFECT_STAGES; stage++)
        if (site >= 0)
            add_stage(DETAIL_ALL, work->effect[CHANNEL_VDW][stage], site, scratch);
    const double charge = site >= 0 ? work->site_charge[site] : 0;
    own->energy = unit * own->energy +
                  vdw_unit * (scratch[EFFECT_ENERGY] / 2 + work->site_self * charge * charge +
                              share * step->vdw.tail_energy);
    UNROLLED
    for (int v = 0; v < 6; v++)
        own->virial[v] =
            unit * own->virial[v] +
            vdw_unit * (scratch[EFFECT_VIRIAL + v] / 2 + (v < 3) * share * step->vdw.tail_virial);
}

HOST_DEVICE bool store_output(const job_io *io, uint32_t flags, array_name name, size_t entry,
                              double value) {
    return !(flags & STEP_FIELDS << (name - ARRAY_FIELDS)) ||
           array_store(io->array_type, io->array[name], entry, value + 0.0);
}

FORMULA bool store_outputs_of(const multipole_work *work, uint32_t flags, size_t atom,
                              const real *source, const real *effect, const atom_totals *own) {
    const job_io *io = &work->io;
    const double field_unit = work->constants.field_unit;
    bool fits = store_output(io, flags, ARRAY_ATOM_ENERGIES, atom, own->energy);
    fits &= store_output(io, flags, ARRAY_WIDTH_DERIVATIVES, atom,
                         work->constants.force_unit * sqrt(source[SOURCE_VARIANCE]) *
                             effect[EFFECT_WIDTH]);
    UNROLLED
    for (int i = 0; i < 9; i++) {
        const int slot = tensor_slot(i / 3, i % 3);
        if (i < 3)
            fits &= store_output(io, flags, ARRAY_FIELDS, 3 * atom + i,
                                 -field_unit * effect[EFFECT_GRADIENT + i]);
        fits &= store_output(io, flags, ARRAY_FIELD_GRADIENTS, 9 * atom + i,
                             -field_unit * work->rules.per_length * effect[EFFECT_HESSIAN + slot]);
        fits &= store_output(io, flags, ARRAY_ATOM_VIRIALS, 9 * atom + i, own->virial[slot]);
    }
    return fits;
}

/* What the stages of point charges go on with: the force over the strength, in a near and a far
 * part, and the potential. */
FORMULA void hand_on(const real *source, const real *effect, const real *far, real near_field[4],
                     real far_field[4]) {
    const real inverse = per_strength(source);
    UNROLLED
    for (int c = 0; c < 3; c++) {
        near_field[c] = inverse * effect[EFFECT_FORCE + c];
        far_field[c] = inverse * far[EFFECT_FORCE + c];
    }
    near_field[3] = effect[EFFECT_POTENTIAL];
    far_field[3] = far[EFFECT_POTENTIAL];
}

/* What a step's atoms add up: like channel_sums's pairs, and by TERM_*. */
typedef struct multipole_sums {
    double pairs[SUMS], terms[SUMS];
} multipole_sums;

/* Not at DETAIL_RESPONSE. */
FORMULA step_problem combine_effects(const multipole_work *work, const step_input *step,
                                     multipole_detail detail, int atom, real near_field[4],
                                     real far_field[4], multipole_sums *sums) {
    const real *source = ROW_OF(work->source, atom, SOURCE_PARTS);
    real effect[EFFECT_PARTS], far[EFFECT_PARTS];
    clear_effect(effect);
    clear_effect(far);
    add_stage(detail.level, work->effect[CHANNEL_COULOMB][FROM_FAR], atom, far);
    add_stage(detail.level, work->effect[CHANNEL_COULOMB][FROM_PAIRS], atom, effect);
    add_stage(detail.level, work->effect[CHANNEL_COULOMB][FROM_LISTED], atom, effect);
    if (detail.level == DETAIL_FORCES) {
        hand_on(source, effect, far, near_field, far_field);
        return NO_PROBLEM;
    }
    const double self = add_self(work, detail, source, effect),
                 background = add_background(work, step, source, effect),
                 external = add_external(work, atom, source, effect),
                 solver = work->rules.solver ? solver_energy(work, atom) : 0;
    real strained[6] = {0, 0, 0, 0, 0, 0};
    add_moment_virial(detail.rank, source, far, strained);
    hand_on(source, effect, far, near_field, far_field);
    sums->terms[TERM_SELF] += self;
    sums->terms[TERM_BACKGROUND] += background;
    sums->terms[TERM_EXTERNAL] += external;
    sums->terms[TERM_SOLVER] += solver;
    sums->terms[TERM_ITERATIONS] += atom == 0 ? work->state->solver.iterations : 0;
    sums->pairs[SUM_ENERGY] += effect[EFFECT_ENERGY];
    sums->pairs[SUM_LISTED_ENERGY] += effect[EFFECT_LISTED_ENERGY];
    UNROLLED
    for (int v = 0; v < 6; v++)
        sums->pairs[SUM_VIRIAL + v] += effect[EFFECT_VIRIAL + v] + 2 * strained[v];

    UNROLLED
    for (int part = 0; part < EFFECT_PARTS; part++)
        effect[part] += far[part];
    if (!(step->flags & STEP_FURTHER_OUTPUTS))
        return NO_PROBLEM;
    atom_totals own;
    own.energy = (effect[EFFECT_ENERGY] + effect[EFFECT_LISTED_ENERGY]) / 2 + self + background +
                 external + solver;
    UNROLLED
    for (int v = 0; v < 6; v++)
        own.virial[v] = (effect[EFFECT_VIRIAL + v] + strained[v]) / 2 + (v < 3 ? background : 0);
    add_vdw_totals(work, step, atom, far, &own);
    return store_outputs_of(work, step->flags, (size_t)atom, source, effect, &own)
               ? NO_PROBLEM
               : PROBLEM(PROBLEM_OVERFLOW, atom, 0);
}

HOST_DEVICE bool is_free_atom(const multipole_work *work, int atom) {
    return work->unknowns[atom].mobility > 0;
}

/* The sources' response at a free atom. */
FORMULA void combine_response(const multipole_work *work, const step_input *step, int atom,
                              real effect[EFFECT_PARTS]) {
    const real *source = ROW_OF(work->source, atom, SOURCE_PARTS);
    const multipole_detail detail = {work->rules.solver == SOLVER_POLARIZES, DETAIL_RESPONSE};
    clear_effect(effect);
    UNROLLED
    for (int stage = 0; stage < EFFECT_STAGES; stage++)
        add_stage(DETAIL_RESPONSE, work->effect[CHANNEL_COULOMB][stage], atom, effect);
    add_self(work, detail, source, effect);
    add_background(work, step, source, effect);
}

/* These two take a free atom. The effect is scratch. */

FORMULA bound_share combine_product(const multipole_work *work, const step_input *step, int atom,
                                    real effect[EFFECT_PARTS], double sums[SUMS]) {
    combine_response(work, step, atom, effect);
    return solver_product(work, atom, effect, sums);
}

FORMULA bound_share combine_residual(const multipole_work *work, const step_input *step, int atom,
                                     real effect[EFFECT_PARTS]) {
    combine_response(work, step, atom, effect);
    add_external(work, atom, ROW_OF(work->source, atom, SOURCE_PARTS), effect);
    return solver_residual(work, atom, effect);
}

#endif
