/* The plain data that callers, the wire protocol and the engine share.
 *
 * Every struct but coulomb_view starts with its own size and only ever gains fields at its end.
 * Zero selects a field's default, so start from COULOMB_INIT(type). Units are the caller's, fixed
 * by the Coulomb constant that it passes. */
#ifndef COULOMB_TYPES_H
#define COULOMB_TYPES_H

#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define COULOMB_INIT(type) [] { type value{}; value.size = sizeof value; return value; }()
#else
#define COULOMB_INIT(type) {.size = sizeof(type)}
#endif
/* clang-format on */

/* The Coulomb constant for charges in e, by the units of energy and length (CODATA 2018). */
#define COULOMB_CONSTANT_EV_ANGSTROM 14.399645478
#define COULOMB_CONSTANT_KCAL_MOL_ANGSTROM 332.0637133
#define COULOMB_CONSTANT_KJ_MOL_NM 138.93545764
#define COULOMB_CONSTANT_HARTREE_BOHR 1.0

/* COULOMB_OK or a COULOMB_E_* code. Numbers are never reused. */
typedef int32_t coulomb_status;
enum {
    COULOMB_OK = 0,
    COULOMB_E_INVALID = 1,      /* the input is wrong */
    COULOMB_E_UNSUPPORTED = 2,  /* an unknown option, value, version or combination */
    COULOMB_E_LIMIT = 3,        /* the input is past a documented limit */
    COULOMB_E_TOLERANCE = 4,    /* the tolerance cannot be reached */
    COULOMB_E_NO_SERVER = 5,    /* no daemon answers at the endpoint */
    COULOMB_E_DISCONNECTED = 6, /* the daemon has gone, and the call is not repeated */
    COULOMB_E_TIMEOUT = 7,      /* the call's deadline has passed */
    COULOMB_E_PROTOCOL = 8,     /* a malformed message */
    COULOMB_E_MEMORY = 9,       /* out of host or device memory */
    COULOMB_E_DEVICE = 10,      /* the back end is missing or has failed */
    COULOMB_E_STATE = 11,       /* a call out of order */
    COULOMB_E_SYSTEM = 12,      /* the operating system refused something */
    COULOMB_E_DENIED = 13,      /* the daemon does not admit this user or key */
    COULOMB_E_MEMBER = 14,      /* a member of the system is late, out of step or gone */
    COULOMB_E_SOLVER = 15,      /* the charges or dipoles have no minimum, or did not reach it */
};

/* No daemon of this release takes a larger system. */
enum {
    COULOMB_MAX_ATOMS = 1 << 24,
    COULOMB_MAX_LISTED_PAIRS = 1 << 25,
    COULOMB_MAX_TYPES = 1024,
    COULOMB_MAX_PROBES = 1 << 20,
    COULOMB_MAX_MEMBERS = 1024,
    COULOMB_MAX_TABLE_POINTS = 1 << 22, /* in all of its pair tables */
};

/* Nor a larger batch. */
enum {
    COULOMB_MAX_BATCH_SYSTEMS = 1 << 16,
    COULOMB_MAX_BATCH_ATOMS = 1 << 22,        /* in all */
    COULOMB_MAX_BATCH_SYSTEM_ATOMS = 1 << 22, /* in one system */
    COULOMB_MAX_BATCH_DIRECTIONS = 2,
};

/* An option that is on or off. */
enum { COULOMB_DEFAULT = 0, COULOMB_ON = 1, COULOMB_OFF = 2 };

enum { COULOMB_BACKEND_AUTO = 0, COULOMB_BACKEND_CUDA = 1, COULOMB_BACKEND_CPU = 2 };

/* The element type of a system's per-atom arrays. */
enum {
    COULOMB_FLOAT64 = 0,
    COULOMB_FLOAT32 = 1,
    COULOMB_FIXED64 = 2, /* only in a view of forces: an int64_t that counts units of 2^-32 */
};

