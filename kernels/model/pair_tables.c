#include "kernels/model/pair_tables.h"

#include "protocol/model/bounds.h"

#include <stdlib.h>

enum { FIRST_DISTANCE, CUTOFF };
enum { ENERGY, FORCE };

/* A cutoff is usually about this many sigmas. So a table's wall lies nearer, and is left out of its
 * scale of energy. */
static const double usual_cutoff_in_sigmas = 3;

/* A pair at the first distance is inside its table, whichever way the distance was rounded. */
static const double rounding_allowance = 1e-12;

/* One table's points. */
typedef struct table_view {
    const double *range;
    const double (*point)[2];
    int intervals;
    bool is_geometric, follows_forces;
} table_view;

static table_view view_of(const coulomb_description *given, size_t number) {
    return (table_view){given->table_ranges + 2 * number,
                        (const double(*)[2])given->table_values + number * given->table_points,
                        (int)given->table_points - 1,
                        given->table_spacing == COULOMB_SPACING_GEOMETRIC,
                        given->table_fit == COULOMB_FIT_FORCES};
}

/* Of the distance, or of its logarithm. */
static double step_of(const table_view *view) {
    const double first = view->range[FIRST_DISTANCE], cutoff = view->range[CUTOFF];
    return (view->is_geometric ? log(cutoff / first) : cutoff - first) / view->intervals;
}

static double distance_at(const table_view *view, double step, int point) {
    const double first = view->range[FIRST_DISTANCE];
    return view->is_geometric ? first * exp(step * point) : first + step * point;
}

/* Not rounded, nor kept within the table. */
static double point_at(const table_view *view, double distance) {
    const double first = view->range[FIRST_DISTANCE];
    return (view->is_geometric ? log(distance / first) : distance - first) / step_of(view);
}

static coulomb_status check_range(const double range[2], size_t number, double vdw_cutoff,
                                  fault *why) {
    const double first = range[FIRST_DISTANCE], cutoff = range[CUTOFF];
    if (!(cutoff >= MIN_VDW_CUTOFF && cutoff <= MAX_VDW_CUTOFF))
        return FAIL(why, COULOMB_E_INVALID, "the cutoff of table %zu must be from %g to %g, not %g",
                    number, MIN_VDW_CUTOFF, MAX_VDW_CUTOFF, cutoff);
    if (!(first >= MIN_MAGNITUDE && first <= MAX_SWITCH_IN_CUTOFFS * cutoff))
        return FAIL(why, COULOMB_E_INVALID,
                    "the first distance of table %zu, %g, must be positive and below its cutoff "
                    "%g, by %g%% at least",
                    number, first, cutoff, 100 * (1 - MAX_SWITCH_IN_CUTOFFS));
    if (cutoff > vdw_cutoff)
        return FAIL(why, COULOMB_E_INVALID,
                    "the cutoff of table %zu, %.15g, is past vdw_cutoff %.15g, which is fixed when "
                    "the system is created",
                    number, cutoff, vdw_cutoff);
    return COULOMB_OK;
}

static coulomb_status check_points(const table_view *view, size_t number, fault *why) {
    for (int k = 0; k <= view->intervals; k++)
        if (!(fabs(view->point[k][ENERGY]) <= MAX_TABLE_VALUE &&
              fabs(view->point[k][FORCE]) <= MAX_TABLE_VALUE))
            return FAIL(why, COULOMB_E_INVALID,
                        "the energy or force at point %d of table %zu is not finite (NaN or "
                        "infinite), or over %g in size",
                        k, number, MAX_TABLE_VALUE);
    return COULOMB_OK;
}

/* The largest size outside the wall. If all is 0 there, the outermost that is not. */
static double energy_scale_of(const table_view *view) {
    const double cutoff = view->range[CUTOFF],
                 wall_point = point_at(view, cutoff / usual_cutoff_in_sigmas);
    double largest = 0;
    for (int k = view->intervals; k >= 0 && (k + 1 > wall_point || largest == 0); k--)
        largest =
            fmax(largest, fmax(fabs(view->point[k][ENERGY]), cutoff * fabs(view->point[k][FORCE])));
    return largest > 0 ? fmin(fmax(largest, MIN_MAGNITUDE), MAX_MAGNITUDE) : 0;
}

/* Where the energy first turns negative. */
static double sigma_of(const table_view *view) {
    for (int k = 0; k < view->intervals; k++)
        if (view->point[k][ENERGY] > 0 && view->point[k + 1][ENERGY] < 0)
            return distance_at(view, step_of(view), k);
    return view->range[CUTOFF] / usual_cutoff_in_sigmas;
}

coulomb_status pair_tables_check(const coulomb_description *given, double vdw_cutoff,
                                 table_scales *out, fault *why) {
    *out = (table_scales){0};
    for (size_t number = 0; number < given->table_count; number++) {
        const table_view view = view_of(given, number);
        TRY(check_range(view.range, number, vdw_cutoff, why));
        TRY(check_points(&view, number, why));
        const double energy = energy_scale_of(&view);
        out->energy = fmax(out->energy, energy);
        out->sigma = fmax(out->sigma, energy > 0 ? sigma_of(&view) : 0);
    }
    return COULOMB_OK;
}

