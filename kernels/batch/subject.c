#include "kernels/batch/subject.h"

#include "kernels/batch/axes.h"
#include "kernels/engine/problem.h"
#include "kernels/model/cell.h"

#include <float.h>
#include <string.h>

/* Across so many periods, the ripple of a sheet's or a line's potential falls below rounding. */
static const double far_periods = 5;
static const double far_widths = 12;

coulomb_status flaw_explain(double flaw, fault *why) {
    static const array_name names[] = {[OF_WIDTHS] = ARRAY_WIDTHS,
                                       [OF_DIPOLES] = ARRAY_DIPOLES,
                                       [OF_QUADRUPOLES] = ARRAY_QUADRUPOLES};
    const uint64_t code = (uint64_t)-flaw;
    const int kind = flaw_kind(flaw), atom = (int)(code >> 24 & 0xffffff);
    const int other = (int)(code & 0xffffff);
    if (kind == FLAW_UNREAD)
        return FAIL(why, COULOMB_E_DEVICE, "the back end has left out a part of its sums");
    if (kind == FLAW_COINCIDENCE)
        return FAIL(why, COULOMB_E_INVALID, "atoms %d and %d are charged and coincide", atom,
                    other);
    if (kind == FLAW_OVERFLOW)
        return FAIL(why, COULOMB_E_LIMIT,
                    "the force or potential of atom %d is too large for the array type", atom);
    if (kind == FLAW_QUADRUPOLE)
        return problem_explain(PROBLEM(PROBLEM_QUADRUPOLE, atom, 0), why);
    if (other == OF_POSITIONS)
        return FAIL(why, COULOMB_E_INVALID,
                    "the position of atom %d is not finite (NaN or infinite), over %g in size, or "
                    "over %g cells away",
                    atom, MAX_MAGNITUDE, MAX_CELLS_AWAY);
    return problem_explain(other == OF_CHARGES ? PROBLEM(PROBLEM_CHARGE, atom, STATE_A)
                                               : PROBLEM(PROBLEM_VALUE, atom, names[other]),
                           why);
}

/* The power of 2 that takes a size to between 1/2 and 1. */
static double unit_scale(double size) {
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits); /* frexp and ldexp would be a tenth of a system's planning */
    const int exponent = size > 0 && size <= DBL_MAX ? (int)(bits >> 52) - 1022 : 0;
    bits = (uint64_t)(1023 - (exponent > 1000 ? 1000 : exponent < -1000 ? -1000 : exponent)) << 52;
    memcpy(&size, &bits, sizeof size);
    return size;
}

static bool has_zero_cell(int32_t boundary, const double cell[9]) {
    for (int k = 0; k < 9; k++)
        if (!is_open_axis(boundary, k / 3) && cell[k] != 0)
            return false;
    return true;
}

static void swap_rows(double matrix[9], int a, int b) {
    for (int c = 0; c < 3; c++) {
        const double held = matrix[3 * a + c];
        matrix[3 * a + c] = matrix[3 * b + c];
        matrix[3 * b + c] = held;
    }
}

/* Checks and reduces the periodic vectors, in the caller's units. */
static coulomb_status read_cell(int32_t boundary, const double given[9], batch_subject *out,
                                fault *why) {
    const int periodic = out->periodic_axes;
    find_axes(boundary, given, out->axes);
    if (periodic == 0)
        return COULOMB_OK;
    double turned[9], checked[9], reduced[9], longest2 = 0;
    for (int axis = 0; axis < periodic; axis++)
        longest2 = fmax(longest2, dot(out->axes + 3 * axis, out->axes + 3 * axis));
    const double longest = isfinite(longest2) ? sqrt(longest2) : 1;
    for (int k = 0; k < 9; k++)
        checked[3 * callers_axis(boundary, k / 3) + k % 3] = turned[k] =
            out->axes[k] * (k / 3 < periodic ? 1 : longest);
    TRY(cell_check(checked, why));
    const basis_change change = cell_reduce(turned, reduced);
    for (int k = 0; k < 3 * periodic; k++) {
        out->axes[k] = reduced[k];
        if (k % 3 < periodic)
            out->change[k / 3 * 3 + callers_axis(boundary, k % 3)] = change.entry[k];
    }
    /* Runs of waves lie along the third vector, and are fullest if that is the longest. */
    for (int axis = 0; axis < 2 && periodic == 3; axis++)
        if (dot(out->axes + 3 * axis, out->axes + 3 * axis) > dot(out->axes + 6, out->axes + 6)) {
            swap_rows(out->axes, axis, 2);
            swap_rows(out->change, axis, 2);
        }
    cell_lengths(out->axes, out->length);
    cell_widths(out->axes, out->width);
    out->measure = cell_volume(out->axes);
    return COULOMB_OK;
}