enum { COULOMB_PRECISION_AUTO = 0, COULOMB_PRECISION_MIXED = 1, COULOMB_PRECISION_DOUBLE = 2 };

enum {
    COULOMB_METHOD_AUTO = 0,
    COULOMB_METHOD_PME = 1,    /* smooth particle-mesh Ewald */
    COULOMB_METHOD_EWALD = 2,  /* the plain sum over wave vectors, for small systems */
    COULOMB_METHOD_CUTOFF = 3, /* 1/r, shifted to zero at the cutoff */
    COULOMB_METHOD_REACTION_FIELD = 4,
    COULOMB_METHOD_P3M = 5,    /* B-splines with the optimal influence function */
    COULOMB_METHOD_ESP = 6,    /* fitted windows, and the prolate split unless erfc is asked for */
    COULOMB_METHOD_DIRECT = 7, /* every pair of a small, open system */
};

/* How a mesh's potential becomes a field. */
enum {
    COULOMB_DIFFERENTIATION_AUTO = 0,     /* ik for orders 1 and 2, and otherwise analytic */
    COULOMB_DIFFERENTIATION_ANALYTIC = 1, /* of the window; forces are the energy's derivatives */
    COULOMB_DIFFERENTIATION_IK = 2,       /* of the spectrum; forces add up to zero. P3M only */
};

/* A slab is named for the one cell vector that is not periodic, and a wire for the one that is.
 * Vectors that are not are ignored, and may be zero. Only a periodic system's net charge gets a
 * background. */
enum {
    COULOMB_BOUNDARY_PERIODIC = 0,
    COULOMB_BOUNDARY_SLAB_A = 1,
    COULOMB_BOUNDARY_SLAB_B = 2,
    COULOMB_BOUNDARY_SLAB_C = 4,
    COULOMB_BOUNDARY_WIRE_A = 6,
    COULOMB_BOUNDARY_WIRE_B = 5,
    COULOMB_BOUNDARY_WIRE_C = 3,
    COULOMB_BOUNDARY_OPEN = 7,
};

/* How the real-space pairs of an Ewald sum get erfc(alpha r)/r. */
enum {
    COULOMB_PAIR_KERNEL_AUTO = 0,
    COULOMB_PAIR_KERNEL_ANALYTICAL = 1, /* from one polynomial */
    COULOMB_PAIR_KERNEL_TABULATED = 2,
};

/* How the Lennard-Jones potential, 4 epsilon ((sigma/r)^12 - (sigma/r)^6), ends at its cutoff. */
enum {
    COULOMB_VDW_NONE = 0,
    COULOMB_VDW_CUTOFF = 1,
    COULOMB_VDW_POTENTIAL_SHIFT = 2,
    COULOMB_VDW_FORCE_SWITCH = 3, /* GROMACS's form */
    COULOMB_VDW_POTENTIAL_SWITCH = 4,
    COULOMB_VDW_CHARMM_SWITCH = 5, /* as in LAMMPS's lj/charmm/coul/long */
    COULOMB_VDW_PME = 6,           /* dispersion goes on past the cutoff, on a mesh */
    COULOMB_VDW_TABULATED = 7,     /* any potential instead, from the description's pair tables */
};

/* How the points of a pair table lie: in equal steps of the distance, or in equal ratios. */
enum { COULOMB_SPACING_LINEAR = 0, COULOMB_SPACING_GEOMETRIC = 1 };

/* What a pair table's force is taken from between the points. */
enum {
    COULOMB_FIT_ENERGIES = 0, /* it is the derivative of the energy's polynomial */
    COULOMB_FIT_FORCES = 1,   /* the forces alone, for a table whose columns do not quite agree */
};

/* In place of its table: a pair of types that does not interact. */
enum { COULOMB_NO_TABLE = -1 };

/* A pair's epsilon is the geometric mean of its atoms'. This says which mean its sigma is. */
enum {
    COULOMB_COMBINATION_AUTO = 0, /* Lorentz-Berthelot, unless there is a type table */
    COULOMB_COMBINATION_LORENTZ_BERTHELOT = 1,
    COULOMB_COMBINATION_GEOMETRIC = 2,
};

