/* The sort and the neighbour search, in both channels. */
#include "tests/unit/stages/stages.h"

/* The engine reduces the cell, and bins the atoms along the result. */
static void binned_cell(const rig *self, double cell[9]) {
    for (int row = 0; row < 3; row++)
        multiply(self->made->basis.entry + 3 * row, self->system.cell, cell + 3 * row);
}

/* There is no tolerance: coordinates are good to 2^-32 of the cell, and no atom of these seeds lies
 * that near a bin's face. */
static void check_sort(const rig *self, int channel) {
    const int *bins = self->made->work.channel[channel].bins;
    const int all_bins = bins[0] * bins[1] * bins[2];
    int count;
    const int *atoms = rig_atoms(self, channel, &count);
    int *order = new_array(count, sizeof *order), *start = new_array(all_bins + 1, sizeof *start);
    bool *is_placed = new_array(count, sizeof *is_placed);
    double cell[9], inverse[9];
    binned_cell(self, cell);
    invert(cell, inverse);

    adapter_sort(self->made, channel, order, start);
    REQUIRE(start[0] == 0 && start[all_bins] == count,
            "channel %d: the bins span slots %d to %d, of %d", channel, start[0], start[all_bins],
            count);
    for (int bin = 0; bin < all_bins; bin++) {
        REQUIRE(start[bin] <= start[bin + 1] && start[bin + 1] <= count,
                "channel %d: bin %d spans slots %d to %d", channel, bin, start[bin],
                start[bin + 1]);
        for (int slot = start[bin]; slot < start[bin + 1]; slot++) {
            const int atom = order[slot];
            REQUIRE(atom >= 0 && atom < count && !is_placed[atom],
                    "channel %d: slot %d holds %d, which is no new atom", channel, slot, atom);
            is_placed[atom] = true;
            double s[3];
            wrap_into(inverse, self->system.position[atoms[atom]], s);
            const int column = (int)(s[0] * bins[0]) * bins[1] + (int)(s[1] * bins[1]);
            const int wanted = column * bins[2] + (int)(s[2] * bins[2]);
            REQUIRE(
                bin == wanted,
                "channel %d: atom %d, at %.10f %.10f %.10f, is in bin %d and not %d of %dx%dx%d",
                channel, atom, s[0], s[1], s[2], bin, wanted, bins[0], bins[1], bins[2]);
        }
    }
}

void sort_is_a_permutation_in_bin_order(void **state) {
    for (int channel = 0; channel < CHANNELS; channel++)
        check_sort(*state, channel);
}

/* No list of these scenarios reaches more cells away than this. */
enum { FARTHEST = 3, ACROSS = 2 * FARTHEST + 1, CELLS = ACROSS * ACROSS * ACROSS };

typedef struct list_audit {
    const liquid *system;
    int channel, count;
    const int *atoms;
    double cell[9], per_length;
    double radius, margin;
    int *last_met;  /* for each image of each atom: 1 more than the last atom whose list had it */
    bool *has_list; /* of each of the channel's atoms */
    image *near;
    long pairs;
} list_audit;

static int *last_met(const list_audit *audit, const image *at) {
    int index = at->atom;
    for (int c = 0; c < 3; c++) {
        REQUIRE(abs(at->cells[c]) <= FARTHEST, "atom %d is met %d cells away", at->atom,
                at->cells[c]);
        index = index * ACROSS + at->cells[c] + FARTHEST;
    }
    return &audit->last_met[index];
}

