/* Spreads sites onto a mesh and gathers its potential. A mesh
 * holds each part of its jets as a whole grid, the third axis running fastest. */
#ifndef KERNELS_BATCH_STAGES_STENCILS_H
#define KERNELS_BATCH_STAGES_STENCILS_H

#include "kernels/batch/stages/waves.h"
#include "kernels/batch/stages/window.h"

/* A site's weights, with so many derivatives by its fractional coordinates. Along each axis, its
 * nodes run down from the last. */
template <typename kind, int degree>
struct stencil {
    using real = typename kind::real;
    using number = typename kind::number;
    static constexpr int depth = degree + kind::order;

    int last[3];
    real table[3][depth + 1][MAX_ORDER];

    MEMBER stencil(const batch_plan &plan, const far_site<kind> &site) {
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const int edge = plan.grid[axis];
            const double place = (double)(site.turns[axis] >> 11) * 0x1p-53 * edge;
            last[axis] = lesser((int)place, edge - 1);
            const real t = (real)(place - last[axis]);
            if (kind::rank + kind::order == 0 && plan.memory.window)
                weigh_by_window<depth>((const real *)plan.memory.window_rows, plan.order, t,
                                       (real)edge, table[axis]);
            else
                weigh_by_spline<depth>(plan.order, t, (real)edge, table[axis]);
        }
    }

    /* Returns the node's place along the axis. */
    MEMBER int node(const far_site<kind> &site, int axis, int j, int edge,
                    number weight[degree + 1]) const {
        UNROLLED
        for (int d = 0; d <= degree; d++)
            weight[d] = chain(site.drift[axis], &table[axis][d][j], MAX_ORDER);
        return last[axis] - j + (j > last[axis] ? edge : 0);
    }
};

/* Lanes share a site, so that they add to neighbouring points. Fixed point keeps the bits the same
 * in any order. */
template <typename kind>
struct spread_sites {
    using real = typename kind::real;
    using number = typename kind::number;
    static constexpr int rank = kind::rank;
    static constexpr int SHARERS = (LANES + TILE_STENCILS - 1) / TILE_STENCILS;

    static MEMBER void spread(const batch_plan &plan, const far_site<kind> &site, int sharer) {
        const stencil<kind, rank> weights(plan, site);
        const int order = plan.order, grid[3] = {plan.grid[0], plan.grid[1], plan.grid[2]};
        const size_t points = (size_t)grid[0] * grid[1] * grid[2];
        int64_t *mesh = plan.memory.mesh;
        const bool has_low_words = plan.has_low_words;
        real scale[kind::parts];
        UNROLLED
        for (int bits = 0; bits < kind::parts; bits++)
            scale[bits] = (real)plan.mesh_scale[bits];
        number along[rank + 1];
        for (int i = 0; i < order; i++) {
            const int x = weights.node(site, 0, i, grid[0], along);
            number plane[rank + 1][rank + 1] = {};
            for_monomials<rank>([&](int a, int b, int c) {
                plane[b][c] += site.moment[monomial(a, b, c)] * along[a];
            });
            for (int j = 0; j < order; j++) {
                const int y = weights.node(site, 1, j, grid[1], along);
                number line[rank + 1] = {};
                for_monomials<rank>([&](int a, int b, int c) {
                    if (a == 0)
                        line[c] += plane[b][c] * along[b];
                });
                for (int k = sharer; k < order; k += SHARERS) {
                    const int point =
                        (x * grid[1] + y) * grid[2] + weights.node(site, 2, k, grid[2], along);
                    const number share = climb(line, rank + 1, along);
                    UNROLLED
                    for (int bits = 0; bits < kind::parts; bits++) {
                        const real exact = part_of(share, bits) * scale[bits];
                        const int64_t rounded = llrint(exact);
                        deposit(mesh + bits * points + point, rounded);
                        if (has_low_words)
                            deposit(mesh + (kind::parts + bits) * points + point,
                                    llrint((exact - (real)rounded) * (real)LOW_WORD_SCALE));
                    }
                }
            }
        }
    }

    static MEMBER void run(const tile_place &at) {
        const batch_plan &plan = at.plan();
        const int end = lesser((at.tile + 1) * TILE_STENCILS, plan.sources);
        for (int slot = at.tile * TILE_STENCILS + at.lane / SHARERS; slot < end;
             slot += LANES / SHARERS)
            spread(plan, far_site<kind>(plan.memory, at.outline().atoms, slot), at.lane % SHARERS);
    }
};

/* Adds the potential's derivatives at a site. */
template <typename kind>
HOST_DEVICE void gather_mesh(const batch_plan &plan, const far_site<kind> &site,
                             typename kind::number *derivative) {
    using number = typename kind::number;
    constexpr int degree = kind::rank + 1;
    const stencil<kind, degree> weights(plan, site);
    const int order = plan.order, grid[3] = {plan.grid[0], plan.grid[1], plan.grid[2]};
    const size_t points = (size_t)grid[0] * grid[1] * grid[2];
    const auto *mesh = (const typename kind::real *)plan.memory.spectrum;
    number along[degree + 1];
    for (int i = 0; i < order; i++) {
        const int x = weights.node(site, 0, i, grid[0], along);
        number plane[degree + 1][degree + 1] = {};
        for (int j = 0; j < order; j++) {
            const int row = (x * grid[1] + weights.node(site, 1, j, grid[1], along)) * grid[2];
            number line[degree + 1] = {};
            for (int k = 0; k < order; k++) {
                const int point = row + weights.node(site, 2, k, grid[2], along);
                number potential;
                UNROLLED
                for (int bits = 0; bits < kind::parts; bits++)
                    part_of(potential, bits) = mesh[bits * points + point];
                UNROLLED
                for (int c = 0; c <= degree; c++)
                    line[c] += potential * along[c];
            }
            weights.node(site, 1, j, grid[1], along);
            for_monomials<degree>([&](int a, int b, int c) {
                if (a == 0)
                    plane[b][c] += line[c] * along[b];
            });
        }
        weights.node(site, 0, i, grid[0], along);
        for_monomials<degree>(
            [&](int a, int b, int c) { derivative[monomial(a, b, c)] += plane[b][c] * along[a]; });
    }
}

#endif