/* The parts of the force, as bits. */
enum {
    COULOMB_TERMS_ALL = 0,
    COULOMB_TERM_MESH = 1,   /* the reciprocal sum over all charges */
    COULOMB_TERM_SELF = 2,   /* the self term and a net charge's background */
    COULOMB_TERM_PAIRS = 4,  /* erfc(alpha r)/r of unlisted pairs inside the cutoff */
    COULOMB_TERM_LISTED = 8, /* (scale - erf(alpha r))/r of listed pairs */
    COULOMB_TERM_VDW = 16,   /* all of Lennard-Jones, with its listed pairs, mesh and tail */
};

/* The further outputs that a system's steps may ask for, as bits. */
enum {
    COULOMB_OUTPUT_FIELDS = 1,
    COULOMB_OUTPUT_FIELD_GRADIENTS = 2,
    COULOMB_OUTPUT_WIDTH_DERIVATIVES = 4,
    COULOMB_OUTPUT_ATOM_ENERGIES = 8,
    COULOMB_OUTPUT_ATOM_VIRIALS = 16,
};

/* In place of its group: an atom that keeps the charge that it is given. */
enum { COULOMB_FIXED_CHARGE = -1 };

/* How to compute. Whatever is set here is kept; the daemon chooses the rest. */
typedef struct coulomb_options {
    uint64_t size;
    double tolerance;        /* relative RMS force error; default 1e-4 */
    double cutoff;           /* of the real-space Coulomb pairs */
    double alpha;            /* the Ewald splitting parameter, an inverse length */
    int32_t grid[3];         /* mesh points along the three cell vectors, all periodic */
    int32_t order;           /* mesh points that a charge touches along each axis */
    int32_t method;          /* COULOMB_METHOD_* */
    int32_t precision;       /* COULOMB_PRECISION_* */
    uint32_t terms;          /* COULOMB_TERM_* bits */
    int32_t vdw;             /* COULOMB_VDW_* */
    double vdw_cutoff;       /* required with any vdw but tables; independent of Coulomb's cutoff */
    double vdw_switch;       /* where switching starts; required with the three switched forms */
    double rf_epsilon;       /* the reaction field's permittivity; default infinite */
    int32_t combination;     /* COULOMB_COMBINATION_* */
    int32_t tail_correction; /* COULOMB_ON adds Lennard-Jones past its cutoff, as a mean field */
    int32_t pair_kernel;     /* COULOMB_PAIR_KERNEL_* */
    int32_t deterministic;   /* unless COULOMB_OFF, the same requests give the same bits */
    int32_t differentiation; /* COULOMB_DIFFERENTIATION_* */
    int32_t free_charges;    /* COULOMB_ON plans for any charges, not just those like the first */
    int32_t max_iterations;  /* of a solver in one step; default 1000 */
    int32_t reserved;
} coulomb_options;

/* Where the arrays of a coulomb_views lie. */
enum { COULOMB_MEMORY_DEVICE = 0, COULOMB_MEMORY_HOST = 1 };

/* How a view is used, as bits. */
enum { COULOMB_VIEW_ADD = 1 }; /* an output is added to what the array holds */

/* An array in a layout of the caller's. It has a row for each atom or probe, and value c of row r
 * is data[r * row_stride + c * column_stride]. No other element is read or written. */
typedef struct coulomb_view {
    void *data; /* NULL if there is none; aligned as its elements are */
    /* COULOMB_FLOAT64, COULOMB_FLOAT32 or COULOMB_FIXED64. It may differ from the system's
     * array_type where nothing is lost: a float for an input, and a double for an output. */
    int32_t type;
    uint32_t flags;        /* COULOMB_VIEW_* bits */
    int64_t row_stride;    /* in elements; default the values in a row */
    int64_t column_stride; /* default 1 */
} coulomb_view;

