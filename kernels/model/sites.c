#include "kernels/model/sites.h"

#include "kernels/math/vdw.h"
#include "kernels/model/listing.h"

#include <stdlib.h>

static bool is_geometric(const system_request *request) {
    return request->options.combination == COULOMB_COMBINATION_GEOMETRIC;
}

/* Also notes the largest of each. */
static coulomb_status check_one(const system_request *request, const char *owner, size_t number,
                                double sigma, double epsilon, vdw_sites *out, fault *why) {
    if (!(sigma >= 0 && sigma <= MAX_MAGNITUDE && epsilon >= 0 && epsilon <= MAX_MAGNITUDE))
        return FAIL(why, COULOMB_E_INVALID,
                    "sigma and epsilon of %s %zu must be from 0 to %g, not %g and %g", owner,
                    number, MAX_MAGNITUDE, sigma, epsilon);
    if (epsilon == 0)
        return COULOMB_OK;
    if (sigma > MAX_SIGMA_IN_CUTOFFS * request->options.vdw_cutoff)
        return FAIL(why, COULOMB_E_LIMIT,
                    "sigma of %s %zu, %g, is past the limit of %g vdw_cutoffs", owner, number,
                    sigma, MAX_SIGMA_IN_CUTOFFS);
    out->energy_unit = fmax(out->energy_unit, epsilon);
    out->largest_sigma = fmax(out->largest_sigma, sigma);
    return COULOMB_OK;
}

static coulomb_status check_types(const system_request *request, vdw_sites *out, fault *why) {
    const size_t types = request->description.type_count;
    for (int i = 0; i < (int)request->description.atoms; i++)
        if (request->description.types[i] < 0 ||
            request->description.types[i] >= (int)request->description.type_count)
            return FAIL(why, COULOMB_E_INVALID,
                        "the type of atom %d, %d, is out of range for %zu types", i,
                        request->description.types[i], types);
    for (size_t entry = 0; entry < types * types; entry++) {
        const size_t a = entry / types, b = entry % types;
        const double *own = request->description.type_table + 2 * entry;
        const double *mirror = request->description.type_table + 2 * (b * types + a);
        TRY(check_one(request, "a pair with type", a, own[0], own[1], out, why));
        if (b < a && (own[0] != mirror[0] || own[1] != mirror[1]))
            return FAIL(why, COULOMB_E_INVALID,
                        "the type table is not symmetric: (%zu, %zu) differs from (%zu, %zu)", a, b,
                        b, a);
    }
    return COULOMB_OK;
}

static coulomb_status check_all(const system_request *request, vdw_sites *out, fault *why) {
    if (request->description.types)
        TRY(check_types(request, out, why));
    for (size_t i = 0; i < request->description.atoms && !request->description.types; i++)
        TRY(check_one(request, "atom", i, request->description.sigmas[i],
                      request->description.epsilons[i], out, why));
    for (size_t p = 0; p < request->description.pair_count; p++) {
        const double *own = own_vdw_of(&request->description, p);
        if (own)
            TRY(check_one(request, "listed pair", p, own[0], own[1], out, why));
    }
    return COULOMB_OK;
}

static void mix_of(const system_request *request, const vdw_sites *sites, const double given[2],
                   double mix[2]) {
    mix[MIX_SIGMA2] = given[1] > 0 ? pow(given[0] / request->options.vdw_cutoff, 2) : 0;
    mix[MIX_DEPTH] = 4 * given[1] / sites->energy_unit;
}

static void mix_sites(const system_request *request, const vdw_sites *sites, int a, int b,
                      double mix[MIX_PARTS]) {
    const double potential[POTENTIAL_ARITHMETIC + 1] = {[POTENTIAL_ARITHMETIC] =
                                                            !is_geometric(request)};
    if (sites->types)
        mix_by_table(sites->table, sites->types, sites->site[a], sites->site[b], mix);
    else
        mix_by_rule(potential, sites->site[a], sites->site[b], mix);
}

/* Marks each atom that interacts with a 1 in member. */
static void mark_members(const system_request *request, vdw_sites *out) {
    bool type_interacts[MAX_TYPES] = {false};
    for (int entry = 0; entry < out->types * out->types; entry++) {
        mix_of(request, out, request->description.type_table + 2 * entry, out->table + 2 * entry);
        type_interacts[entry / out->types] |= out->table[2 * entry + MIX_DEPTH] > 0;
    }
    for (int i = 0; i < (int)request->description.atoms; i++)
        out->member[i] = out->types ? type_interacts[request->description.types[i]]
                                    : request->description.epsilons[i] > 0;
    for (size_t p = 0; p < request->description.pair_count; p++)
        if (own_vdw_of(&request->description, p) && own_vdw_of(&request->description, p)[1] > 0)
            out->member[request->description.pairs[2 * p]] =
                out->member[request->description.pairs[2 * p + 1]] = 1;
}

