/* What the stages of a multipole step share. They replace Coulomb's pass, on its sort, pair list
 * and transforms, in a system with more sources or outputs than point charges have. Valid in C and
 * CUDA.
 */
#ifndef KERNELS_MATH_MULTIPOLES_WORK_H
#define KERNELS_MATH_MULTIPOLES_WORK_H

#include "kernels/engine/step.h"

/* A site's source. Symmetric tensors go as xx, yy, zz, xy, xz, yz. The strength is one number for
 * all its moments, and stands in for its charge wherever only a size matters. */
enum {
    SOURCE_CHARGE,
    SOURCE_VARIANCE, /* the width's square */
    SOURCE_DIPOLE,
    SOURCE_QUADRUPOLE = SOURCE_DIPOLE + 3,
    SOURCE_STRENGTH = SOURCE_QUADRUPOLE + 6,
    SOURCE_PARTS,
};

/* What others do to a site. Energies and virials count each pair from both ends. */
enum {
    EFFECT_FORCE,
    EFFECT_POTENTIAL = EFFECT_FORCE + 3,
    EFFECT_GRADIENT,
    EFFECT_ENERGY = EFFECT_GRADIENT + 3,
    EFFECT_HESSIAN,
    EFFECT_WIDTH = EFFECT_HESSIAN + 6, /* dE/d(width), over the width */
    EFFECT_LISTED_ENERGY,
    EFFECT_VIRIAL,
    EFFECT_PARTS = EFFECT_VIRIAL + 8, /* whole vectors */
};

/* The stages that leave effects. */
enum { FROM_FAR, FROM_PAIRS, FROM_LISTED, EFFECT_STAGES };

/* How much of an effect is worked out. */
enum {
    DETAIL_FORCES,
    DETAIL_RESPONSE, /* the potential and its gradient, which is all that a solver iterates on */
    DETAIL_ALL,
};

typedef struct multipole_detail {
    int rank; /* 0, 1 with dipoles, 2 with quadrupoles */
    int level;
} multipole_detail;

/* A matrix that would magnify errors by more counts as singular. */
#define MAX_AMPLIFICATION 1e6

enum { SOLVER_NONE, SOLVER_EQUILIBRATES, SOLVER_POLARIZES };

/* Fixed for as long as a plan lasts, and in Coulomb's units. */
typedef struct multipole_rules {
    bool is_used;
    bool are_points;         /* it has further outputs alone; see is_plain_step */
    bool has_gaussian_split; /* in closed form; otherwise S is the pair potential's, for rank 0 */
    bool has_background, has_external_field;
    int rank;
    double self, background; /* as in job_constants, where they are then 0 */
    double per_length;
    double moment_length;    /* over which a dipole is as strong as a charge */
    double quadrupole_noise; /* in the caller's units; see sources_noise */
    double mesh_fineness;    /* at least the mesh cells in a unit of length, added over the axes */

    /* The plan holds up to this width, and this load; see moment_load in sources.h. */
    double widest, wave_number, most_load;

    int solver, groups, max_iterations;
    double solver_tolerance;   /* of the solution, relative to its size */
    double most_amplification; /* of an error by the solver, that the plan has room for */
} multipole_rules;

/* Sums over the sources. */
typedef struct source_totals {
    double net, smear; /* of charges, and of charges times variances */
    double squares;    /* of strengths */
} source_totals;

/* What estimates the least eigenvalue from the lengths of the steps so far; see solver.h. */
typedef struct ritz_estimate {
    double largest; /* of the inverse: the estimate itself */
    double last,
        overlap; /* the newest column's squared norm, and its product with the best vector */
    double cosine, sine; /* that vector's parts along that column and the older ones */
} ritz_estimate;

/* Conjugate gradients, from step to step. See solver.h. */
typedef struct solver_state {
    uint32_t serial; /* of the step that it is at */
    bool is_solved, is_resumed, has_probed, is_dry;
    bool has_drifted;   /* the latest solution, from what the plan was made for */
    int history, order; /* solutions that are kept, and how many of them the guess takes */
    int iterations, restarts;
    double external[3];
    double floor;              /* below which a solution counts as nothing */
    double residual, dry_goal; /* squared norms */
    double length, carry;      /* of the step along a direction; of the last direction */
    double probe;              /* the size of the next direction, if it is to be noise */
    double reach;              /* at least the norm of the next direction */
    double amplification, softness, probed_softness;
    ritz_estimate ritz;
    double judged;    /* the solution's squared norm before these iterations */
    bool needs_units; /* the solution is so far from the plan's that it only serves as a sample */
    bool starts_over; /* the closing drops the solution, which is mostly its guess's error */
} solver_state;

typedef struct multipole_state {
    source_totals totals;
    solver_state solver;
} multipole_state;

/* Sums over a constraint's atoms, of mobilities and of these times them. */
enum { BOUND_MOBILITY, BOUND_CHARGE, BOUND_NOISE, BOUND_RESIDUAL, BOUND_SUMS };

/* Each group has one, and the last binds the free atoms of the groups that have no total. */
typedef struct constraint {
    double total; /* or NaN */
    double potential;
    unsigned long long sum[BOUND_SUMS][2]; /* in fixed point, so that order does not matter */
} constraint;

/* An atom's part in a solver. */
typedef struct unknown {
    double mobility; /* 1 / hardness or the polarisability; 0 if it is not free */
    double electronegativity;
    int32_t group, constraint;
} unknown;

enum { SOLVER_HISTORY = 5 };

/* Untyped arrays are of the job's precision. */
typedef struct multipole_work {
    int atoms;
    multipole_rules rules;
    job_constants constants;
    job_io io;
    multipole_state *state;
    const double *planned; /* strengths of unit norm, or NULL */

    void *given, *source;                  /* the same without a solver */
    void *effect[CHANNELS][EFFECT_STAGES]; /* NULL without that stage */
    const int32_t *site_of_atom;           /* NULL unless Lennard-Jones has effects */
    const double *site_charge;
    double site_self; /* a site's self energy over its charge's square */

    /* A solver's vectors have 1 or 3 values for each atom. */
    unknown *unknowns;
    constraint *constraints;
    double *solution, *residual, *direction, *product;
    double *difference[SOLVER_HISTORY]; /* backward ones, of the solutions of past steps */
} multipole_work;

#endif
