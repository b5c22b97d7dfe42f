#include "kernels/batch/split.h"

#include "kernels/math/formula.h"
#include "kernels/model/cell.h"

#include <string.h>

/* Both sums end where their terms have fallen to the tolerance over this margin and the root of the
 * number of atoms. Random charges need 15 and no root to stay under the force's floor; the rest is
 * for crystals and clumps, whose lost terms add up in phase. */
static const double safety_margin = 200;

/* The floors of a slab's errors come from a cell vector that is ignored here, and may be long. */
static const double slab_margin = 10;

/* The least r alpha between two charges, as for a resident system. */
static const double coincident_distance = 1e-9;

/* Solving a run costs as much as this many more atoms. */
static const double atoms_per_solve = 4;

typedef struct lattice {
    double length[3], width[3];
    int periodic_axes;
    double thickness;
    double decay; /* both sums end where their terms have fallen by exp(-decay^2) */
} lattice;

typedef struct candidate {
    double cutoff, wave_cutoff, height;
    double top[2], images, runs;
} candidate;

/* Images are counted as a warp pays for them: by the most that any pair has. */
static candidate candidate_at(const lattice *cell, double cutoff) {
    candidate out = {.cutoff = cutoff, .wave_cutoff = 2 * cell->decay * cell->decay / cutoff};
    out.height = cell->periodic_axes == 3 ? 0 : 2 * (cell->thickness + cutoff);
    out.images = 1;
    for (int axis = 0; axis < cell->periodic_axes; axis++)
        out.images *= fmax(1, ceil(2 * cutoff / cell->width[axis] - 1e-9));
    const double turns = out.wave_cutoff / (2 * M_PI);
    const double row = floor(2 * turns * (out.height > 0 ? out.height : cell->width[2])) + 1;
    for (int axis = 0; axis < 2; axis++)
        out.top[axis] = floor(turns * cell->length[axis]);
    out.runs = (out.top[0] + 1) * (2 * out.top[1] + 1) * ceil(row / RUN_LENGTH);
    return out;
}

/* The cutoffs worth trying are those just short of a further image: half a whole number of widths.
 */
static double next_cutoff(const lattice *cell, double above) {
    double next = INFINITY;
    for (int axis = 0; axis < cell->periodic_axes; axis++) {
        const double half = cell->width[axis] / 2;
        next = fmin(next, half * (floor(1.1 * above / half) + 1));
    }
    return next;
}

/* A pair's image and an atom's run cost about the same. The cutoff is 0 if the limits allow none.
 */
static candidate cheapest(const lattice *cell, int atoms) {
    candidate best = {0};
    double least_cost = INFINITY;
    for (candidate next = candidate_at(cell, next_cutoff(cell, 0));
         next.images <= MAX_BATCH_IMAGES && next.images * atoms * atoms < least_cost;
         next = candidate_at(cell, next_cutoff(cell, next.cutoff))) {
        const double cost = next.images * atoms * atoms + next.runs * (atoms + atoms_per_solve);
        if (next.runs <= MAX_BATCH_SYSTEM_RUNS && cost < least_cost) {
            best = next;
            least_cost = cost;
        }
    }
    return best;
}

/* Runs lie along the third vector, and are fullest if that is the longest. */
static void put_longest_last(double cell[9]) {
    for (int axis = 0; axis < 2; axis++) {
        double *own = cell + 3 * axis, last[3];
        if (dot(own, own) <= dot(cell + 6, cell + 6))
            continue;
        memcpy(last, cell + 6, sizeof last);
        memcpy(cell + 6, own, sizeof last);
        memcpy(own, last, sizeof last);
    }
}

static double terms_of(int atoms, double images, double runs) {
    const double padded = TILE * tiles_for(atoms);
    return padded * (padded * images + runs);
}

static void describe(const lattice *cell, const candidate *choice, batch_system *out) {
    out->height = choice->height;
    for (int c = 0; c < 3 && choice->height > 0; c++) {
        out->normal[c] = out->cell[6 + c] / cell->length[2];
        out->cell[6 + c] = choice->height * out->normal[c];
    }
    cell_reciprocal(out->cell, out->reciprocal);
    for (int k = 0; k < 9; k++)
        out->reciprocal[k] *= 2 * M_PI;
    for (int axis = 0; axis < 3; axis++)
        out->reach[axis] =
            choice->cutoff / (axis < cell->periodic_axes ? cell->width[axis] : choice->height);
    out->cutoff = choice->cutoff;
    out->wave_cutoff = choice->wave_cutoff;
    out->alpha = cell->decay / choice->cutoff;
    out->inverse_volume = 1 / cell_volume(out->cell);
    const double width2 = 1 / (out->alpha * out->alpha);
    out->uniform_potential = -M_PI * out->inverse_volume *
                             (choice->height > 0 ? choice->height * choice->height / 2 : width2);
    out->coincident_r2 = coincident_distance * coincident_distance * width2;
    out->top[0] = (int32_t)choice->top[0];
    out->top[1] = (int32_t)choice->top[1];
    out->runs = (int32_t)choice->runs;
}

coulomb_status split_choose(const split_request *request, batch_system *out, double *terms,
                            fault *why) {
    *out = (batch_system){.atoms = request->atoms};
    cell_reduce(request->cell, out->cell);
    if (!request->is_slab)
        put_longest_last(out->cell);
    const double margin = safety_margin * (request->is_slab ? slab_margin : 1);
    lattice cell = {.periodic_axes = request->is_slab ? 2 : 3,
                    .thickness = request->thickness,
                    .decay = sqrt(log(margin * sqrt(request->atoms) / request->tolerance))};
    cell_lengths(out->cell, cell.length);
    cell_widths(out->cell, cell.width);
    const candidate choice = cheapest(&cell, request->atoms);
    if (choice.cutoff == 0)
        return FAIL(why, COULOMB_E_LIMIT,
                    "the %s for the limits of %d images of a pair and %d wave vectors",
                    request->is_slab ? "slab is too thick or too narrow" : "cell is too elongated",
                    MAX_BATCH_IMAGES, MAX_BATCH_SYSTEM_RUNS * RUN_LENGTH);
    describe(&cell, &choice, out);
    *terms = terms_of(request->atoms, choice.images, choice.runs);
    return COULOMB_OK;
}

batch_system split_of_open_system(int atoms, double *terms) {
    *terms = terms_of(atoms, 1, 0);
    return (batch_system){
        .coincident_r2 = MIN_MAGNITUDE * MIN_MAGNITUDE, .is_open = true, .atoms = atoms};
}