static int32_t table_of(const coulomb_description *given, size_t a, size_t b) {
    return given->table_indices ? given->table_indices[a * given->type_count + b]
                                : COULOMB_NO_TABLE;
}

static coulomb_status check_index(const coulomb_description *given, size_t a, size_t b,
                                  fault *why) {
    const int32_t number = table_of(given, a, b);
    if (number < COULOMB_NO_TABLE || number >= (int32_t)given->table_count)
        return FAIL(why, COULOMB_E_INVALID,
                    "the table of types %zu and %zu, %d, is neither below table_count nor -1 for "
                    "none",
                    a, b, number);
    if (b < a && number != table_of(given, b, a))
        return FAIL(why, COULOMB_E_INVALID,
                    "table_indices is not symmetric: (%zu, %zu) differs from (%zu, %zu)", a, b, b,
                    a);
    return COULOMB_OK;
}

coulomb_status pair_tables_check_types(const coulomb_description *given, double vdw_cutoff,
                                       double *dispersion_energy, fault *why) {
    double largest = 0;
    for (size_t a = 0; a < given->type_count; a++) {
        for (size_t b = 0; b < given->type_count; b++)
            TRY(check_index(given, a, b, why));
        const double dispersion = given->type_dispersions ? given->type_dispersions[a] : 0;
        if (!(dispersion >= 0 && dispersion <= MAX_MAGNITUDE))
            return FAIL(why, COULOMB_E_INVALID,
                        "the dispersion of type %zu must be from 0 to %g, not %g", a, MAX_MAGNITUDE,
                        dispersion);
        largest = fmax(largest, dispersion);
    }
    *dispersion_energy = pow(largest / pow(vdw_cutoff, 3), 2);
    return COULOMB_OK;
}

bool pair_tables_reach_type(const coulomb_description *given, size_t type) {
    for (size_t other = 0; other < given->type_count; other++)
        if (table_of(given, type, other) != COULOMB_NO_TABLE)
            return true;
    return given->type_dispersions && given->type_dispersions[type] > 0;
}

/* The strongest from that distance on, but not up the wall inside a well. A table that is shorter
 * than the distance has its outer tenth taken. A few points will do, since only the size matters.
 */
static double strongest_force_from(const table_view *view, double distance) {
    enum { SAMPLES = 24 };
    const double from = floor(fmax(point_at(view, fmin(distance, 0.9 * view->range[CUTOFF])), 0));
    double strongest = 0;
    for (int n = 0, outer = view->intervals; n <= SAMPLES; n++) {
        int k = (int)(view->intervals - (view->intervals - from) * n / SAMPLES);
        const bool meets_wall = view->point[k][ENERGY] > 0 && view->point[outer][ENERGY] < 0;
        while (meets_wall && outer - k > 1) {
            const int middle = (k + outer) / 2;
            *(view->point[middle][ENERGY] > 0 ? &k : &outer) = middle;
        }
        strongest = fmax(strongest, fabs(view->point[k][FORCE]));
        if (meets_wall)
            break;
        outer = k;
    }
    return strongest;
}

static double dispersion_force(double c6, double distance) {
    const double cube = distance * distance * distance;
    return 6 * c6 / (cube * cube * distance);
}

static force_sizes forces_between(const coulomb_description *given, size_t a, size_t b,
                                  double vdw_cutoff, double nearest) {
    const double *dispersions = given->type_dispersions;
    const double c6 = dispersions ? dispersions[a] * dispersions[b] : 0;
    const int32_t number = table_of(given, a, b);
    if (number == COULOMB_NO_TABLE)
        return (force_sizes){dispersion_force(c6, fmax(nearest, vdw_cutoff)),
                             dispersion_force(c6, vdw_cutoff)};
    const table_view view = view_of(given, (size_t)number);
    const double cutoff = view.range[CUTOFF];
    return (force_sizes){
        fmax(strongest_force_from(&view, nearest), dispersion_force(c6, fmax(nearest, cutoff))),
        fabs(view.point[view.intervals][FORCE] + dispersion_force(c6, cutoff))};
}

force_sizes pair_tables_forces(const coulomb_description *given, double vdw_cutoff, double nearest,
                               int sites) {
    int counts[MAX_TYPES] = {0};
    for (size_t i = 0; i < given->atoms; i++)
        counts[given->types[i]]++;
    double squares = 0, jump = 0;
    for (size_t a = 0; a < given->type_count; a++)
        for (size_t b = 0; b <= a && counts[a]; b++) {
            if (!counts[b])
                continue;
            const force_sizes own = forces_between(given, a, b, vdw_cutoff, nearest);
            squares += (a == b ? 1.0 : 2.0) * counts[a] * counts[b] * own.usual * own.usual;
            jump = fmax(jump, own.jump);
        }
    return (force_sizes){sqrt(squares) / fmax(sites, 1), jump};
}

