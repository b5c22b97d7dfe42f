/* Pair tables for a sample, and their interpolation as the manual defines it. */
#ifndef TESTS_TABLE_SAMPLE_H
#define TESTS_TABLE_SAMPLE_H

#include "tests/support/sample.h"

enum { MOST_TABLES = 6, MOST_TABLE_POINTS = 4000 };

/* Large, so keep it static. */
struct sample_tables {
    int count, points;
    int32_t spacing, fit;
    int32_t indices[SAMPLE_TYPES][SAMPLE_TYPES];
    double ranges[MOST_TABLES][2], values[MOST_TABLES * MOST_TABLE_POINTS][2];
    bool has_dispersions;
    double dispersions[SAMPLE_TYPES];
};

/* Gives all atoms types, and those tables with three kinds of potential and unequal cutoffs. Type 0
 * has none, nor has type 1 with itself. Table 0 has the cutoff that is given, the largest. */
void sample_give_tables(sample *system, sample_tables *tables, int32_t spacing, int points,
                        double cutoff);

/* Fills a table over its range. */
void tables_set_lennard_jones(sample_tables *tables, int number, double sigma, double epsilon);

void tables_describe(const sample_tables *tables, coulomb_description *description);

/* At a distance whose real part is within the table's range. */
double _Complex tables_energy(const sample_tables *tables, int number, double _Complex r);

#endif
