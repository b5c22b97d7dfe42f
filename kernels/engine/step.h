/* The plain data that a step hands to a back end, and what can go wrong in it. Valid in CUDA. */
#ifndef KERNELS_ENGINE_STEP_H
#define KERNELS_ENGINE_STEP_H

#include "protocol/model/arrays.h"

#include <string.h>

/* Coulomb's force and Lennard-Jones's are computed apart, by the same stages. Each channel has its
 * own atoms, units, sort, pair list and mesh. Coulomb's has every atom. */
enum { CHANNEL_COULOMB, CHANNEL_VDW, CHANNELS };

/* The two sets of charges between which lambda mixes. */
enum { STATE_A, STATE_B, STATES };

/* A step makes a pass for each channel. A second state is one more of Coulomb's, with charges and a
 * mesh of its own, that borrows the first one's sort and pair list. */
enum { PASS_STATE_B = CHANNELS, PASSES };

/* Rows are vectors, and lengths are in the channel's units. */
typedef struct step_geometry {
    double cell[9];       /* the basis of the fractional coordinates and the bins */
    double reciprocal[9]; /* dual to the mesh's basis, without 2 pi */
    double inverse_volume;
    double reach[3]; /* the cutoff and the buffer, in cell widths */
    double skew;     /* the most that a unit vector's squares along the faces' normals add up to */
    double compact_cell[9], compact_inverse[9]; /* this step's cell, fully reduced */
    double nearest_r2;                          /* within it, an image is surely the nearest */
    bool has_widths;                            /* so the limit on neighbours is higher */
} step_geometry;

enum {
    STEP_ENERGY = 1,
    STEP_POTENTIALS = 2,
    STEP_NEW_CHARGES = 4,
    STEP_NEW_POSITIONS = 8,
    STEP_NEW_CELL = 16, /* never without new positions */
    STEP_ALL_NEW = STEP_NEW_CHARGES | STEP_NEW_POSITIONS | STEP_NEW_CELL,
    STEP_NARROW_FORCES = 32, /* as floats, if the job has a narrow_unit */
    STEP_TIMED = 64,         /* its stages go one after another, and each is timed */
    STEP_ANCHOR = 128,       /* its error has been measured, so later steps are compared with it */
    STEP_FIXED_POINT = 256,  /* a force past FIXED_POINT_LIMIT overflows */
    STEP_SIGNALS = 512,      /* its success sets the done word */
    /* A solver goes on with the step that it has opened; see math/multipoles/solver.h. */
    STEP_ITERATES = 1024,
    STEP_CLOSES = 2048,
    STEP_FIELDS = WANTS_FIELDS, /* the first of the further outputs, in their arrays' order */
    STEP_ATOM_VIRIALS = WANTS_ATOM_VIRIALS,
    STEP_FURTHER_OUTPUTS = WANTS_FURTHER_OUTPUTS,
};

/* What a timed step tells apart. Solving has the transforms, and finishing has the gathering. */
enum {
    STAGE_NONE = -1,
    STAGE_LOAD,
    STAGE_SORT,
    STAGE_SEARCH,
    STAGE_PAIRS,
    STAGE_SPREAD,
    STAGE_SOLVE,
    STAGE_PROBES,
    STAGE_FINISH,
    STAGES,
};

/* Sums over all atoms, which tell the monitor when the error may have changed. See math/gauges.h.
 */
enum {
    GAUGE_FORCE, /* Coulomb's, for each state */
    GAUGE_TOTAL_FORCE = GAUGE_FORCE + STATES,
    GAUGE_MESH_FORCE,
    GAUGE_VDW_FORCE,
    GAUGE_VDW_MESH_FORCE,
    GAUGE_MOVE, /* these two are since the anchor */
    GAUGE_CHARGE_CHANGE,
    GAUGES,
};

typedef struct gauge_readings {
    float of[GAUGES];
} gauge_readings;

/* A step with a reading outside it ends in PROBLEM_UNCHECKED, unless it is an anchor. */
typedef struct gauge_window {
    float low[GAUGES], high[GAUGES];
} gauge_window;

/* Lennard-Jones's terms that depend on no position, in its channel's units. */
typedef struct vdw_offsets {
    double self;
    double tail_energy, tail_virial; /* times the volume */
} vdw_offsets;

typedef struct step_input {
    double to_fractional[9]; /* from the caller's coordinates */
    uint32_t flags;          /* STEP_* bits */
    uint32_t done_value;
    double lambda;
    int probe_count;
    uint32_t serial; /* the same when a step is repeated */
    gauge_window window;
    step_geometry geometry[CHANNELS];
    vdw_offsets vdw; /* here, since they change with the parameters and a job's constants do not */
} step_input;

/* Where a slab's or an open system's atoms and probes may be, in fractional coordinates that have
 * not been wrapped. All zeros allow anything. */
typedef struct confines {
    double centre[3];
    double per_half_width[3]; /* of a box */
    double per_radius[3];     /* of a ball */
} confines;

