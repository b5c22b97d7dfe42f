/* How far the pair lists can still be trusted. Lengths are in units of the lists' buffer.
 *
 * A pair that is now inside the cutoff was, in an earlier configuration, no farther apart than the
 * cutoff plus twice the longest move since, times the most that the cell has shrunk. Moves are
 * those of the fractional coordinates, modulo the cell, so wrapping an atom is no move. */
#ifndef KERNELS_ENGINE_LIST_AGE_H
#define KERNELS_ENGINE_LIST_AGE_H

#include "kernels/engine/job.h"

typedef struct list_age {
    bool is_built;
    double cell[9];       /* this step's */
    double built_cell[9]; /* when the lists were built */
    double cutoff;        /* the longest */
} list_age;

/* Takes on a new step's cell. */
void list_age_follow(list_age *age, const job *work, const step_input *step);

/* How far an atom may have moved since the lists were built. Negative if that is no help. */
double list_age_allowance(const list_age *age);

void list_age_renew(list_age *age);

#endif
