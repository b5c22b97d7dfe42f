#include "kernels/batch/plan.h"

#include "kernels/batch/mesh_edges.h"
#include "kernels/batch/verdict.h"
#include "kernels/batch/windows.h"
#include "kernels/math/formula.h"
#include "kernels/model/cell.h"

#include <float.h>
#include <string.h>

enum { MOST_BINS_ALONG = 4096, MOST_COLUMNS = 1 << 15, MOST_BINS_PER_SOURCE = 16 };

/* The least r alpha between two charges, as for a resident system. */
static const double coincident_distance = 1e-9;

/* Ticks serve a pair if rounding to them changes its force by this share of the tolerance. */
static const double tick_share = 0.1;

/* Of the tolerance, for each of the thousand or so roundings of a source on a mesh. */
static const double rounding_share = 1e-4;

static void make_cell(const batch_subject *subject, const batch_choice *choice, batch_plan *out) {
    for (int k = 0; k < 9; k++)
        out->cell[k] =
            subject->axes[k] * (k / 3 < subject->periodic_axes ? 1 : choice->length[k / 3]);
    cell_reciprocal(out->cell, out->reciprocal);
    memcpy(out->change, subject->change, sizeof out->change);
    memcpy(out->origin, subject->origin, sizeof out->origin);
    for (int axis = 0; axis < 3; axis++)
        out->near[axis] =
            axis < subject->periodic_axes ? INFINITY : subject->near[axis] / choice->length[axis];
}

/* Along an open vector, bins cover only the sources. */
static void make_bins(const batch_subject *subject, const batch_choice *choice, batch_plan *out) {
    double width[3], longest = 0;
    for (int axis = 0; axis < 3; axis++)
        width[axis] =
            axis < subject->periodic_axes ? subject->width[axis] : 2 * subject->extent[axis];
    for (double coarsening = 1;; coarsening *= 1.2) {
        for (int axis = 0; axis < 3; axis++) {
            const double fitting = width[axis] / (coarsening * choice->bin[axis]);
            out->bins[axis] = fitting < 1                 ? 1
                              : fitting < MOST_BINS_ALONG ? (int)fitting
                                                          : MOST_BINS_ALONG;
        }
        const double columns = out->bins[0] * out->bins[1];
        if (columns <= MOST_COLUMNS &&
            columns * out->bins[2] <= MOST_BINS_PER_SOURCE * (subject->sources + 4.0))
            break;
    }
    for (int axis = 0; axis < 3; axis++) {
        const bool is_periodic = axis < subject->periodic_axes;
        const double length = choice->length[axis],
                     covered = is_periodic ? 1 : width[axis] / length;
        out->first_bin[axis] = is_periodic ? 0 : -covered / 2;
        out->bins_per_cell[axis] = out->bins[axis] / covered;
        out->reach[axis] = 1.0001 * out->cutoff / (is_periodic ? width[axis] : length);
        const double apart = (out->reach[axis] + covered / out->bins[axis]) * length;
        const double room = subject->room[axis];
        longest += is_periodic ? apart : fmin(2 * room, apart + room - subject->extent[axis]);
    }
    /* Ticks wrap round, which does no harm while no candidate is half their range away. */
    out->ticks_per_length = 0x1p31 / (1.01 * longest);
    for (int k = 0; k < 3 * subject->periodic_axes; k++)
        out->cell_ticks[k] = (uint32_t)llrint(out->cell[k] * out->ticks_per_length);
}