static void add_site(const system_request *request, int atom, vdw_sites *out) {
    const int site = out->member[atom] = out->count++;
    double *own = out->site[site], mix[MIX_PARTS];
    out->atom[site] = atom;
    if (out->types) {
        own[SITE_SIZE] = request->description.types[atom];
    } else if (request->description.epsilons[atom] > 0) {
        own[SITE_SIZE] = request->description.sigmas[atom] / request->options.vdw_cutoff /
                         (is_geometric(request) ? 1 : 2);
        own[SITE_DEPTH] = 2 * sqrt(request->description.epsilons[atom] / out->energy_unit);
    }
    mix_sites(request, out, site, site, mix);
    out->charge[site] = sqrt(mix[MIX_DEPTH] * pow(mix[MIX_SIGMA2], 3));
    charge_sums_add(&out->charges, out->charge[site], 0);
}

static void list_sites(const system_request *request, const listed_pairs *all,
                       const int32_t *origin, vdw_sites *out) {
    listed_pairs *listed = &out->listed;
    int32_t kept = 0;
    for (int site = 0; site < out->count; site++) {
        for (int32_t k = all->start[out->atom[site]]; k < all->start[out->atom[site] + 1]; k++) {
            const int partner = out->member[all->partner[k]];
            if (partner < 0)
                continue;
            const double *own = own_vdw_of(&request->description, (size_t)origin[k]);
            double mix[MIX_PARTS];
            if (own)
                mix_of(request, out, own, mix);
            else
                mix_sites(request, out, site, partner, mix);
            listed->partner[kept] = partner;
            listed->sigma2[kept] = mix[MIX_SIGMA2];
            listed->scale[kept++] =
                mix[MIX_DEPTH] * scale_of(request->description.vdw_scales, (size_t)origin[k]);
        }
        listed->start[site + 1] = kept;
    }
}

static double moment(const vdw_sites *sites, int power) {
    double sum = 0;
    for (int site = 0; site < sites->count; site++)
        sum += sites->site[site][SITE_DEPTH] * pow(sites->site[site][SITE_SIZE], power);
    return sum;
}

/* The sum of 4 epsilon sigma^power over all ordered pairs of sites, in linear time. The tail
 * correction needs it (Allen and Tildesley 1987). */
static double sum_over_pairs(const system_request *request, const vdw_sites *sites, int power) {
    double sum = 0;
    if (sites->types) {
        double of_type[MAX_TYPES] = {0};
        for (int site = 0; site < sites->count; site++)
            of_type[(int)sites->site[site][SITE_SIZE]]++;
        for (int entry = 0; entry < sites->types * sites->types; entry++) {
            const double *mix = sites->table + 2 * entry;
            sum += of_type[entry / sites->types] * of_type[entry % sites->types] * mix[MIX_DEPTH] *
                   pow(mix[MIX_SIGMA2], power / 2.0);
        }
        return sum;
    }
    if (is_geometric(request))
        return pow(moment(sites, power / 2), 2);
    double binomial = 1;
    for (int k = 0; k <= power; k++) {
        sum += binomial * moment(sites, k) * moment(sites, power - k);
        binomial *= (power - k) / (k + 1.0);
    }
    return sum;
}

coulomb_status sites_make(const system_request *request, const listed_pairs *listed,
                          const int32_t *origin, vdw_sites *out, fault *why) {
    TRY(check_all(request, out, why));
    if (out->energy_unit == 0)
        return COULOMB_OK;
    const size_t atoms = request->description.atoms + 1,
                 halves = (size_t)listed->start[atoms - 1] + 1;
    out->types = (int)request->description.type_count;
    out->table = malloc((2 * (size_t)out->types * out->types + 1) * sizeof *out->table);
    out->member = malloc(atoms * sizeof *out->member);
    out->atom = calloc(atoms, sizeof *out->atom);
    out->site = calloc(atoms, sizeof *out->site);
    out->charge = malloc(atoms * sizeof *out->charge);
    out->listed = (listed_pairs){calloc(atoms, sizeof(int32_t)), malloc(halves * sizeof(int32_t)),
                                 malloc(halves * sizeof(double)), malloc(halves * sizeof(double))};
    if (!out->table || !out->member || !out->atom || !out->site || !out->charge ||
        !out->listed.start || !out->listed.partner || !out->listed.scale || !out->listed.sigma2)
        return FAIL_MEMORY(why);

    mark_members(request, out);
    for (int i = 0; i < (int)request->description.atoms; i++)
        if (out->member[i])
            add_site(request, i, out);
        else
            out->member[i] = -1;
    list_sites(request, listed, origin, out);
    if (request->options.tail_correction == COULOMB_ON) {
        out->sum_c6 = sum_over_pairs(request, out, 6);
        out->sum_c12 = sum_over_pairs(request, out, 12);
    }
    return COULOMB_OK;
}

void sites_free(vdw_sites *sites) {
    free(sites->table);
    free(sites->member);
    free(sites->atom);
    free(sites->site);
    free(sites->charge);
    listing_free(&sites->listed);
}