uint64_t pair_tables_bytes(const coulomb_description *given) {
    const uint64_t row = TABLE_WIDTH * sizeof(double);
    return given->table_count * given->table_points * (2 * sizeof(double) + row) +
           given->type_count * given->type_count * (sizeof(int32_t) + row);
}

coulomb_status pair_tables_open(const coulomb_description *given, pair_tables *out, fault *why) {
    const int intervals = given->table_count ? (int)given->table_points - 1 : 1;
    *out = (pair_tables){.types = (int)given->type_count,
                         .intervals = intervals,
                         .cubic_count = 1 + (int)given->table_count * intervals,
                         .is_geometric = given->table_spacing == COULOMB_SPACING_GEOMETRIC,
                         .deepest = intervals * (1 + rounding_allowance)};
    out->spans = calloc(given->type_count * given->type_count, sizeof(double[TABLE_WIDTH]));
    out->cubics = calloc((size_t)out->cubic_count, sizeof(double[TABLE_WIDTH]));
    return out->spans && out->cubics ? COULOMB_OK : FAIL_MEMORY(why);
}

void pair_tables_free(pair_tables *tables) {
    free(tables->spans);
    free(tables->cubics);
}

static void set_span(const coulomb_description *given, int32_t number, double vdw_cutoff,
                     double span[TABLE_WIDTH]) {
    if (number == COULOMB_NO_TABLE) {
        memcpy(span, (double[TABLE_WIDTH]){[SPAN_CUTOFF2] = 1}, TABLE_WIDTH * sizeof *span);
        return;
    }
    const table_view view = view_of(given, (size_t)number);
    const double cutoff = view.range[CUTOFF] / vdw_cutoff;
    span[SPAN_CUTOFF2] = cutoff * cutoff;
    span[SPAN_END] = view.is_geometric ? 2 * log2(cutoff) : cutoff;
    span[SPAN_SCALE] = (view.is_geometric ? M_LN2 / 2 : vdw_cutoff) / step_of(&view);
    span[SPAN_FIRST_CUBIC] = 1 + number * view.intervals;
}

void pair_tables_set_spans(const coulomb_description *given, double vdw_cutoff, pair_tables *out) {
    double(*span)[TABLE_WIDTH] = out->spans;
    for (size_t a = 0; a < given->type_count; a++)
        for (size_t b = 0; b < given->type_count; b++)
            set_span(given, table_of(given, a, b), vdw_cutoff, *span++);
}

/* The energy's rise over one interval inwards, at that point's rate. */
static double slope_at(const table_view *view, double step, int point) {
    return view->point[point][FORCE] * step *
           (view->is_geometric ? distance_at(view, step, point) : 1);
}

/* The integral from point k to the next inwards, of the cubic through the four nearest slopes. */
static double integrated_rise(const table_view *view, double step, int k) {
    static const double weights[][4] = {{9, 19, -5, 1}, {-1, 13, 13, -1}, {1, -5, 19, 9}};
    const int row = k == 1 ? 0 : k == view->intervals ? 2 : 1;
    double sum = 0;
    for (int n = 0; n < 4; n++)
        sum += weights[row][n] * slope_at(view, step, k - 1 - row + n);
    return sum / 24;
}

/* Hermite's cubics, from the cutoff inwards. Their differences are taken here, in doubles, so each
 * keeps its relative accuracy as floats. */
static void fit_cubics(const table_view *view, double energy_unit, double (*cubic)[TABLE_WIDTH]) {
    const double step = step_of(view);
    double outer = slope_at(view, step, view->intervals);
    for (int k = view->intervals; k > 0; k--, cubic++) {
        const double inner = slope_at(view, step, k - 1);
        const double given_rise = view->point[k - 1][ENERGY] - view->point[k][ENERGY];
        const double rise = view->follows_forces ? integrated_rise(view, step, k) : given_rise;
        const double unscaled[TABLE_WIDTH] = {view->point[k][ENERGY] + (given_rise - rise) / 2,
                                              outer, 3 * rise - 2 * outer - inner,
                                              outer + inner - 2 * rise};
        for (int power = 0; power < TABLE_WIDTH; power++)
            (*cubic)[power] = unscaled[power] / energy_unit;
        outer = inner;
    }
}

index_range pair_tables_set_cubics(const coulomb_description *given, index_range tables,
                                   double energy_unit, pair_tables *out) {
    double(*cubics)[TABLE_WIDTH] = out->cubics;
    for (int number = tables.first; number < tables.end; number++) {
        const table_view view = view_of(given, (size_t)number);
        fit_cubics(&view, energy_unit, cubics + 1 + number * out->intervals);
    }
    return (index_range){1 + tables.first * out->intervals, 1 + tables.end * out->intervals};
}