/* An entry has the back end's own coordinates, which are good to 2^-32 of the cell. */
static image identify(const list_audit *audit, int atom, const list_entry *entry) {
    const liquid *system = audit->system;
    REQUIRE(entry->atom >= 0 && entry->atom < audit->count, "channel %d: atom %d lists a number %d",
            audit->channel, atom, entry->atom);
    image at = {.atom = audit->atoms[entry->atom]};
    double fractional[3];
    multiply(entry->apart, audit->cell, at.apart);
    multiply(at.apart, system->compact_inverse, fractional);
    for (int c = 0; c < 3; c++) {
        const double cells = fractional[c] - system->wrapped[at.atom][c] + system->wrapped[atom][c];
        REQUIRE(fabs(cells - rint(cells)) < 1e-8,
                "channel %d: atom %d lists %d moved by %.10f of vector %d", audit->channel, atom,
                at.atom, cells, c);
        at.cells[c] = (int)rint(cells);
        at.r2 += at.apart[c] * at.apart[c];
    }
    return at;
}

static void require_of_pair(bool holds, const list_audit *audit, int atom, const image *at,
                            const char *complaint) {
    REQUIRE(
        holds,
        "channel %d: atom %d and image (%d, %d, %d) of atom %d, %.7f apart in a radius of %.7f, %s",
        audit->channel, atom, at->cells[0], at->cells[1], at->cells[2], at->atom, sqrt(at->r2),
        audit->radius, complaint);
}

static void audit_list(void *context, int number, const list_entry *entries, int count) {
    list_audit *audit = context;
    const liquid *system = audit->system;
    REQUIRE(number >= 0 && number < audit->count && !audit->has_list[number],
            "channel %d: a cluster holds %d, which is no new atom", audit->channel, number);
    audit->has_list[number] = true;
    const int atom = audit->atoms[number];
    for (const list_entry *entry = entries; entry < entries + count; entry++) {
        const image at = identify(audit, atom, entry);
        int *met = last_met(audit, &at);
        require_of_pair(*met != atom + 1, audit, atom, &at, "are in the list twice");
        require_of_pair(at.atom != atom || at.cells[0] || at.cells[1] || at.cells[2], audit, atom,
                        &at, "are the same");
        require_of_pair(!liquid_lists(system, atom, at.atom), audit, atom, &at, "are not masked");
        require_of_pair(sqrt(at.r2) * (1 + audit->margin) >=
                            entry->least_distance / audit->per_length,
                        audit, atom, &at, "come in too late a shell");
        *met = atom + 1;
    }
    const int near = liquid_images(system, atom, audit->radius * (1 - audit->margin), audit->near);
    for (const image *at = audit->near; at < audit->near + near; at++)
        if ((audit->channel == CHANNEL_COULOMB || system->epsilon[at->atom] > 0) &&
            !liquid_lists(system, atom, at->atom)) {
            require_of_pair(*last_met(audit, at) == atom + 1, audit, atom, at, "are missing");
            audit->pairs++;
        }
}

/* A list may hold more than it must, since a cluster's atoms share it. A GPU sorts distances into
 * shells with floats in either precision, so a pair within 100 of their roundings of a shell's edge
 * may fall on either side. */
static void check_search(const rig *self, int channel) {
    const double per_length = self->made->per_length[channel];
    const double buffer = self->made->work.channel[channel].buffer / per_length;
    list_audit audit = {
        .system = &self->system,
        .channel = channel,
        .per_length = per_length,
        .radius = (channel == CHANNEL_VDW ? self->given->vdw_cutoff : self->given->cutoff) + buffer,
        .margin = 6e-6,
        .last_met = new_array((size_t)self->system.atoms * CELLS, sizeof(int)),
        .has_list = new_array(self->system.atoms, sizeof(bool)),
        .near = new_array(MOST_IMAGES, sizeof(image))};
    audit.atoms = rig_atoms(self, channel, &audit.count);
    binned_cell(self, audit.cell);

    adapter_search(self->made, channel, audit_list, &audit);
    for (int number = 0; number < audit.count; number++)
        REQUIRE(audit.has_list[number], "channel %d: atom %d is in no cluster", channel,
                audit.atoms[number]);
    assert_true(buffer > 0 && audit.pairs > audit.count);
}

void search_lists_every_near_pair_once(void **state) {
    for (int channel = 0; channel < CHANNELS; channel++)
        check_search(*state, channel);
}
