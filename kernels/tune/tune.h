/* Keeps the tolerance's promise: chooses both channels' parameters, and the margins in which they
 * hold. */
#ifndef KERNELS_TUNE_TUNE_H
#define KERNELS_TUNE_TUNE_H

#include "kernels/model/snapshot.h"
#include "kernels/tune/parameters.h"
#include "kernels/tune/precision.h"

/* Beyond this the bins and the reduced basis are out of date, whatever the error. */
#define MOST_STRETCH 1.25

/* All 0 for a channel that has nothing to measure. */
typedef struct measurement {
    double error;         /* relative, of the forces that the caller ends up with */
    bool has_unseen_part; /* rounding or the caller's truncation, which the monitor leaves out */
    /* For unit charges, and 0 without a promise. */
    double model_error, allowed_error;
} measurement;

typedef struct choice {
    parameters values[CHANNELS]; /* Coulomb's precision is the job's */
    measurement measured[CHANNELS];
    bool is_mesh_alone; /* the promise leaves out the pairs, which are the caller's affair */
    /* The margins within which the choice holds. */
    double cell[9], min_stretch, max_stretch, charge_margin;
    double free_spread; /* see job_constants */
    float_limits in_floats;
} choice;

/* Both take a snapshot for each channel. */
coulomb_status tune(const topology *fixed, const snapshot *planned, choice *out, fault *why);

/* False if new parameters of Lennard-Jones call for a mesh, or a precision, that it lacks. */
bool choice_suits_sites(const topology *fixed, const choice *chosen);

/* Measures a choice on a later configuration, in the basis that it was made in: a grid means
 * something only along those vectors. If it holds, notes the errors and sets the margins round that
 * cell. */
coulomb_status recheck(const topology *fixed, const snapshot *now, choice *chosen,
                       bool *still_holds, fault *why);

#endif