/* Arrays on a GPU, or in a layout of the caller's. A view takes the place of the pointer of its
 * name, and other arrays may still come by pointers. All of it may change from step to step. */
typedef struct coulomb_views {
    uint64_t size;
    int32_t memory; /* COULOMB_MEMORY_*, of all the views and the map */
    uint32_t reserved;
    /* A cudaStream_t or CUstream; NULL is the default stream. The arrays are read and written after
     * the work that it already holds. */
    void *stream;
    /* Optional: the atom in each row of the views, each once. It does not apply to probes. */
    const int32_t *index_map;
    coulomb_view positions, charges, charges_b, forces, potentials;
    coulomb_view probe_positions, probe_fields, probe_potentials;
    coulomb_view widths, dipoles, quadrupoles;
    coulomb_view fields, field_gradients, width_derivatives, atom_energies, atom_virials;
    coulomb_view electronegativities, hardnesses, polarizabilities, solved_charges, solved_dipoles;
} coulomb_views;

/* What to compute: a system and its first configuration. */
typedef struct coulomb_description {
    uint64_t size;
    uint64_t atoms;
    double coulomb_constant; /* required: such as COULOMB_CONSTANT_EV_ANGSTROM */
    const double *cell;      /* 9 values; the rows are the cell vectors. NULL will do if open */
    const void *positions;   /* 3 values for each atom, inside the cell or not */
    const void *charges;     /* 1 value for each atom */
    /* The nearest image of a listed pair leaves every sum. It gets its scales times the plain
     * Coulomb and Lennard-Jones potentials instead, at any distance. */
    uint64_t pair_count;
    const int32_t *pairs;         /* 2 atom indices for each pair, counted from 0 */
    const double *coulomb_scales; /* 1 for each pair; NULL excludes them all */
    int32_t array_type;           /* COULOMB_FLOAT64 or COULOMB_FLOAT32, here and in every step */
    int32_t boundary;             /* COULOMB_BOUNDARY_* */

    /* With the option vdw: either these two, with 1 value for each atom, */
    const double *sigmas, *epsilons;
    /* or these three. */
    uint64_t type_count;
    const int32_t *types;     /* 1 for each atom, counted from 0 */
    const double *type_table; /* [type_count][type_count][2]: sigma and epsilon; symmetric */

    const double *vdw_scales; /* 1 for each listed pair; NULL excludes them all */
    /* Optional: each listed pair's own sigma and epsilon, or two NaNs for its atoms'. */
    const double *vdw_parameters;

    /* Optional: a second state's charges. Results are then (1 - lambda) A + lambda B. */
    const void *charges_b;
    uint64_t max_probes; /* the most probe points that a step will ask about */

    /* Unless this is 0, so many members step the system together, each with a patch of its atoms.
     * The creator is member 0, and the others call coulomb_join. */
    uint64_t members;
    uint64_t max_patch_atoms; /* the most that one member brings to a step; default all */
    double member_timeout;    /* seconds from a step's first patch to its last; default 60 */

    const coulomb_views *views; /* optional: of the arrays that a step may bring too */

    /* Optional sources beside the charges. A step can bring only those that are given here. */
    const void *widths;  /* 1 for each atom: its density is exp(-r^2 / 2 width^2); 0 is a point */
    const void *dipoles; /* 3 for each atom, pointing towards the positive charge */
    const void *quadrupoles; /* 9 for each atom: the traceless part of the sum of q r r / 2 */
    uint32_t outputs;        /* COULOMB_OUTPUT_* bits */
    uint32_t reserved;

    /* With these two, every step equilibrates: over the free charges q, it minimises the energy
     * plus the sum of (electronegativity - potential of the group) q + hardness q^2 / 2. */
    const void *electronegativities, *hardnesses; /* 1 for each atom */
    uint64_t group_count;
    const int32_t *groups; /* from 0, or COULOMB_FIXED_CHARGE, for each atom; NULL frees all */
    const double *group_charges;    /* optional: the total that each keeps, or NaN for none */
    const double *group_potentials; /* optional: 1 for each group */
    const double *total_charge;     /* 1 value, that the whole system keeps; NULL or NaN for none */

    /* Or with this, every step polarises: over induced dipoles m, it minimises the energy plus the
     * sum of coulomb_constant m^2 / (2 polarizability). 1 volume for each atom, which may be 0. */
    const void *polarizabilities;

    const double *external_field; /* optional with either solver: 3 values, the same everywhere */

    /* With COULOMB_VDW_TABULATED, these take the place of type_table. Between two points the energy
     * is the cubic Hermite polynomial in the distance, or in its logarithm if the spacing is
     * geometric. It is 0 from a table's cutoff on, and a pair below its first distance fails the
     * step. vdw_cutoff is by default the largest cutoff, and none may exceed it. */
    uint64_t table_count, table_points;
    const int32_t *table_indices; /* [type_count][type_count], symmetric; or COULOMB_NO_TABLE */
    const double *table_ranges;   /* [table_count][2]: the first distance and the cutoff */
    const double *table_values;   /* [table_count][table_points][2]: energy, and force -dV/dr */
    int32_t table_spacing;        /* COULOMB_SPACING_* */
    int32_t table_fit;            /* COULOMB_FIT_* */
    /* Optional with tables: 1 for each type. An unlisted pair has -a_i a_j / r^6 past its table's
     * cutoff, or past vdw_cutoff if it has none. That is summed over all images, on a mesh. */
    const double *type_dispersions;
} coulomb_description;

