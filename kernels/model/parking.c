#include "kernels/model/parking.h"

#include "kernels/model/cell.h"
#include "kernels/model/distances.h"

#include <stdlib.h>
#include <string.h>

/* In distances between neighbours: the least gap, and the room that a parked group has to move. */
static const double least_gap = 6, usual_room = 3;

/* The rest has this share of its width as room, too. */
static const double room_by_width = 0.05;

/* Groups are told apart at this many gaps, so that one that hovers is not parked time and again. */
static const double splitting_gaps = 1.5;

/* A slab's field that is not uniform must fall to this share of the tolerance across the gap, even
 * once the cell has stretched. */
static const double ripple_share = 0.1, most_stretch = 1.05;

/* Parking has to make the system this much narrower. */
static const double least_gain = 1.3;

/* If no slice of this many is empty, gaps are too narrow for that. */
enum { SLICES = 512 };

typedef struct group {
    int atoms;
    double low[3], high[3];
    int axis; /* of its widest gap */
    double gap, cut;
} group;

typedef struct splitter {
    const topology *fixed;
    const double *directions, *positions;
    uint8_t *group_of_atom;
    group of[MOST_GROUPS];
    int groups;
} splitter;

static double along(const splitter *self, int atom, int axis) {
    return dot(self->positions + 3 * (size_t)atom, self->directions + 3 * axis);
}

static void survey_axis(splitter *self, int number, int axis) {
    group *own = &self->of[number];
    double low[SLICES + 1], high[SLICES + 1], least = INFINITY, most = -INFINITY;
    for (int i = 0; i < self->fixed->atoms; i++)
        if (self->group_of_atom[i] == number) {
            least = fmin(least, along(self, i, axis));
            most = fmax(most, along(self, i, axis));
        }
    own->low[axis] = least;
    own->high[axis] = most;
    for (int slice = 0; slice <= SLICES; slice++)
        low[slice] = INFINITY, high[slice] = -INFINITY;
    for (int i = 0; i < self->fixed->atoms && most > least; i++)
        if (self->group_of_atom[i] == number) {
            const double at = along(self, i, axis);
            const int slice = (int)((at - least) / (most - least) * SLICES);
            low[slice] = at < low[slice] ? at : low[slice];
            high[slice] = at > high[slice] ? at : high[slice];
        }
    double below = least;
    for (int slice = 0; slice <= SLICES; slice++) {
        if (low[slice] > high[slice])
            continue;
        if (low[slice] - below > own->gap) {
            own->axis = axis;
            own->gap = low[slice] - below;
            own->cut = below + own->gap / 2;
        }
        below = high[slice];
    }
}

static void survey(splitter *self, int number) {
    self->of[number] = (group){0};
    for (int i = 0; i < self->fixed->atoms; i++)
        self->of[number].atoms += self->group_of_atom[i] == number;
    for (int axis = 0; axis < 3; axis++)
        if (is_open_axis(self->fixed->boundary, axis))
            survey_axis(self, number, axis);
}

static bool is_above(const splitter *self, const group *own, int atom) {
    return along(self, atom, own->axis) > own->cut;
}

/* Makes the lesser side of its widest gap a new group, unless a listed pair spans that. */
static bool split(splitter *self, int number) {
    const group *own = &self->of[number];
    const listed_pairs *listed = &self->fixed->listed;
    int above = 0;
    for (int i = 0; i < self->fixed->atoms; i++) {
        if (self->group_of_atom[i] != number || !is_above(self, own, i))
            continue;
        above++;
        for (int p = listed->start[i]; p < listed->start[i + 1]; p++)
            if (!is_above(self, own, listed->partner[p]))
                return false;
    }
    const bool do_upper_leave = 2 * above <= own->atoms;
    const int leaving = do_upper_leave ? above : own->atoms - above;
    if (!leaving || (number == 0 && self->fixed->atoms - own->atoms + leaving > MOST_STRAYS))
        return false;
    for (int i = 0; i < self->fixed->atoms; i++)
        if (self->group_of_atom[i] == number && is_above(self, own, i) == do_upper_leave)
            self->group_of_atom[i] = (uint8_t)self->groups;
    survey(self, number);
    survey(self, self->groups++);
    return true;
}

static void split_widest_first(splitter *self, double least) {
    while (self->groups < MOST_GROUPS) {
        group *widest = self->of;
        for (group *each = self->of; each < self->of + self->groups; each++)
            widest = each->gap > widest->gap ? each : widest;
        if (widest->gap <= least)
            return;
        if (!split(self, (int)(widest - self->of)))
            widest->gap = 0;
    }
}

static double diagonal_of(const double low[3], const double high[3]) {
    return hypot(hypot(high[0] - low[0], high[1] - low[1]), high[2] - low[2]);
}

/* The longest wave along a slab decays the slowest. */
static double ripple_gap(const topology *fixed, const double directions[9]) {
    if (fixed->boundary == COULOMB_BOUNDARY_OPEN || !fixed->is_ewald)
        return 0;
    double reduced[9], width[3], widest = 0;
    cell_reduce(directions, reduced);
    cell_widths(reduced, width);
    for (int axis = 0; axis < 3; axis++)
        widest = is_open_axis(fixed->boundary, axis) ? widest : fmax(widest, width[axis]);
    return -most_stretch * widest / (2 * M_PI) * log(ripple_share * fixed->options.tolerance);
}

