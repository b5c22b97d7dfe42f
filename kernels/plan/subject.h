/* What stays the same about a system from plan to plan. */
#ifndef KERNELS_PLAN_SUBJECT_H
#define KERNELS_PLAN_SUBJECT_H

#include "kernels/job.h"

enum {
    EVERY_TERM = COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED,
};

typedef struct subject {
    int atoms;
    double coulomb_constant;
    coulomb_options options; /* with the tolerance and the terms filled in */
    bool is_promised;        /* the caller left something to choose */
    listed_pairs listed;
    const atomic_bool *cancelled;
} subject;

/* Call subject_free whatever the outcome. */
coulomb_status subject_init(subject *out, const system_request *request, fault *why);
void subject_free(subject *fixed);

#endif
