/* Keeps the buffered pair list (Verlet 1967): for each cluster, the atoms within the cutoff and the
 * buffer of any of its own. CUDA twin: cuda/neighbours/search.cu. */
#include "kernels/cpu/instance.h"
#include "kernels/math/listed.h"

#include <string.h>

enum { BATCH = 64 };

typedef struct centre {
    cluster_range atoms;
    double position[3][CLUSTER]; /* a short cluster repeats its last atom */
    suspects range[CLUSTER];
} centre;

/* Follows the atoms from where the list found them. Returns the longest move. */
static double follow_atoms(cpu_channel *self) {
    double longest = 0;
#pragma omp parallel for reduction(max : longest) if (self->work->atoms > 4 * CPU_WORTH_THREADS)
    for (int k = 0; k < self->work->atoms; k++) {
        double move[3], s[3], position[3], moved[3];
        for (int c = 0; c < 3; c++) {
            move[c] = self->fractional[self->order[k]][c] - self->built[k][c];
            const int cells = (move[c] > 0.5) - (move[c] < -0.5);
            move[c] -= cells;
            s[c] = self->fractional[self->order[k]][c] - cells;
        }
        transform(move, self->geometry->cell, moved);
        longest = fmax(longest, dot(moved, moved));
        transform(s, self->geometry->cell, position);
        for (int c = 0; c < 3; c++)
            self->sorted_position[c][k] = position[c];
    }
    return sqrt(longest);
}

static bin_box find_centre(const cpu_channel *self, centre *at) {
    const listed_pairs *listed = self->work->listed;
    double low[3] = {1, 1, 1}, high[3] = {0};
    for (int i = 0; i < CLUSTER; i++) {
        const int slot = at->atoms.first + (i < at->atoms.count ? i : at->atoms.count - 1);
        for (int c = 0; c < 3; c++) {
            at->position[c][i] = self->sorted_position[c][slot];
            low[c] = fmin(low[c], self->built[slot][c]);
            high[c] = fmax(high[c], self->built[slot][c]);
        }
        at->range[i] = suspects_of(listed->start, listed->partner, self->order[slot]);
    }
    return bin_box_around(self->work->bins, low, high, self->geometry);
}

/* Says which atoms are near, and which may be the cluster's own or listed with them. */
VECTORISED static void sift(const cpu_channel *self, const centre *at, const double shift[3],
                            int first, int count, double nearest[BATCH], int is_doubtful[BATCH]) {
    const double *x = self->sorted_position[0] + first, *y = self->sorted_position[1] + first,
                 *z = self->sorted_position[2] + first;
    const int *order = self->order + first;
#pragma omp simd
    for (int k = 0; k < count; k++) {
        double least = INFINITY;
        int suspect = 0;
        UNROLLED
        for (int i = 0; i < CLUSTER; i++) {
            const double dx = x[k] + shift[0] - at->position[0][i],
                         dy = y[k] + shift[1] - at->position[1][i],
                         dz = z[k] + shift[2] - at->position[2][i],
                         r2 = dx * dx + dy * dy + dz * dz;
            least = r2 < least ? r2 : least;
            suspect |= is_suspect(at->range[i], order[k]);
        }
        nearest[k] = least;
        is_doubtful[k] = suspect;
    }
}

static unsigned masked_atoms(const cpu_channel *self, const centre *at, int slot, bool is_home) {
    const listed_pairs *listed = self->work->listed;
    unsigned masked = 0;
    for (int i = 0; i < at->atoms.count; i++) {
        const int atom = self->order[at->atoms.first + i];
        if ((is_home && slot == at->atoms.first + i) ||
            is_listed(listed->partner, listed->start[atom], listed->start[atom + 1],
                      self->order[slot]))
            masked |= 1U << i;
    }
    return masked;
}

static bool add_run(cpu_channel *self, const centre *at, const bin_run *run, cluster_list *list) {
    const double radius = self->work->cutoff + self->work->buffer;
    const double image[3] = {run->image[0], run->image[1], run->image[2]};
    const unsigned everyone = (1U << at->atoms.count) - 1;
    double shift[3], nearest[BATCH];
    int is_doubtful[BATCH];
    transform(image, self->geometry->cell, shift);
    for (int first = run->first; first < run->end; first += BATCH) {
        const int count = run->end - first < BATCH ? run->end - first : BATCH;
        if (!instance_lengthen(self->system, list, list->count + count))
            return false;
        sift(self, at, shift, first, count, nearest, is_doubtful);
        for (int k = 0; k < count; k++) {
            const unsigned masked =
                is_doubtful[k] ? masked_atoms(self, at, first + k, dot(image, image) == 0) : 0;
            list->entry[list->count] =
                (neighbour){first + k,
                            {(int8_t)run->image[0], (int8_t)run->image[1], (int8_t)run->image[2]},
                            (uint8_t)(everyone & ~masked)};
            list->count += nearest[k] < radius * radius;
        }
    }
    return true;
}

static step_problem search_cluster(cpu_channel *self, int cluster) {
    const int *bins = self->work->bins;
    cluster_list *list = &self->list[cluster];
    centre at = {.atoms = cluster_at(bins, self->bin_start, cluster)};
    list->atoms = at.atoms;
    list->count = 0;
    if (at.atoms.count == 0)
        return NO_PROBLEM;
    const bin_box box = find_centre(self, &at);
    int candidates = box.runs;
    for (int number = 0; number < box.runs && candidates <= box.most_candidates; number++) {
        const bin_run run = bin_box_run(&box, bins, self->bin_start, number);
        candidates += run.end - run.first;
    }
    if (candidates > box.most_candidates)
        return PROBLEM(PROBLEM_CROWDED, cpu_atom_name(self, self->order[at.atoms.first]), 0);
    for (int number = 0; number < box.runs; number++) {
        const bin_run run = bin_box_run(&box, bins, self->bin_start, number);
        if (!add_run(self, &at, &run, list))
            return PROBLEM(PROBLEM_LIST_FULL, 0, 0);
    }
    return NO_PROBLEM;
}

step_problem cpu_refresh_list(cpu_channel *self) {
    const job_channel *work = self->work;
    list_age_follow(&self->age, self->system->work, &self->system->step);
    const double allowance = list_age_allowance(&self->age) * work->buffer;
    if (allowance > 0 && follow_atoms(self) <= allowance)
        return NO_PROBLEM;

    cpu_sort(self);
    for (int k = 0; k < work->atoms; k++)
        memcpy(self->built[k], self->fractional[self->order[k]], sizeof *self->built);
    follow_atoms(self);
    cpu_end_stage(self->system, STAGE_SORT);
    step_problem problem = NO_PROBLEM;
#pragma omp parallel for schedule(dynamic, CLUSTER)                                                \
    reduction(min                                                                                  \
              : problem) if (work->atoms > 2 * CPU_CHUNK)
    for (int cluster = 0; cluster < cluster_count(work); cluster++)
        problem = lesser_problem(problem, search_cluster(self, cluster));
    cpu_end_stage(self->system, STAGE_SEARCH);
    list_age_renew(&self->age);
    self->age.is_built = problem == NO_PROBLEM;
    return problem;
}
