/* The pair kernel, after Pall and Hess 2013: a cluster's atoms are the lanes of a vector, and meet
 * its list one by one. Each atom sums over all its neighbours, so no two threads write to one.
 * CUDA twin: cuda/pairs/unlisted.cuh. */
#include "kernels/cpu/lanes.h"

#include <string.h>

HOST_DEVICE void mix_lanes(const cpu_channel *self, const lanes *at, int slot,
                           double sigma2[CLUSTER], double depth[CLUSTER]) {
    const vdw_sites *sites = self->sites;
    const double *other = sites->site[self->order[slot]];
    for (int i = 0; i < CLUSTER; i++) {
        const double own[SITE_PARTS] = {at->site[SITE_SIZE][i], at->site[SITE_DEPTH][i]};
        double mix[MIX_PARTS];
        if (sites->types)
            mix_by_table(sites->table, sites->types, own, other, mix);
        else
            mix_by_rule(self->work->potential.value, own, other, mix);
        sigma2[i] = mix[MIX_SIGMA2];
        depth[i] = mix[MIX_DEPTH];
    }
}

/* One lane and one neighbour, whose position and charge are in other. */
HOST_DEVICE void add_pair(pair_flavour flavour, bool wants_all, const double *potential,
                          const double other[4], bool is_acted_on, double sigma2, double depth,
                          lanes *at, int i) {
    const double d[3] = {at->position[0][i] - other[0], at->position[1][i] - other[1],
                         at->position[2][i] - other[2]};
    const double r2 = dot(d, d), mix[MIX_PARTS] = {sigma2, depth, at->charge[i] * other[3]};
    const bool counts = is_acted_on & (r2 < potential[POTENTIAL_CUTOFF2]);
    const double weight = is_vdw_form(flavour.form) ? 1 : other[3];
    double energy, force_over_r;
    unlisted_pair(flavour, potential, mix, r2, inverse_distance(r2), &energy, &force_over_r);
    force_over_r = counts ? weight * force_over_r : 0;
    at->closest[i] = (counts & (r2 < at->closest[i])) ? r2 : at->closest[i];
    add_to_lane(wants_all, d, counts ? weight * energy : 0, force_over_r, at, i);
}

HOST_DEVICE void add_entries(pair_flavour flavour, bool wants_all, const cpu_channel *self,
                             const cluster_list *list, lanes *restrict at) {
    const double *potential = self->work->potential.value;
    double shift[3] = {0}, sigma2[CLUSTER] = {0}, depth[CLUSTER] = {0};
    for (const neighbour *entry = list->entry; entry < list->entry + list->count; entry++) {
        double other[4];
        read_neighbour(self, list, entry, shift, other);
        const int64_t mask = entry->mask;
        if (is_vdw_form(flavour.form))
            mix_lanes(self, at, entry->slot, sigma2, depth);
#pragma GCC unroll 1 /* or the vectoriser finds no loop */
        for (int i = 0; i < CLUSTER; i++)
            add_pair(flavour, wants_all, potential, other, mask & lane_bit[i], sigma2[i], depth[i],
                     at, i);
    }
}

HOST_DEVICE void add_flavour(int form, int terms, const cpu_channel *self, const cluster_list *list,
                             lanes *at) {
    const curve smooth = cpu_smooth(self->work);
    const pair_flavour flavour = {form, terms, &smooth};
    if (self->work->potential.form != form || self->work->potential.terms != terms)
        return;
    if (self->system->step.flags & (STEP_ENERGY | STEP_POTENTIALS))
        add_entries(flavour, true, self, list, at);
    else
        add_entries(flavour, false, self, list, at);
}

/* One of these runs. A loop would make their arguments constants too late for the vectoriser. */
VECTORISED static void add_list(const cpu_channel *self, const cluster_list *list, lanes *at) {
    static const int lengths[] = {POLYNOMIAL_LENGTHS};
    _Static_assert(sizeof lengths / sizeof *lengths == 9, "each has a call below");
    add_flavour(FORM_POLYNOMIAL, lengths[0], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[1], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[2], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[3], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[4], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[5], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[6], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[7], self, list, at);
    add_flavour(FORM_POLYNOMIAL, lengths[8], self, list, at);
    add_flavour(FORM_TABLE, 0, self, list, at);
    add_flavour(FORM_SHIFT, 0, self, list, at);
    add_flavour(FORM_FORCE_SWITCH, 0, self, list, at);
    add_flavour(FORM_POTENTIAL_SWITCH, 0, self, list, at);
    add_flavour(FORM_CHARMM_SWITCH, 0, self, list, at);
    add_flavour(FORM_DISPERSION_MESH, 0, self, list, at);
}

