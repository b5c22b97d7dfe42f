/* All that one atom of a batch feels, and how it is written out. Valid in C and CUDA. */
#ifndef KERNELS_BATCH_ATOM_SUM_H
#define KERNELS_BATCH_ATOM_SUM_H

#include "kernels/batch/waves.h"
#include "kernels/math/arrays.h"

/* What a back end keeps between a part's stages. */
typedef struct batch_scratch {
    wave_run run[PART_RUNS];
    double run_tile_sums[PART_RUN_TILES][SUMS], atom_tile_sums[PART_ATOM_TILES][SUMS];
    uint32_t atom_tile_flaw[PART_ATOM_TILES];
} batch_scratch;

/* For a Coulomb constant of 1. Shares of one atom add up. */
typedef struct atom_share {
    double force[3], potential, sums[SUMS];
    uint32_t flaw;
} atom_share;

/* Each pair is met from both ends. Returns false if the two are charged and coincide. */
HOST_DEVICE bool add_pair(const batch_system *system, const double d[3], double r2,
                          double own_charge, double charge, atom_share *share) {
    if (r2 <= system->coincident_r2)
        return own_charge == 0 || charge == 0;
    const double inverse_r = inverse_sqrt(r2);
    double potential = charge * inverse_r, bell = 0;
    if (!system->is_open) {
        const double x = system->alpha * r2 * inverse_r;
        potential *= erfc(x);
        bell = charge * M_2_SQRTPI * system->alpha * exp(-x * x);
    }
    const double force_over_r = own_charge * (potential + bell) * inverse_r * inverse_r;
    share->potential += potential;
    UNROLLED
    for (int c = 0; c < 3; c++)
        share->force[c] += force_over_r * d[c];
    add_to_virial(force_over_r / 2, d, share->sums);
    return true;
}

HOST_DEVICE bool add_images(const batch_system *system, const batch_atom *own,
                            const batch_atom *other, atom_share *share) {
    double apart[3];
    UNROLLED
    for (int c = 0; c < 3; c++)
        apart[c] = own->place[c] - other->place[c];
    if (system->is_open)
        return add_pair(system, apart, dot(apart, apart), own->charge, other->charge, share);
    int low[3], high[3];
    UNROLLED
    for (int c = 0; c < 3; c++) {
        low[c] = (int)ceil(-system->reach[c] - apart[c]);
        high[c] = (int)floor(system->reach[c] - apart[c]);
    }
    bool is_apart = true;
    for (int l = low[0]; l <= high[0]; l++)
        for (int m = low[1]; m <= high[1]; m++)
            for (int n = low[2]; n <= high[2]; n++) {
                const double image[3] = {apart[0] + l, apart[1] + m, apart[2] + n};
                double d[3];
                transform(image, system->cell, d);
                const double r2 = dot(d, d);
                if (r2 < system->cutoff * system->cutoff)
                    is_apart &= add_pair(system, d, r2, own->charge, other->charge, share);
            }
    return is_apart;
}

/* A strain along a slab's normal moves the atoms and leaves the lattice alone, so those components
 * of the waves' virial are height times force. */
HOST_DEVICE void add_normal_virial(const batch_system *system, double height, const double force[3],
                                   double sums[SUMS]) {
    const double *n = system->normal;
    UNROLLED
    for (int c = 0; c < 3; c++)
        sums[SUM_VIRIAL + c] += 2 * height * n[c] * force[c];
    sums[SUM_VIRIAL + 3] += height * (n[0] * force[1] + n[1] * force[0]);
    sums[SUM_VIRIAL + 4] += height * (n[0] * force[2] + n[2] * force[0]);
    sums[SUM_VIRIAL + 5] += height * (n[1] * force[2] + n[2] * force[1]);
    add_to_virial(-height * dot(n, force), n, sums);
}

HOST_DEVICE void add_waves(const batch_system *system, const wave_run *runs, const batch_atom *own,
                           int first, int step, atom_share *share) {
    const phasor stride = phasor_of(own->place[2]);
    double along[3] = {0, 0, 0}, force[3];
    for (int number = first; number < system->runs; number += step)
        if (runs[number].count > 0)
            gather_run(&runs[number], own->place, stride, &share->potential, along);
    transform(along, system->reciprocal, force);
    UNROLLED
    for (int c = 0; c < 3; c++)
        share->force[c] += force[c] *= own->charge;
    add_normal_virial(system, own->place[2] * system->height, force, share->sums);
    if (first == 0) {
        share->potential += system->uniform_potential - M_2_SQRTPI * system->alpha * own->charge;
        add_dilution(system, own->charge * system->uniform_potential / 2, share->sums);
    }
}

/* What atom i gets from the runs and atoms numbered first, first + step and so on. */
HOST_DEVICE atom_share sum_atom(const batch_part *part, const batch_system *system,
                                const batch_scratch *scratch, int i, int first, int step) {
    const batch_atom *atoms = part->atom + system->first_atom, own = atoms[i];
    atom_share share = {{0}, 0, {0}, NO_FLAW};
    if (!system->is_open)
        add_waves(system, scratch->run + system->first_run_tile * TILE, &own, first, step, &share);
    for (int j = first; j < system->atoms; j += step) {
        const batch_atom other = atoms[j];
        if (!add_images(system, &own, &other, &share) && j != i && share.flaw == NO_FLAW)
            share.flaw = FLAW(i, j);
    }
    share.sums[SUM_ENERGY] = own.charge * share.potential / 2;
    return share;
}

/* Writes a force component or a potential, unless its array is NULL. False if it does not fit. */
HOST_DEVICE bool store_result(const batch_results *results, void *array, int index, double value) {
    return !array ||
           array_store(results->array_type, array, index, value * results->coulomb_constant);
}

/* Adds up the tiles of system s, and writes entry 0 to 8 of its virial, or with 9 its energy. */
HOST_DEVICE void store_total(const batch_part *part, const batch_scratch *scratch, int s,
                             int entry) {
    const batch_system *system = &part->system[s];
    const batch_results *results = &part->results;
    const int sum = entry == 9 ? SUM_ENERGY : virial_slot(entry / 3, entry % 3);
    double total = 0;
    for (int tile = 0; tile * TILE < system->atoms; tile++)
        total += scratch->atom_tile_sums[system->first_atom_tile + tile][sum];
    for (int tile = 0; tile * TILE < system->runs; tile++)
        total += scratch->run_tile_sums[system->first_run_tile + tile][sum];
    if (entry == 9 && results->energies)
        results->energies[s] = results->coulomb_constant * total;
    if (entry < 9 && results->virials)
        results->virials[9 * s + entry] = results->coulomb_constant * total;
}

enum { TOTAL_ENTRIES = 10 };

HOST_DEVICE uint32_t least_flaw(const batch_system *system, const batch_scratch *scratch) {
    uint32_t flaw = NO_FLAW;
    for (int tile = 0; tile * TILE < system->atoms && flaw == NO_FLAW; tile++)
        flaw = scratch->atom_tile_flaw[system->first_atom_tile + tile];
    return flaw;
}

#endif
