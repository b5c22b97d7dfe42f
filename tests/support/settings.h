/* Each method with each kind of boundary that it takes, in both precisions. */
#ifndef TESTS_SETTINGS_H
#define TESTS_SETTINGS_H

#include "tests/support/sample.h"

typedef struct setting {
    int32_t boundary;
    coulomb_options options; /* a GPU meets the looser of the two tolerances in mixed precision */
} setting;

/* Also names the case and seeds the random numbers. False past the last. */
bool take_setting(int index, setting *out);

#define FOR_EACH_SETTING(name)                                                                     \
    for (int name##_index = 0; take_setting(name##_index, &(name)); name##_index++)

/* Whether the method stands for all of 1/r. */
bool is_long_ranged(const setting *chosen);

/* Ions in a skewed cell, with the setting's boundary. */
void sample_for_setting(sample *out, int atoms, const setting *chosen);

#endif