/* New values for arrays of a system's description, each of its length there. NULL keeps what the
 * system has. */
typedef struct coulomb_parameters {
    uint64_t size;
    const double *sigmas, *epsilons;
    const int32_t *types;
    const double *type_table;
    const double *coulomb_scales, *vdw_scales, *vdw_parameters; /* the listed pairs stay */
    const int32_t *table_indices;
    const double *table_ranges, *table_values, *type_dispersions;
} coulomb_parameters;

/* The parameters in use. */
typedef struct coulomb_plan {
    uint64_t size;
    double tolerance;      /* Coulomb's, as promised; 0 when the daemon had nothing to choose */
    double measured_error; /* against a tighter sum, when last checked; NaN without one */
    double cutoff;         /* 0 for the direct sum */
    double alpha;          /* of the Gaussian split, or 0 */
    double bandwidth;      /* of the prolate split, or 0 */
    double max_stretch;    /* the daemon chooses again if a length grows by a larger factor */
    double min_stretch;    /* or shrinks by a smaller one */
    int32_t grid[3];       /* these three are 0 without a mesh */
    int32_t order;
    int32_t differentiation;
    int32_t modes; /* plain Ewald only: wave vectors, counting k and -k as one */
    int32_t method;
    int32_t precision;
    uint32_t terms;
    int32_t pair_kernel;
    int32_t deterministic; /* COULOMB_ON or COULOMB_OFF */
    int32_t reserved;
    /* The rest is for COULOMB_VDW_PME and type_dispersions only. */
    double vdw_tolerance;
    double vdw_measured_error;
    double vdw_alpha;
    double vdw_reach; /* of the mesh's real-space part: vdw_cutoff or more */
    int32_t vdw_grid[3];
    int32_t vdw_order;
} coulomb_plan;

/* What a step is asked for, as bits. */
enum {
    COULOMB_STEP_ENERGY = 1, /* the energy by term, and the virial */
    COULOMB_STEP_CHECK = 2,  /* measure the error in full first, whatever the monitor has seen */
    COULOMB_STEP_ABORT = 4,  /* members only: fail this step for all, with COULOMB_E_MEMBER */
};