/* With a margin, since the vector code may have rounded the distance otherwise. */
static bool is_too_close(const cpu_channel *self, int a, int b, double r2) {
    double mix[MIX_PARTS], energy, force_over_r;
    if (self->work->tables.types)
        return unlisted_table_pair(&self->work->tables, self->work->potential.value,
                                   cpu_type_pair(self, a, b), 0, true, r2 * (1 - 1e-9), &energy,
                                   &force_over_r);
    cpu_mix(self, a, b, mix);
    return r2 <= 2 * COINCIDENT_R2 && is_singular(self->work->potential.form, mix);
}

/* For a lane that has met an atom at no distance. */
static step_problem find_overlap(const cpu_channel *self, const cluster_list *list, const lanes *at,
                                 int i) {
    const int atom = self->order[list->atoms.first + i];
    step_problem problem = NO_PROBLEM;
    for (const neighbour *entry = list->entry; entry < list->entry + list->count; entry++) {
        double d[3];
        shift_of(self, entry, d);
        for (int c = 0; c < 3; c++)
            d[c] += self->sorted_position[c][entry->slot] - at->position[c][i];
        if ((entry->mask & lane_bit[i]) &&
            is_too_close(self, atom, self->order[entry->slot], dot(d, d)))
            problem = lesser_problem(problem, cpu_overlap(self, atom, self->order[entry->slot]));
    }
    return problem;
}

static step_problem add_cluster(cpu_channel *self, const cluster_list *list, double sums[SUMS]) {
    const cluster_range atoms = list->atoms;
    lanes at = {0};
    for (int i = 0; i < CLUSTER; i++) {
        const int slot = atoms.first + (i < atoms.count ? i : atoms.count - 1);
        for (int c = 0; c < 3; c++)
            at.position[c][i] = self->sorted_position[c][slot];
        for (int part = 0; part < SITE_PARTS && self->sites; part++)
            at.site[part][i] = self->sites->site[self->order[slot]][part];
        at.charge[i] = self->sorted_charge[slot];
        at.closest[i] = INFINITY;
    }
    if (self->work->tables.types)
        cpu_add_table_list(self, list, &at);
    else
        add_list(self, list, &at);

    step_problem problem = NO_PROBLEM;
    for (int i = 0; i < atoms.count; i++) {
        const double weight = self->sites ? 1 : at.charge[i];
        for (int c = 0; c < 4; c++)
            self->pair_field[self->order[atoms.first + i]][c] += at.field[c][i];
        sums[SUM_ENERGY] += weight * at.field[3][i];
        for (int v = 0; v < 6; v++)
            sums[SUM_VIRIAL + v] += weight * at.virial[v][i];
        if (at.closest[i] <= COINCIDENT_R2)
            problem = lesser_problem(problem, find_overlap(self, list, &at, i));
    }
    return problem;
}

step_problem cpu_pairs(cpu_channel *self) {
    enum { AT_A_TIME = CPU_CHUNK / CLUSTER };
    const int clusters = cluster_count(self->work), chunks = (clusters + AT_A_TIME - 1) / AT_A_TIME;
    for (int k = 0; k < self->work->atoms; k++)
        self->sorted_charge[k] = self->charge[self->order[k]];
    step_problem problem = NO_PROBLEM;
#pragma omp parallel for schedule(dynamic) reduction(min : problem) if (chunks > 2)
    for (int chunk = 0; chunk < chunks; chunk++) {
        double sums[SUMS] = {0};
        for (int cluster = chunk * AT_A_TIME;
             cluster < (chunk + 1) * AT_A_TIME && cluster < clusters; cluster++)
            if (self->list[cluster].count)
                problem = lesser_problem(problem, add_cluster(self, &self->list[cluster], sums));
        memcpy(self->partial[chunk], sums, sizeof sums);
    }
    cpu_add_partials(self, chunks, self->sums->pairs);
    return problem;
}