/* Sources that lie in a plane or on a line fill only those dimensions. 0 for one point. */
static double spacing_of(const batch_subject *self) {
    for (double least = 0;;) {
        double size = self->measure / self->sources, thinnest = INFINITY;
        int dimensions = self->periodic_axes;
        for (int axis = self->periodic_axes; axis < 3; axis++)
            if (self->extent[axis] > least) {
                size *= 2 * self->extent[axis];
                thinnest = fmin(thinnest, self->extent[axis]);
                dimensions++;
            }
        const double spacing = dimensions == 3 ? cbrt(size) : dimensions == 2 ? sqrt(size) : size;
        if (!dimensions || 2 * thinnest >= spacing)
            return dimensions ? spacing : 0;
        least = thinnest;
    }
}

static void read_room(const double *survey, batch_subject *out) {
    const int periodic = out->periodic_axes;
    double outermost[3] = {0, 0, 0}, far = 0;
    for (int axis = 0; axis < periodic; axis++)
        far = fmax(far, far_periods * out->length[axis] +
                            far_widths * survey[SURVEY_LARGEST + OF_WIDTHS]);
    for (int axis = periodic; axis < 3; axis++) {
        const double *sources = survey + SURVEY_SOURCES_REACH + axis;
        const double *all = survey + SURVEY_REACH + axis, middle = (sources[0] - sources[3]) / 2;
        out->extent[axis] = (sources[0] + sources[3]) / 2;
        outermost[axis] = fmax(all[0] - middle, all[3] + middle);
        for (int c = 0; c < 3; c++)
            out->origin[c] += middle * out->axes[3 * axis + c];
    }
    out->farthest = survey[SURVEY_LARGEST + OF_POSITIONS];
    out->spacing = spacing_of(out);
    if (out->spacing == 0)
        out->spacing = fmax(fmax(outermost[0], outermost[1]), outermost[2]);
    if (out->spacing == 0)
        out->spacing =
            survey[SURVEY_LARGEST + OF_WIDTHS] > 0 ? survey[SURVEY_LARGEST + OF_WIDTHS] : 1;
    out->spacing = fmax(out->spacing, MIN_MAGNITUDE);
    const double slack = 0.01 * out->spacing + 1e-14 * sqrt(dot(out->origin, out->origin));
    for (int axis = periodic; axis < 3; axis++) {
        out->extent[axis] += slack;
        out->near[axis] = out->extent[axis] + far;
        out->room[axis] = fmin(out->near[axis], outermost[axis] + slack);
        out->has_far_atoms |= outermost[axis] + slack / 2 > out->near[axis];
    }
}

static void scale_lengths(batch_subject *self) {
    const double scale = self->per_length = unit_scale(self->spacing);
    for (int axis = 0; axis < 3; axis++) {
        double *const lengths[] = {self->origin, self->length, self->width,
                                   self->extent, self->room,   self->near};
        for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++)
            lengths[k][axis] *= scale;
        for (int c = 0; c < 3 && axis < self->periodic_axes; c++)
            self->axes[3 * axis + c] *= scale;
        self->measure *= axis < self->periodic_axes ? scale : 1;
    }
    self->spacing *= scale;
    self->farthest *= scale;
}

static double largest_moment(const double *largest, double per_length) {
    return fmax(largest[OF_CHARGES],
                per_length * fmax(largest[OF_DIPOLES], per_length * largest[OF_QUADRUPOLES]));
}