/* A slab's groups go one above another. An open system's go on a square lattice beside one face.
 * Writes each group's lowest corner, and returns the diagonal of it all. */
static double lay_out(const splitter *self, double clearance, double corner[MOST_GROUPS][3]) {
    const int32_t boundary = self->fixed->boundary;
    const bool is_slab = is_slab_boundary(boundary);
    const int out = is_slab ? named_axis(boundary) : 0, side = (int)ceil(sqrt(self->groups - 1));
    const group *rest = self->of;
    double pitch = 0, next = rest->high[out] * (1 + room_by_width) - rest->low[out] * room_by_width;
    for (int g = 1; g < self->groups; g++)
        pitch = fmax(pitch, clearance + diagonal_of(self->of[g].low, self->of[g].high));
    group all = *rest;
    for (int g = 1; g < self->groups; g++) {
        const group *own = &self->of[g];
        const int row[3] = {0, (g - 1) / side, (g - 1) % side};
        for (int axis = 0; axis < 3; axis++) {
            const double width = own->high[axis] - own->low[axis];
            const double middle = (rest->low[axis] + rest->high[axis]) / 2;
            corner[g][axis] = axis == out ? next + clearance
                              : is_slab
                                  ? 0
                                  : middle + (row[axis] - (side - 1) / 2.0) * pitch - width / 2;
            all.low[axis] = fmin(all.low[axis], corner[g][axis]);
            all.high[axis] = fmax(all.high[axis], corner[g][axis] + width);
        }
        next = is_slab ? all.high[out] : next;
    }
    return diagonal_of(all.low, all.high);
}

static void write_down(const splitter *self, double corner[MOST_GROUPS][3], parking *out) {
    out->groups = self->groups;
    for (int i = 0; i < self->fixed->atoms; i++) {
        const uint8_t g = self->group_of_atom[i];
        if (g == 0)
            continue;
        out->atom[out->strays] = out->leader[g] = i;
        out->group[out->strays++] = g;
        for (int axis = 0; axis < 3; axis++)
            if (is_open_axis(self->fixed->boundary, axis))
                out->place[g][axis] =
                    corner[g][axis] + (along(self, i, axis) - self->of[g].low[axis]);
    }
}

static void park_if_it_pays(splitter *self, double reach, parking *out) {
    const topology *fixed = self->fixed;
    survey(self, 0);
    const double before = diagonal_of(self->of->low, self->of->high);
    if (self->of->gap <= splitting_gaps * reach || self->of->gap < before / SLICES)
        return;
    const double spacing = distance_of_neighbours(self->positions, fixed->atoms, &fixed->listed);
    const double gap = fmax(fmax(reach, least_gap * spacing), ripple_gap(fixed, self->directions));
    split_widest_first(self, splitting_gaps * gap);
    double corner[MOST_GROUPS][3];
    if (gap > 0 && self->groups > 1 &&
        least_gain * lay_out(self, gap + usual_room * spacing, corner) < before) {
        out->gap = gap;
        write_down(self, corner, out);
    }
}

coulomb_status parking_choose(const topology *fixed, const double directions[9], double reach,
                              const double *positions, parking *out, fault *why) {
    *out = (parking){0};
    /* A probe may be anywhere, and math/strays.h has no far field for a wire. */
    if (fixed->max_probes || fixed->atoms < 3 || is_wire_boundary(fixed->boundary))
        return COULOMB_OK;
    splitter self = {fixed, directions, positions, calloc((size_t)fixed->atoms, 1), .groups = 1};
    if (!self.group_of_atom)
        return FAIL_MEMORY(why);
    park_if_it_pays(&self, reach, out);
    free(self.group_of_atom);
    return COULOMB_OK;
}

/* A leader is its group's last atom, so it moves last. */
void parking_apply(const parking *chosen, int32_t boundary, const double directions[9],
                   double *positions) {
    for (int n = 0; n < chosen->strays; n++) {
        const int g = chosen->group[n];
        double *own = positions + 3 * (size_t)chosen->atom[n];
        for (int axis = 0; axis < 3; axis++) {
            const double *direction = directions + 3 * axis;
            const double leader = dot(positions + 3 * (size_t)chosen->leader[g], direction);
            for (int c = 0; c < 3 && is_open_axis(boundary, axis); c++)
                own[c] = own[c] - leader * direction[c] + chosen->place[g][axis] * direction[c];
        }
    }
}

coulomb_status parking_describe(const parking *chosen, const double length[3], int atoms,
                                job_strays *out, fault *why) {
    out->count = chosen->strays;
    out->groups = chosen->groups;
    out->atom = malloc((size_t)chosen->strays * sizeof *out->atom);
    out->group = calloc((size_t)chosen->groups, sizeof *out->group);
    out->group_of_atom = calloc((size_t)atoms, 1);
    if (!out->atom || !out->group || !out->group_of_atom)
        return FAIL_MEMORY(why);
    memcpy(out->atom, chosen->atom, (size_t)chosen->strays * sizeof *out->atom);
    for (int n = 0; n < chosen->strays; n++)
        out->group_of_atom[chosen->atom[n]] = chosen->group[n];
    for (int g = 1; g < chosen->groups; g++) {
        out->group[g].leader = chosen->leader[g];
        for (int axis = 0; axis < 3; axis++)
            out->group[g].place[axis] = chosen->place[g][axis] / length[axis];
    }
    return COULOMB_OK;
}
