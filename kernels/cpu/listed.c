/* Listed pairs. Each atom sums over its own partners. CUDA twin: cuda/pairs/listed.cuh. */
#include "kernels/math/listed.h"
#include "kernels/cpu/instance.h"

#include <string.h>

static step_problem add_partners(cpu_channel *self, const listed_rules *rules, int atom,
                                 double totals[SUMS]) {
    const listed_pairs *listed = self->work->listed;
    const pair_tables *tables = &self->work->tables;
    const double *potential = self->work->potential.value;
    step_problem problem = NO_PROBLEM;
    double sums[SUMS] = {0};
    for (int p = listed->start[atom]; p < listed->start[atom + 1]; p++) {
        const int partner = listed->partner[p];
        const double *own = self->fractional[atom], *other = self->fractional[partner];
        const double difference[3] = {own[0] - other[0], own[1] - other[1], own[2] - other[2]};
        double d[3], mix[MIX_PARTS];
        listed_image(self->geometry, difference, atom < partner, d);
        cpu_mix(self, atom, partner, mix);
        const bool is_apart =
            tables->types
                ? add_listed_table_pair(rules, tables, potential, d,
                                        cpu_type_pair(self, atom, partner), mix[MIX_CHARGES],
                                        listed->scale[p], self->pair_field[atom], sums)
                : add_listed_pair(rules, potential, d, mix, listed->scale[p],
                                  self->sites ? listed->sigma2[p] : 0,
                                  self->sites ? 1 : self->charge[partner], self->pair_field[atom],
                                  sums);
        if (!is_apart)
            problem = lesser_problem(problem, cpu_overlap(self, atom, partner));
    }
    for (int s = 0; s < SUMS; s++)
        totals[s] += (self->sites ? 1 : self->charge[atom]) * sums[s];
    return problem;
}

step_problem cpu_listed(cpu_channel *self) {
    const job_channel *work = self->work;
    const curve smooth = cpu_smooth(work);
    const listed_rules rules = {{work->potential.form, work->potential.terms, &smooth},
                                self->geometry,
                                work->terms,
                                self->wants_energy};
    const int chunks = cpu_chunks(work->atoms);
    step_problem problem = NO_PROBLEM;
#pragma omp parallel for schedule(dynamic)                                                         \
    reduction(min                                                                                  \
              : problem) if (work->listed->start[work->atoms] > CPU_WORTH_THREADS)
    for (int chunk = 0; chunk < chunks; chunk++) {
        double sums[SUMS] = {0};
        for (int atom = chunk * CPU_CHUNK; atom < cpu_chunk_end(chunk, work->atoms); atom++)
            problem = lesser_problem(problem, add_partners(self, &rules, atom, sums));
        memcpy(self->partial[chunk], sums, sizeof sums);
    }
    cpu_add_partials(self, chunks, self->sums->pairs);
    return problem;
}
