/* Chooses how to sum a system that is seen once. It cannot pay for trial sums, so the error model
 * chooses with a margin, and what the sum reads on its way must bear the model out. Nothing here
 * depends on the other systems of the batch. */
#ifndef KERNELS_BATCH_CHOICE_H
#define KERNELS_BATCH_CHOICE_H

#include "kernels/batch/subject.h"
#include "kernels/engine/backend.h"
#include "kernels/tune/parameters.h"

/* What is the same for all systems. */
typedef struct batch_terms {
    const batch_arrays *arrays;
    const cost_model *cost;
    double tolerance, coulomb_constant;
} batch_terms;

/* What a sum must meet. Each one that fails corrects it. */
typedef struct batch_aim {
    double error;              /* of the force, for sources of unit strength */
    double density, coherence; /* round a source; the second is 1 if they are at random places */
    /* Once a sum has been too crowded: its cutoff, its atoms' mean and most candidates for pairs,
     * and their density in a bin over the mean. */
    double crowded_cutoff, candidates, most_candidates, crowding;
    bool is_double;
    int attempts;
} batch_aim;

typedef struct batch_choice {
    int method;
    parameters values;
    double length[3], radius; /* of the padded cell, and where 1/r ends in it */
    double bin[3];            /* the least widths */
    double top[2], row_runs;  /* of the plain sum's box of wave vectors */
    double candidates;        /* of one atom, were all even */
    double most_candidates;
    double terms, nanoseconds;
} batch_choice;

/* Refuses a system whose sums would be past the limits. */
coulomb_status choose_sum(const batch_terms *terms, const batch_subject *subject,
                          const batch_aim *aim, batch_choice *out, fault *why);

#endif
