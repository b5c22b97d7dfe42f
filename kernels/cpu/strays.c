/* Parks the strays, and adds what that changes. CUDA twin: cuda/pairs/strays.cu. */
#include "kernels/math/strays.h"

#include "kernels/cpu/instance.h"

#include <string.h>

void cpu_follow_leaders(instance *self) {
    const job_strays *strays = &self->work->strays;
    for (int g = 1; g < strays->groups; g++) {
        double leader[3], wrapped[3];
        cpu_load_point(self, self->work->io.array[ARRAY_POSITIONS], strays->group[g].leader, leader,
                       wrapped);
        shift_of_group(strays->rule.boundary, strays->group[g].place, leader, self->stray_shift[g]);
    }
}

/* The rest meets only the strays, and a stray meets everything. */
static bool add_atom(cpu_channel *self, int atom, double totals[SUMS]) {
    const instance *system = self->system;
    const job_strays *strays = &system->work->strays;
    const int own = strays->group_of_atom[atom];
    double sums[SUMS] = {0};
    bool is_clear = true;
    for (int n = 0; n < (own ? self->work->atoms : strays->count); n++) {
        const int j = own ? n : strays->atom[n], other = strays->group_of_atom[j];
        const double *here = self->fractional[atom], *there = self->fractional[j];
        const double apart[3] = {here[0] - there[0], here[1] - there[1], here[2] - there[2]};
        if (other != own)
            is_clear &= add_stray_pair(&strays->rule, self->geometry, apart,
                                       system->stray_shift[own], system->stray_shift[other],
                                       self->charge[j], self->field[atom], sums);
    }
    for (int s = 0; s < SUMS; s++)
        totals[s] += 0.5 * self->charge[atom] * sums[s];
    return is_clear;
}

step_problem cpu_strays(cpu_channel *self) {
    const int atoms = self->work->atoms, chunks = cpu_chunks(atoms);
    bool is_clear = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : is_clear) if (atoms >= CPU_WORTH_THREADS)
    for (int chunk = 0; chunk < chunks; chunk++) {
        double sums[SUMS] = {0};
        for (int atom = chunk * CPU_CHUNK; atom < cpu_chunk_end(chunk, atoms); atom++)
            is_clear = add_atom(self, atom, sums) && is_clear;
        memcpy(self->partial[chunk], sums, sizeof sums);
    }
    double total[SUMS] = {0};
    cpu_add_partials(self, chunks, total);
    add_stray_sums(self->work->is_direct, total, self->sums);
    return is_clear ? NO_PROBLEM : PROBLEM(PROBLEM_ESCAPED, 0, 0);
}
