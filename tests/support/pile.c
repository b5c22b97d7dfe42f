#include "tests/support/pile.h"

#include <string.h>

enum { NAN_BYTE = 0xff };

void pile_start(pile *out, double tolerance) {
    memset(&out->answers, NAN_BYTE, sizeof out->answers);
    out->batch = (coulomb_batch){.size = sizeof out->batch,
                                 .coulomb_constant = 1,
                                 .tolerance = tolerance,
                                 .atom_counts = out->atom_counts,
                                 .boundaries = out->boundaries,
                                 .cells = out->cells,
                                 .positions = out->positions,
                                 .charges = out->charges,
                                 .forces = out->answers.forces,
                                 .potentials = out->answers.potentials,
                                 .energies = out->answers.energies,
                                 .virials = out->answers.virials};
}

int pile_add(pile *all, const sample *system, int32_t boundary) {
    const int number = (int)all->batch.systems++, first = (int)all->batch.atoms;
    const size_t column = (size_t)system->atoms * sizeof(double);
    assert_true(number < PILE_SYSTEMS && first + system->atoms <= PILE_ATOMS);
    all->batch.atoms += (uint64_t)system->atoms;
    all->atom_counts[number] = system->atoms;
    all->boundaries[number] = boundary;
    all->first_atom[number] = first;
    memcpy(all->cells + 9 * number, system->cell, sizeof system->cell);
    memcpy(all->positions + 3 * first, system->positions, 3 * column);
    memcpy(all->charges + first, system->charges, column);
    return number;
}

coulomb_status pile_evaluate(pile *all) {
    return coulomb_evaluate_batch(world.connection, &all->batch);
}

void pile_take(const pile *all, int number, outputs *out) {
    const int first = all->first_atom[number];
    const size_t column = (size_t)all->atom_counts[number] * sizeof(double);
    memset(out, 0, sizeof *out);
    memcpy(out->forces, all->answers.forces + 3 * first, 3 * column);
    memcpy(out->potentials, all->answers.potentials + first, column);
    memcpy(out->totals.virial, all->answers.virials + 9 * number, sizeof out->totals.virial);
    out->totals.energy = all->answers.energies[number];
}

void pile_sample(const pile *all, int number, sample *system) {
    const int32_t boundary = all->boundaries[number], first = all->first_atom[number];
    sample_cube(system, 1e90); /* an open system's errors have no floor */
    system->coulomb_constant = all->batch.coulomb_constant;
    if (boundary != COULOMB_BOUNDARY_OPEN)
        memcpy(system->cell, all->cells + 9 * number, sizeof system->cell);
    for (int atom = first; atom < first + all->atom_counts[number]; atom++) {
        const double *x = all->positions + 3 * atom;
        sample_add(system, x[0], x[1], x[2], all->charges[atom]);
    }
    system->boundary = system->atoms ? boundary : COULOMB_BOUNDARY_OPEN;
}

void pile_direct_sum(const pile *all, int number, sample *system, outputs *exact) {
    pile_sample(all, number, system);
    direct_sum(system, exact);
}

void pile_assert_right(const pile *all) {
    static sample system;
    static outputs got, exact;
    for (int number = 0; number < (int)all->batch.systems; number++) {
        pile_direct_sum(all, number, &system, &exact);
        pile_take(all, number, &got);
        assert_agree(&system, &got, &exact, all->batch.tolerance);
    }
}

bool pile_is_unanswered(const pile *all) {
    const unsigned char *bytes = (const unsigned char *)&all->answers;
    return bytes[0] == NAN_BYTE && memcmp(bytes, bytes + 1, sizeof all->answers - 1) == 0;
}