/* The fixed point leaves room for the most that the sources may put on one point. */
static void make_mesh(const batch_terms *terms, const batch_subject *subject,
                      const batch_choice *choice, batch_plan *out) {
    const batch_arrays *arrays = terms->arrays;
    double fineness = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double *row = out->reciprocal + 3 * axis;
        int radices[3], done = 1;
        out->grid[axis] = choice->values.grid[axis];
        fineness += out->grid[axis] * sqrt(dot(row, row));
        const int count = mesh_edge_radices(out->grid[axis] / (axis == 2 ? 2 : 1), radices);
        for (int k = 0; k < count; done *= radices[k++])
            out->pass[out->passes++] = (fourier_pass){(int16_t)radices[k], (int16_t)axis, done};
    }
    out->order = choice->values.order;
    out->own_window = choice->values.rung ? batch_window_of(choice->values.rung) : NULL;
    const double *moment = subject->largest_moment, *move = subject->largest_move;
    const double slope = 2 * fineness + 3 * arrays->rank;
    const double most[MOST_PARTS] = {moment[0], moment[1] + slope * moment[0] * move[1],
                                     moment[2] + slope * moment[0] * move[2],
                                     slope * (moment[1] * move[2] + moment[2] * move[1] +
                                              2 * slope * moment[0] * move[1] * move[2])};
    const double share =
        (arrays->rank > 0 ? 1 + fineness : 1) * (arrays->rank > 1 ? 1 + fineness : 1);
    const double sources = fmin(subject->sources, 2 * choice->most_candidates);
    for (int bits = 0; bits < MOST_PARTS; bits++)
        out->mesh_scale[bits] = ldexp(1, 61 - ilogb(sources * share * fmax(most[bits], 1e-15)));
    /* These bounds may be far above what is there, most of all where a strain moves atoms and cell
     * alike. */
    const double excess = slope * (arrays->directions[OF_CELLS] ? 30 * (subject->farthest + 1) : 1);
    const double rounding = 0x1p-61 * sources * share * pow(excess, arrays->order);
    out->has_low_words = rounding > rounding_share * terms->tolerance;
}

void plan_make(const batch_terms *terms, const batch_subject *subject, const batch_choice *choice,
               batch_plan *out) {
    const batch_arrays *arrays = terms->arrays;
    const parameters *values = &choice->values;
    *out = (batch_plan){
        .method = choice->method,
        .periodic_axes = subject->periodic_axes,
        .sources = subject->sources,
        .has_widths = subject->profile.widest > 0,
        .has_plain_pairs =
            choice->method >= SUM_WAVES && subject->profile.widest == 0 && !subject->listed_entries,
        .per_length = subject->per_length,
        .per_charge = subject->per_charge,
        .per_direction = {subject->per_direction[0], subject->per_direction[1]},
        .coulomb_constant = subject->is_spoilt ? NAN : terms->coulomb_constant,
        .quadrupole_noise = subject->quadrupole_noise,
        .alpha = values->alpha,
        .cutoff = values->cutoff,
        .most_candidates = (int32_t)choice->most_candidates,
        .radius = choice->radius,
        .wave_cutoff = values->wave_cutoff,
    };
    if (choice->method == SUM_NOTHING)
        return;
    memcpy(out->net_charge, subject->net_charge, sizeof out->net_charge);
    memcpy(out->smear, subject->smear, sizeof out->smear);
    make_cell(subject, choice, out);
    make_bins(subject, choice, out);
    const double coincident = choice->method == SUM_DIRECT ? MIN_MAGNITUDE * subject->per_length
                                                           : coincident_distance / values->alpha;
    const double close = (2 + 2 * arrays->rank + arrays->order) /
                         (tick_share * terms->tolerance * out->ticks_per_length);
    const double calm = calm_force(subject);
    out->coincident_r2 = coincident * coincident;
    out->close_r2 = (float)fmin(fmax(close * close, 4 * out->coincident_r2), FLT_MAX);
    out->per_tick = (float)(1 / out->ticks_per_length);
    out->cutoff2 = (float)(values->cutoff * values->cutoff);
    out->rounded_alpha = (float)values->alpha;
    out->calm_force2 = calm * calm;
    if (choice->method == SUM_MESH)
        make_mesh(terms, subject, choice, out);
    if (choice->method != SUM_WAVES)
        return;
    out->top[0] = (int32_t)choice->top[0];
    out->top[1] = (int32_t)choice->top[1];
    out->row_runs = (int32_t)choice->row_runs;
    out->runs = (out->top[0] + 1) * (2 * out->top[1] + 1) * out->row_runs;
}

static size_t mesh_points(const batch_plan *plan) {
    return (size_t)plan->grid[0] * (size_t)plan->grid[1] * (size_t)plan->grid[2];
}