/* Ends Coulomb's law at a distance, or a height, so that the images in a padded cell do not act. */
typedef struct truncation {
    int32_t boundary;
    double radius;
} truncation;

/* How atoms of two groups act where strays are parked. Lengths are in Coulomb's units. */
typedef struct stray_rule {
    int32_t boundary;
    bool corrects; /* Coulomb's law reaches across the gap, and the job has that term */
    double gap;
    double height; /* of a slab's padded cell */
} stray_rule;

typedef struct stray_group {
    int32_t leader;
    double place[3]; /* of the leader: fractional, and not wrapped */
} stray_group;

/* See model/parking.h. Group 0 is the rest. */
typedef struct job_strays {
    int count, groups; /* without any, the arrays are NULL */
    stray_rule rule;
    int32_t *atom;
    stray_group *group;
    uint8_t *group_of_atom;
} job_strays;

/* Fixed for as long as a plan lasts. The units lead from the channels' back to the caller's. */
typedef struct job_constants {
    int states;
    bool is_monitored; /* so its steps read the gauges */
    confines room;
    bool sums_far_probes; /* those outside the room, atom by atom */
    double self;          /* S(0); zero without COULOMB_TERM_SELF */
    double background;    /* the integral of 1/r - S over space; likewise */
    double charge_unit, energy_unit, force_unit, potential_unit, field_unit;
    double charge_margin; /* the share of the charges' norm that may leave the planned pattern */
    double free_spread; /* it does not bind charges whose squares add up to so many largest ones */

    /* Forces that are doubles to the caller, but were summed in floats, are floats times this power
     * of 2. So they can cross the bus in half the bytes. Otherwise it is 0. */
    double narrow_unit;

    double vdw_energy_unit, vdw_force_unit;
    double vdw_force_ratio;   /* its unit of force over Coulomb's */
    double least_move_weight; /* of an atom whose charge is small, or 0 */
} job_constants;

/* The memory that a step reads once and writes once, laid out by arrays_lay_out. */
typedef struct job_io {
    int32_t array_type;
    int max_probes;
    void *array[STEP_ARRAYS]; /* a state's charges are at ARRAY_CHARGES + state */
    coulomb_result *result;
    /* Optional. The device sets it once a step has succeeded, which tells another process sooner
     * than polling the engine would. */
    uint32_t *done;
} job_io;

static inline job_io job_io_of(const array_shape *shape, const step_arrays *arrays,
                               coulomb_result *result) {
    job_io io = {shape->array_type, (int)shape->probes, {NULL}, result, NULL};
    memcpy(io.array, arrays->of, sizeof io.array);
    return io;
}

/* A problem is a kind and up to two atoms in one word, so that the least is the one to report. */
typedef unsigned long long step_problem;
enum {
    PROBLEM_INDEX_MAP,
    PROBLEM_POSITION,
    PROBLEM_CHARGE,
    PROBLEM_VALUE, /* a row, and the name of its array */
    PROBLEM_QUADRUPOLE,
    PROBLEM_HARDNESS,
    PROBLEM_TOTAL, /* a group, and whether it is the whole system's instead */
    PROBLEM_PROBE,
    PROBLEM_ESCAPED,
    PROBLEM_CHARGES_DRIFTED,
    PROBLEM_LIST_STALE, /* never leaves the back end, which builds the list and repeats the step */
    PROBLEM_CROWDED,
    PROBLEM_LIST_FULL,
    PROBLEM_OVERLAP,
    PROBLEM_VDW_OVERLAP,
    PROBLEM_BELOW_TABLE,
    PROBLEM_INDEFINITE, /* the second number says whether it polarises */
    PROBLEM_ITERATIONS, /* their limit */
    PROBLEM_STALLED,    /* the solver's residual has met the rounding of the sums */
    PROBLEM_AMPLIFIED,  /* by that much, which the plan has no room for */
    PROBLEM_UNSOLVED,   /* an iteration comes next */
    PROBLEM_CONVERGED,  /* the closing comes next */
    PROBLEM_OVERFLOW,
    PROBLEM_PROBE_OVERFLOW,
    PROBLEM_UNCHECKED, /* the outputs are complete, but the monitor must see them first */
};
#define NO_PROBLEM (~0ULL)
#define PROBLEM(kind, atom, other)                                                                 \
    ((step_problem)(kind) << 56 | (step_problem)(atom) << 28 | (step_problem)(other))
#define PROBLEM_KIND(problem) ((int)((problem) >> 56))
#define PROBLEM_ATOM(problem) ((int)((problem) >> 28 & 0xfffffff))
#define PROBLEM_OTHER(problem) ((int)((problem)&0xfffffff))

/* The STEP_* bit with which a solver goes on after that problem, or 0. */
static inline uint32_t solver_sequel(step_problem problem) {
    return PROBLEM_KIND(problem) == PROBLEM_UNSOLVED    ? STEP_ITERATES
           : PROBLEM_KIND(problem) == PROBLEM_CONVERGED ? STEP_CLOSES
                                                        : 0;
}

#endif
