/* A liquid's job on the back end that is linked in, with parameters that the test fixes. */
#ifndef TESTS_STAGES_RIG_H
#define TESTS_STAGES_RIG_H

#include "tests/unit/stages/adapter.h"
#include "tests/unit/stages/check.h"
#include "tests/unit/stages/liquid.h"

/* Smooth PME, and Lennard-Jones with a shifted potential. */
typedef struct scenario {
    const char *name;
    int per_edge; /* atoms */
    double alpha, cutoff, vdw_cutoff;
    int grid[3], order;
    bool is_sheared, is_tabulated, is_nondeterministic;
} scenario;

static inline int points_of(const scenario *given) {
    return given->grid[0] * given->grid[1] * given->grid[2];
}

/* Set the first three members, and leave the rest zero. */
typedef struct rig {
    engine *owner;
    const scenario *given;
    int32_t precision;

    liquid system;
    topology fixed;
    void *pinned;
    size_t pinned_bytes;
    setup *made;
} rig;

/* A test's setup and teardown, whose state is a rig. */
int rig_open(void **state);
int rig_close(void **state);

/* Runs a whole step with these STEP_* bits. The first, in rig_open, has STEP_ENERGY. */
void rig_step(rig *self, uint32_t flags);

/* The caller's numbers of a channel's atoms, in an array from new_array. */
const int *rig_atoms(const rig *self, int channel, int *count);

static inline double by_precision(const rig *self, double in_mixed, double in_double) {
    return self->precision == COULOMB_PRECISION_MIXED ? in_mixed : in_double;
}

#endif