/* What happened in a step, as bits. After any of them the coulomb_plan may be another. */
enum {
    COULOMB_NOTE_RECHOSEN = 1,  /* the parameters were chosen again */
    COULOMB_NOTE_CHECKED = 2,   /* the error was measured on this configuration */
    COULOMB_NOTE_RECOVERED = 4, /* the daemon was lost, and the system has been created anew */
};

/* A system's own arrays, of its array_type. A local daemon or the embedded engine reads and writes
 * them directly, so a step that points at them copies nothing. They start with the description's
 * values and last as long as the system. Leave them alone while a step is in flight. An output that
 * a step takes in the caller's own array, or an array that it has in a view, is undefined here. A
 * member's hold max_patch_atoms, and start as zeros. */
typedef struct coulomb_buffers {
    uint64_t size;
    void *positions;
    void *charges;
    void *forces;
    void *potentials;
    void *charges_b;                                         /* NULL with one state */
    void *probe_positions, *probe_fields, *probe_potentials; /* for max_probes; NULL without */
    int32_t *indices;                                        /* NULL without members */

    /* Each of the rest is NULL unless the description calls for it. */
    void *widths, *dipoles, *quadrupoles;
    void *fields, *field_gradients, *width_derivatives, *atom_energies, *atom_virials;
    void *electronegativities, *hardnesses;
    int32_t *groups;
    double *group_charges, *group_potentials, *total_charge;
    void *polarizabilities;
    double *external_field;
    void *solved_charges, *solved_dipoles;
} coulomb_buffers;

/* An input that the description has too repeats what was last submitted if it is left NULL; an
 * output left NULL is not returned. Each array is the caller's own or the matching one of
 * coulomb_buffers. A step with no positions and the same cell skips all work on the geometry.
 *
 * A member's step brings a patch: any of the system's atoms in any order, with their indices and
 * positions. Charges left NULL are then the description's. The members' n-th steps make one step of
 * the system, in which each atom is in one patch; it succeeds for all or fails for all, and each
 * gets the whole result. Member 0 gives the cell; another that gives one must give the same. */
typedef struct coulomb_step {
    uint64_t size;
    uint64_t atoms; /* that the arrays hold: a patch's, or else 0 or the system's */
    const double *cell;
    const void *positions;
    const void *charges;
    void *forces;     /* 3 values for each atom */
    void *potentials; /* dE/dq for each atom */
    uint32_t flags;   /* COULOMB_STEP_* bits */
    uint32_t reserved;

    const void *charges_b; /* these two need a system with two charge states */
    double lambda;         /* this step's, from 0 to 1 */

    /* Points at which this step gives the potential and the field of all the charges. Their errors
     * are about an atom's, so they are not relative to the probes' own values. */
    uint64_t probe_count;        /* up to the system's max_probes */
    const void *probe_positions; /* 3 values for each */
    void *probe_fields;          /* 3 values for each */
    void *probe_potentials;

    const int32_t *indices; /* members only: of each atom in the system, counted from 0 */

    const coulomb_views *views; /* optional: arrays in place of the pointers */

    const void *widths, *dipoles, *quadrupoles;

    /* Each needs its bit in the description's outputs. The first two are averages over the site's
     * density, of all that acts on it. */
    void *fields;            /* 3 values for each atom: -dE/d(dipole) */
    void *field_gradients;   /* 9 for each atom, symmetric */
    void *width_derivatives; /* 1 for each atom: dE/d(width) */
    void *atom_energies;     /* 1 for each atom; they add up to the energy */
    void *atom_virials;      /* 9 for each atom; they add up to the virial */

    const void *electronegativities, *hardnesses;
    const int32_t *groups;
    const double *group_charges, *group_potentials, *total_charge;
    const void *polarizabilities;
    const double *external_field;
    void *solved_charges; /* if it equilibrates: 1 for each atom, the fixed ones included */
    void *solved_dipoles; /* if it polarises: 3 for each atom, the permanent ones included */
} coulomb_step;