void plan_take_memory(const batch_work *work, int atoms, arena *zeroed, arena *rest,
                      batch_plan *plan) {
    if (plan->method == SUM_NOTHING)
        return;
    const int order = work->arrays.order, rank = work->arrays.rank;
    const size_t one = work->is_double ? sizeof(double) : sizeof(float), jet = one << order;
    const size_t n = (size_t)atoms, far = plan->method == SUM_DIRECT ? 0 : n;
    const size_t columns = (size_t)plan->bins[0] * (size_t)plan->bins[1];
    const size_t bins = columns * (size_t)plan->bins[2] + 1;
    const size_t runs = (size_t)tiles_for(plan->runs, TILE_RUNS) * TILE_RUNS;
    batch_memory *out = &plan->memory;
    out->bin_counts = arena_take(zeroed, bins * sizeof(int32_t));
    out->column_counts = arena_take(zeroed, columns * sizeof(int32_t));
    out->mesh =
        arena_take(zeroed, mesh_points(plan) * sizeof(int64_t) << (order + plan->has_low_words));
    out->spectrum = arena_take(rest, mesh_points(plan) * jet);
    out->undoings =
        arena_take(rest, (size_t)(plan->grid[0] + plan->grid[1] + plan->grid[2] + 6) * one);
    out->window_rows = arena_take(rest, (size_t)plan->order * (size_t)(plan->order + 1) * one);
    out->bin_starts = arena_take(rest, bins * sizeof(int32_t));
    out->bin_of = arena_take(rest, n * sizeof(int32_t));
    out->slot_of = arena_take(rest, n * sizeof(int32_t));
    out->filed = arena_take(rest, n * sizeof(int32_t));
    out->atom_of = arena_take(rest, n * sizeof(int32_t));
    out->placing = arena_take(rest, 6 * n * sizeof(double));
    out->beacons = arena_take(rest, n * sizeof(beacon));
    out->positions = arena_take(rest, 3 * n * sizeof(double));
    out->labels = arena_take(rest, 4 * n * one);
    out->plain_sums = arena_take(rest, plan->has_plain_pairs && !work->is_double && rank == 0
                                           ? n * (4 * jet + PLAIN_TOTALS * one)
                                           : 0);
    out->sources = arena_take(rest, SOURCE_COLUMNS(rank) * n * jet);
    out->motions = arena_take(rest, order ? 3 * n * jet : 0);
    out->turns = arena_take(rest, 3 * far * sizeof(uint64_t));
    out->drifts = arena_take(rest, order ? 3 * far * jet : 0);
    out->moments = arena_take(rest, (size_t)MONOMIALS(rank) * far * jet);
    out->strides = arena_take(rest, runs ? 2 * n * jet : 0);
    out->frame = arena_take(rest, FRAME_JETS * jet);
    out->wide_frame = arena_take(rest, FRAME_JETS * sizeof(double) << order);
    out->runs = arena_take(rest, runs * sizeof(wave_run));
    out->waves = arena_take(rest, runs * RUN_LENGTH * 2 * jet);
}

int plan_count_tiles(const batch_plan *plan, int atoms, int32_t tiles[TILINGS]) {
    tiles[ATOM_TILES] = atoms / TILE_ATOMS + 1;
    tiles[COLUMN_TILES] = plan->method == SUM_NOTHING
                              ? 0
                              : 2 + tiles_for(plan->bins[0] * plan->bins[1], TILE_COLUMNS);
    tiles[PLAIN_TILES] = plan->has_plain_pairs ? tiles_for(atoms, TILE_PLAIN_ATOMS) : 0;
    tiles[STENCIL_TILES] = plan->method == SUM_MESH ? tiles_for(plan->sources, TILE_STENCILS) : 0;
    tiles[WAVE_TILES] = tiles_for(plan->runs, TILE_RUNS);
    tiles[MESH_TILES] = tiles_for((int64_t)mesh_points(plan) / 2, TILE_ENTRIES);
    const int rows = tiles[ATOM_TILES] + tiles[WAVE_TILES] + tiles[MESH_TILES];
    tiles[FOLD_TILES] = tiles_for(rows, FOLDED_ROWS);
    return rows;
}
