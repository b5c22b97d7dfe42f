#include "kernels/plan/subject.h"

#include "protocol/bounds.h"

#include <math.h>
#include <stdlib.h>

static const double max_scale = 1e6;

typedef struct half_pair {
    int32_t partner;
    double scale;
} half_pair;

static coulomb_status check_pairs(const system_request *request, fault *why) {
    for (size_t p = 0; p < request->pair_count; p++) {
        const int32_t i = request->pairs[2 * p], j = request->pairs[2 * p + 1];
        if (i < 0 || i >= request->atoms || j < 0 || j >= request->atoms)
            return FAIL(why, COULOMB_E_INVALID,
                        "listed pair %zu (%d, %d) has an index out of range for %d atoms", p, i, j,
                        request->atoms);
        if (i == j)
            return FAIL(why, COULOMB_E_INVALID, "listed pair %zu pairs atom %d with itself", p, i);
        if (request->coulomb_scales && !(fabs(request->coulomb_scales[p]) <= max_scale))
            return FAIL(
                why, COULOMB_E_INVALID,
                "the scale of listed pair %zu must be finite and at most %g in size, not %g", p,
                max_scale, request->coulomb_scales[p]);
    }
    return COULOMB_OK;
}

static int by_partner(const void *a, const void *b) {
    return ((const half_pair *)a)->partner - ((const half_pair *)b)->partner;
}

/* Leaves the end of each atom's group in end. */
static void group_by_atom(const system_request *request, int32_t *end, half_pair *halves) {
    for (size_t k = 0; k < 2 * request->pair_count; k++)
        end[request->pairs[k] + 1]++;
    for (int i = 0; i < request->atoms; i++)
        end[i + 1] += end[i];
    for (size_t k = 0; k < 2 * request->pair_count; k++)
        halves[end[request->pairs[k]]++] = (half_pair){
            request->pairs[k ^ 1], request->coulomb_scales ? request->coulomb_scales[k / 2] : 0};
}

/* A pair that is listed twice alike, as from both of its atoms, counts once. */
static coulomb_status merge_groups(int atoms, half_pair *halves, listed_pairs *out, fault *why) {
    int32_t first = 0, kept = 0;
    for (int i = 0; i < atoms; i++) {
        const int32_t end = out->start[i];
        if (end - first > MAX_CANDIDATES)
            return FAIL(why, COULOMB_E_LIMIT, "atom %d is in %d listed pairs; the limit is %d", i,
                        end - first, MAX_CANDIDATES);
        out->start[i] = kept;
        qsort(halves + first, (size_t)(end - first), sizeof *halves, by_partner);
        for (int32_t k = first; k < end; k++) {
            if (k == first || halves[k].partner != halves[k - 1].partner) {
                out->partner[kept] = halves[k].partner;
                out->scale[kept++] = halves[k].scale;
            } else if (halves[k].scale != halves[k - 1].scale) {
                return FAIL(why, COULOMB_E_INVALID,
                            "the pair (%d, %d) is listed twice, with scales %g and %g", i,
                            halves[k].partner, halves[k - 1].scale, halves[k].scale);
            }
        }
        first = end;
    }
    out->start[atoms] = kept;
    return COULOMB_OK;
}

static coulomb_status list_pairs(const system_request *request, listed_pairs *out, fault *why) {
    TRY(check_pairs(request, why));
    const size_t room = 2 * request->pair_count + 1;
    out->start = calloc((size_t)request->atoms + 1, sizeof *out->start);
    out->partner = malloc(room * sizeof *out->partner);
    out->scale = malloc(room * sizeof *out->scale);
    half_pair *halves = calloc(room, sizeof *halves);
    if (!out->start || !out->partner || !out->scale || !halves) {
        free(halves);
        return FAIL_MEMORY(why);
    }
    group_by_atom(request, out->start, halves);
    const coulomb_status status = merge_groups(request->atoms, halves, out, why);
    free(halves);
    return status;
}

coulomb_status subject_init(subject *out, const system_request *request, fault *why) {
    const coulomb_options *given = &request->options;
    *out = (subject){
        .atoms = request->atoms,
        .coulomb_constant = request->coulomb_constant,
        .options = *given,
        .is_promised = !(given->alpha != 0 && given->grid[0] && given->order),
        .cancelled = request->cancelled,
    };
    if (given->tolerance == 0)
        out->options.tolerance = DEFAULT_TOLERANCE;
    if (given->terms == COULOMB_TERMS_ALL)
        out->options.terms = EVERY_TERM;
    if (given->grid[0] || given->order)
        out->options.method = COULOMB_METHOD_PME;
    return list_pairs(request, &out->listed, why);
}

void subject_free(subject *fixed) {
    free(fixed->listed.start);
    free(fixed->listed.partner);
    free(fixed->listed.scale);
}
