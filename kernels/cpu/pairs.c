/* Real-space and listed pairs by a cell list. Each atom sums over all its neighbours, so no two
 * threads write to one atom. CUDA twin: cuda/pairs.cu. */
#include "kernels/cpu/instance.h"
#include "kernels/math/bins.h"
#include "kernels/math/pair.h"
#include "protocol/bounds.h"

enum { BATCH = 256 };

/* One atom's view while its neighbours are added up. */
typedef struct centre {
    const instance *self;
    curve smooth;
    bool wants_energy;
    int atom, sorted;
    int first_listed, end_listed;
    double field[4], sums[SUMS];
    step_problem problem;
} centre;

static void image_of_listed(const centre *at, int partner, double d[3]) {
    const double *own = at->self->fractional[at->atom], *other = at->self->fractional[partner];
    const double difference[3] = {own[0] - other[0], own[1] - other[1], own[2] - other[2]};
    listed_image(&at->self->step.geometry, difference, at->atom < partner, d);
}

static bool is_masked(const centre *at, int other, const double d[3], double r2) {
    const int32_t *partner = at->self->work->listed->partner;
    if (at->first_listed == at->end_listed || other < partner[at->first_listed] ||
        other > partner[at->end_listed - 1] ||
        !is_listed(partner, at->first_listed, at->end_listed, other))
        return false;
    const step_geometry *geometry = &at->self->step.geometry;
    if (r2 < geometry->nearest_r2)
        return true;
    double nearest[3];
    image_of_listed(at, other, nearest);
    return is_same_image(geometry, d, nearest);
}

static void note_overlap(centre *at, int other) {
    const instance *self = at->self;
    const step_problem problem = PROBLEM(PROBLEM_OVERLAP, at->atom, other);
    if (self->charge[at->atom] != 0 && self->charge[other] != 0 && !self->work->allows_overlap &&
        problem < at->problem)
        at->problem = problem;
}

/* Sifts first, without a branch, so that the costly loop meets only atoms inside the cutoff. */
static void add_batch(centre *at, const double origin[3], int first, int end, bool is_home) {
    const instance *self = at->self;
    const double *x = self->sorted_position[0], *y = self->sorted_position[1],
                 *z = self->sorted_position[2];
    const double cutoff2 = self->work->cutoff * self->work->cutoff;
    int inside[BATCH], count = 0;
    for (int k = first; k < end; k++) {
        const double d[3] = {origin[0] - x[k], origin[1] - y[k], origin[2] - z[k]};
        inside[count] = k;
        count += dot(d, d) < cutoff2;
    }
    for (int n = 0; n < count; n++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the sifting set it */
        const int k = inside[n];
        const double d[3] = {origin[0] - x[k], origin[1] - y[k], origin[2] - z[k]}, r2 = dot(d, d);
        if ((is_home && k == at->sorted) || is_masked(at, self->order[k], d, r2))
            continue;
        if (r2 <= COINCIDENT_R2)
            note_overlap(at, self->order[k]);
        add_neighbour(&at->smooth, d, r2, 1, self->sorted_charge[k], SUM_ENERGY, at->wants_energy,
                      at->field, at->sums);
    }
}

static void add_unlisted(centre *at) {
    const instance *self = at->self;
    bin_walk walk;
    bin_walk_start(&walk, self->work->bins, self->fractional[at->atom], self->step.geometry.reach);
    for (bin_run run; bin_walk_next(&walk, self->work->bins, &run);) {
        const double image[3] = {run.image[0], run.image[1], run.image[2]};
        double origin[3];
        transform(image, self->step.geometry.cell, origin);
        for (int c = 0; c < 3; c++)
            origin[c] = self->sorted_position[c][at->sorted] - origin[c];
        const int end = self->bin_start[run.end];
        for (int first = self->bin_start[run.first]; first < end; first += BATCH)
            add_batch(at, origin, first, first + BATCH < end ? first + BATCH : end,
                      dot(image, image) == 0);
    }
}

static void add_listed(centre *at) {
    const listed_pairs *listed = at->self->work->listed;
    for (int p = at->first_listed; p < at->end_listed; p++) {
        double d[3];
        image_of_listed(at, listed->partner[p], d);
        if (dot(d, d) <= COINCIDENT_R2 && listed->scale[p] != 0)
            note_overlap(at, listed->partner[p]);
        add_neighbour(&at->smooth, d, dot(d, d), listed->scale[p],
                      at->self->charge[listed->partner[p]], SUM_LISTED_ENERGY, at->wants_energy,
                      at->field, at->sums);
    }
}

static step_problem add_chunk(instance *self, int chunk) {
    const job *work = self->work;
    step_problem problem = NO_PROBLEM;
    double *partial = self->partial[chunk];
    for (int s = 0; s < SUMS; s++)
        partial[s] = 0;
    for (int k = chunk * CPU_CHUNK; k < cpu_chunk_end(chunk, work->atoms); k++) {
        const int atom = self->order[k];
        centre at = {.self = self,
                     .smooth = cpu_curve(work->smooth),
                     .wants_energy = self->step.flags & STEP_ENERGY,
                     .atom = atom,
                     .sorted = k,
                     .first_listed = work->listed->start[atom],
                     .end_listed = work->listed->start[atom + 1],
                     .problem = problem};
        if (work->terms & COULOMB_TERM_PAIRS)
            add_unlisted(&at);
        if (work->terms & COULOMB_TERM_LISTED)
            add_listed(&at);
        for (int c = 0; c < 4; c++)
            self->field[atom][c] += at.field[c];
        for (int s = 0; s < SUMS; s++)
            partial[s] += self->charge[atom] * at.sums[s];
        problem = at.problem;
    }
    return problem;
}

/* Bounds the step's work before any of it is done. */
static step_problem find_crowd(const instance *self) {
    const job *work = self->work;
    for (int atom = 0; atom < work->atoms; atom++) {
        bin_walk walk;
        bin_walk_start(&walk, work->bins, self->fractional[atom], self->step.geometry.reach);
        if (bin_walk_count(walk, work->bins, self->bin_start, MAX_CANDIDATES) > MAX_CANDIDATES)
            return PROBLEM(PROBLEM_CROWDED, atom, 0);
    }
    return NO_PROBLEM;
}

step_problem cpu_pairs(instance *self) {
    step_problem problem = self->work->terms & COULOMB_TERM_PAIRS ? find_crowd(self) : NO_PROBLEM;
    if (problem != NO_PROBLEM)
        return problem;
    const int chunks = cpu_chunks(self->work->atoms);
#pragma omp parallel for schedule(dynamic) reduction(min : problem) if (chunks > 2)
    for (int chunk = 0; chunk < chunks; chunk++) {
        const step_problem found = add_chunk(self, chunk);
        problem = found < problem ? found : problem;
    }
    cpu_add_partials(self, chunks, self->pair_sums);
    return problem;
}
