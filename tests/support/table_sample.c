#include "tests/support/table_sample.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef double complex potential(double complex r, double sigma);

static double complex lennard_jones(double complex r, double sigma) {
    return 4 * (cpow(sigma / r, 12) - cpow(sigma / r, 6));
}

static double complex buckingham(double complex r, double sigma) {
    return cexp(12 * (1.1 - r / sigma)) - 2 * cpow(sigma / r, 6);
}

static double complex morse(double complex r, double sigma) {
    return cexp(6 - 4 * r / sigma) - 2 * cexp(3 - 2 * r / sigma);
}

static double distance_of(const sample_tables *tables, int number, int point) {
    const double *range = tables->ranges[number], share = point / (tables->points - 1.0);
    return tables->spacing == COULOMB_SPACING_GEOMETRIC ? range[0] * pow(range[1] / range[0], share)
                                                        : range[0] + share * (range[1] - range[0]);
}

static void fill(sample_tables *tables, int number, potential *form, double sigma, double depth) {
    const double nudge = 1e-20 * sigma;
    for (int k = 0; k < tables->points; k++) {
        const double complex energy =
            depth * form(distance_of(tables, number, k) + I * nudge, sigma);
        tables->values[number * tables->points + k][0] = creal(energy);
        tables->values[number * tables->points + k][1] = -cimag(energy) / nudge;
    }
}

void tables_set_lennard_jones(sample_tables *tables, int number, double sigma, double epsilon) {
    fill(tables, number, lennard_jones, sigma, epsilon);
}

void sample_give_tables(sample *system, sample_tables *tables, int32_t spacing, int points,
                        double cutoff) {
    static potential *const forms[] = {lennard_jones, buckingham, morse};
    static const int32_t indices[SAMPLE_TYPES][SAMPLE_TYPES] = {
        {-1, -1, -1, -1}, {-1, -1, 3, 1}, {-1, 3, 0, 2}, {-1, 1, 2, 0}};
    sample_give_types(system);
    system->tables = tables;
    memset(tables, 0, sizeof *tables);
    memcpy(tables->indices, indices, sizeof indices);
    tables->count = 4;
    tables->points = points;
    tables->spacing = spacing;
    for (int number = 0; number < tables->count; number++) {
        tables->ranges[number][0] = uniform(0.1, 0.15);
        tables->ranges[number][1] = cutoff * (1 - 0.17 * number);
        fill(tables, number, forms[number % 3], uniform(0.25, 0.35), uniform(0.2, 1));
    }
}

void tables_describe(const sample_tables *tables, coulomb_description *description) {
    description->type_table = description->vdw_parameters = NULL;
    description->table_count = (uint64_t)tables->count;
    description->table_points = (uint64_t)tables->points;
    description->table_spacing = tables->spacing;
    description->table_fit = tables->fit;
    description->table_indices = tables->indices[0];
    description->table_ranges = tables->ranges[0];
    description->table_values = tables->values[0];
    description->type_dispersions = tables->has_dispersions ? tables->dispersions : NULL;
}

/* By Hermite's basis polynomials. */
double complex tables_energy(const sample_tables *tables, int number, double complex r) {
    const bool is_geometric = tables->spacing == COULOMB_SPACING_GEOMETRIC;
    int low = 0, high = tables->points - 1;
    while (high - low > 1)
        *(creal(r) < distance_of(tables, number, (low + high) / 2) ? &high : &low) =
            (low + high) / 2;
    const double left = distance_of(tables, number, low), right = distance_of(tables, number, high);
    const double width = is_geometric ? log(right / left) : right - left;
    const double complex t = (is_geometric ? clog(r / left) : r - left) / width;
    const double *a = tables->values[number * tables->points + low],
                 *b = tables->values[number * tables->points + high];
    return a[0] + (b[0] - a[0]) * t * t * (3 - 2 * t) -
           width * t * (1 - t) *
               (a[1] * (is_geometric ? left : 1) * (1 - t) - b[1] * (is_geometric ? right : 1) * t);
}