/* The energies and the virial are zero without COULOMB_STEP_ENERGY. */
typedef struct coulomb_result {
    uint64_t size;
    uint32_t notes; /* COULOMB_NOTE_* bits */
    uint32_t reserved;
    double energy;    /* the sum of the terms below */
    double virial[9]; /* -dE/d(strain), by rows */
    double energy_mesh;
    double energy_self;
    double energy_background;
    double energy_pairs;
    double energy_listed;
    double energy_vdw_pairs;
    double energy_vdw_listed;
    double energy_vdw_mesh; /* with its self term */
    double energy_vdw_tail;
    /* With two charge states: the whole energy at lambda 0 and 1, and their difference. */
    double energy_a, energy_b;
    double dedl;
    double energy_solver;   /* the sum that a solver adds to what it minimises */
    double energy_external; /* of the charges and dipoles in the external field; it has no virial */
    uint64_t iterations;    /* of the solver; like the energies, only with COULOMB_STEP_ENERGY */
} coulomb_result;

/* How a batch's arrays are meant, as bits. */
enum {
    /* They are on a GPU, but atom_counts, boundaries, pairs and coulomb_scales need not be. */
    COULOMB_BATCH_ON_DEVICE = 1,
    COULOMB_BATCH_ONE_TYPE = 2, /* those that are declared as doubles are of array_type too */
    /* Each output but the energies is the energy's gradient: forces by the positions, fields by the
     * dipoles, field_gradients by the quadrupoles, and virials by the cells at fixed positions. Of
     * a quadrupole only the symmetric, traceless part counts, so it may be any matrix. */
    COULOMB_BATCH_GRADIENTS = 4,
};

/* Many systems that are each seen once, with Coulomb's force alone. The per-atom arrays hold one
 * system after another. An output left NULL is not returned. */
typedef struct coulomb_batch {
    uint64_t size;
    uint64_t systems;
    uint64_t atoms; /* the atoms that the arrays hold; if not 0, checked against the counts */
    double coulomb_constant; /* required */
    double tolerance;        /* of each system's relative RMS force error; default 1e-4 */
    int32_t array_type;      /* COULOMB_FLOAT64 or COULOMB_FLOAT32, of the per-atom arrays */
    uint32_t reserved;

    const int32_t *atom_counts; /* 1 for each system; 0 will do */
    const int32_t *boundaries;  /* COULOMB_BOUNDARY_* for each system; NULL makes all periodic */
    const double *cells;        /* 9 values for each system; NULL will do if all are open */
    const void *positions;      /* 3 values for each atom, inside its cell or not */
    const void *charges;        /* 1 value for each atom */

    void *forces;     /* 3 values for each atom */
    void *potentials; /* dE/dq for each atom */
    double *energies; /* 1 for each system */
    double *virials;  /* 9 for each system: -dE/d(strain), by rows */

    /* Optional, and as in a description and a step. Pairs count the atoms of the whole batch. */
    const void *widths, *dipoles, *quadrupoles;
    uint64_t pair_count;
    const int32_t *pairs;
    const double *coulomb_scales;
    void *fields, *field_gradients, *width_derivatives;

    uint32_t flags; /* COULOMB_BATCH_* bits */

    /* With 1, each output is its own derivative along a direction; with 2, that along both. An
     * array here is laid out as its input, for one direction after the other. NULL stands for
     * zeros. */
    uint32_t direction_count;
    const void *position_directions, *charge_directions;
    const void *width_directions, *dipole_directions, *quadrupole_directions;
    const double *cell_directions;

    void *stream; /* of arrays on a GPU, as in coulomb_views */
} coulomb_batch;

typedef struct coulomb_server_info {
    uint64_t size;
    char version[32];
    char device[128];
    uint64_t max_atoms;
    uint64_t max_message_bytes;
    int32_t backend; /* COULOMB_BACKEND_CUDA or COULOMB_BACKEND_CPU */
    int32_t reserved;
    /* Why the CPU is in use although its machine has a GPU. Otherwise empty. */
    char gpu_problem[384];
} coulomb_server_info;

#endif