/* Each direction gets a unit too, so that no size of one overflows a float. */
static void read_directions(const double *survey, int order, double narrowest, batch_subject *out) {
    for (int direction = 1; direction <= order; direction++) {
        const double *largest = survey + SURVEY_LARGEST + direction * VARIABLES;
        double any = 0, change = 0;
        for (int variable = 0; variable < VARIABLES; variable++)
            any = fmax(any, largest[variable]);
        for (int k = 0; k < 9; k++)
            change += fabs(out->change[k]);
        out->is_spoilt |= isinf(any);
        const double first = unit_scale(any);
        double scaled[VARIABLES];
        for (int variable = 0; variable < VARIABLES; variable++)
            scaled[variable] = largest[variable] * first;
        const double moment = largest_moment(scaled, out->per_length) * out->per_charge;
        const double strain = scaled[OF_CELLS] * change / narrowest;
        const double move =
            out->per_length * (scaled[OF_POSITIONS] + strain * (3 * out->farthest + 1));
        const double second =
            unit_scale(fmax(fmax(moment, move), scaled[OF_WIDTHS] * out->per_length));
        const double both = fmin(fmax(first * second, 0x1p-1000), 0x1p1000);
        out->per_direction[direction - 1] = both;
        out->largest_moment[direction] = moment * (both / first);
        out->largest_move[direction] = move * (both / first);
    }
}

static void read_strengths(const double *survey, batch_subject *out) {
    const double *largest = survey + SURVEY_LARGEST, per_length = out->per_length;
    double unit = largest_moment(largest, per_length), squares[3];
    out->largest_moment[0] = unit > 0;
    for (int direction = 1; direction <= MAX_BATCH_DIRECTIONS && unit == 0; direction++)
        unit = largest_moment(largest + direction * VARIABLES, per_length);
    out->per_charge = unit_scale(isfinite(unit) ? unit : 1);
    double scale = out->per_charge;
    for (int rank = 0; rank < 3; rank++) {
        squares[rank] = survey[SURVEY_SQUARES + rank] * scale * scale;
        scale *= per_length;
    }
    const double area = out->spacing * out->spacing;
    const double moments = (squares[1] + squares[2] / area) / area;
    out->strengths2 = squares[0] + moments;
    out->plain_squares = squares[0] + squares[1] + squares[2];
    out->profile.widest = largest[OF_WIDTHS] * per_length;
    if (moments > 0)
        out->profile = (source_profile){moments / out->strengths2, squares[1] / out->strengths2,
                                        squares[2] / out->strengths2, out->profile.widest};
    const double spread = survey[SURVEY_FOURTH_POWERS] / survey[SURVEY_SQUARES];
    out->kurtosis = fmax(1, out->sources * spread / survey[SURVEY_SQUARES]);
    out->quadrupole_noise = quadrupole_noise_of(3 * largest[OF_QUADRUPOLES], unit, 1 / per_length);
}

static void read_net_charge(const double *survey, batch_subject *out) {
    for (int bits = 0; bits < MOST_PARTS; bits++) {
        const double first = bits & 1 ? out->per_direction[0] : 1;
        const double second = bits & 2 ? out->per_direction[1] : 1;
        out->net_charge[bits] = survey[SURVEY_NET_CHARGE + bits] * first * second * out->per_charge;
        out->smear[bits] = survey[SURVEY_SMEAR + bits] * first * second * out->per_charge *
                           out->per_length * out->per_length;
    }
}

coulomb_status subject_read(const batch_arrays *arrays, const batch_outline *outline,
                            const double *survey, batch_subject *out, fault *why) {
    *out = (batch_subject){.atoms = outline->atoms,
                           .periodic_axes = periodic_axes_of(outline->boundary),
                           .per_length = 1,
                           .per_charge = 1,
                           .per_direction = {1, 1},
                           .measure = 1};
    const double *cell = survey + SURVEY_CELL, flaw = survey[SURVEY_FLAW];
    const bool is_padding = out->periodic_axes > 0 && survey[SURVEY_CHARGED] == 0 &&
                            has_zero_cell(outline->boundary, cell);
    if (outline->atoms > 0 && !is_padding)
        TRY(read_cell(outline->boundary, cell, out, why));
    if (flaw != NO_FLAW)
        return flaw_explain(flaw, why);
    if (is_padding || survey[SURVEY_SOURCES] == 0)
        return COULOMB_OK;
    out->sources = (int)survey[SURVEY_SOURCES];
    read_room(survey, out);
    scale_lengths(out);
    double narrowest = INFINITY;
    for (int axis = 0; axis < out->periodic_axes; axis++)
        narrowest = fmin(narrowest, out->width[axis]);
    if (out->farthest > 4 * MAX_CELLS_AWAY * narrowest)
        return FAIL(why, COULOMB_E_INVALID, "a position is over %g cells away", MAX_CELLS_AWAY);
    read_strengths(survey, out);
    read_directions(survey, arrays->order, narrowest, out);
    read_net_charge(survey, out);
    if (out->is_spoilt)
        out->sources = 0;
    return COULOMB_OK;
}
