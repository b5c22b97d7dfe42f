/* The plain data that callers, the wire protocol and the engine share.
 *
 * Every struct starts with its own size and only ever gains fields at its end. Zero selects a
 * field's default, so start from COULOMB_INIT(type). Units are the caller's, fixed by the Coulomb
 * constant that it passes. */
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

/* COULOMB_OK or a COULOMB_E_* code. Numbers are never reused. */
typedef int32_t coulomb_status;
enum {
    COULOMB_OK = 0,
    COULOMB_E_INVALID = 1,      /* the input is wrong */
    COULOMB_E_UNSUPPORTED = 2,  /* an unknown option, value, version or combination */
    COULOMB_E_LIMIT = 3,        /* the input is past a documented limit */
    COULOMB_E_TOLERANCE = 4,    /* the tolerance cannot be reached */
    COULOMB_E_NO_SERVER = 5,    /* no daemon answers at the endpoint */
    COULOMB_E_DISCONNECTED = 6, /* the daemon has gone */
    COULOMB_E_TIMEOUT = 7,      /* the call's deadline has passed */
    COULOMB_E_PROTOCOL = 8,     /* a malformed message */
    COULOMB_E_MEMORY = 9,       /* out of host or device memory */
    COULOMB_E_DEVICE = 10,      /* the back end is missing or has failed */
    COULOMB_E_STATE = 11,       /* a call out of order */
    COULOMB_E_SYSTEM = 12,      /* the operating system refused something */
};

/* No daemon of this release takes a larger system. */
enum { COULOMB_MAX_ATOMS = 1 << 24, COULOMB_MAX_LISTED_PAIRS = 1 << 25 };

enum { COULOMB_BACKEND_AUTO = 0, COULOMB_BACKEND_CUDA = 1, COULOMB_BACKEND_CPU = 2 };

/* The element type of a system's per-atom arrays. */
enum { COULOMB_FLOAT64 = 0, COULOMB_FLOAT32 = 1 };

enum { COULOMB_PRECISION_AUTO = 0, COULOMB_PRECISION_MIXED = 1, COULOMB_PRECISION_DOUBLE = 2 };

enum {
    COULOMB_METHOD_AUTO = 0,
    COULOMB_METHOD_PME = 1,   /* smooth particle-mesh Ewald */
    COULOMB_METHOD_EWALD = 2, /* the plain sum over wave vectors, for small systems */
};

enum { COULOMB_VDW_NONE = 0 };

/* The parts of the Ewald sum, as bits. */
enum {
    COULOMB_TERMS_ALL = 0,
    COULOMB_TERM_MESH = 1,   /* the reciprocal sum over all charges */
    COULOMB_TERM_SELF = 2,   /* the self term and a net charge's background */
    COULOMB_TERM_PAIRS = 4,  /* erfc(alpha r)/r of unlisted pairs inside the cutoff */
    COULOMB_TERM_LISTED = 8, /* (scale - erf(alpha r))/r of listed pairs */
};

/* How to compute. Whatever is set here is kept; the daemon chooses the rest. */
typedef struct coulomb_options {
    uint64_t size;
    double tolerance;  /* relative RMS force error; default 1e-4 */
    double cutoff;     /* of the real-space Coulomb pairs */
    double alpha;      /* the Ewald splitting parameter, an inverse length */
    int32_t grid[3];   /* mesh points along the three cell vectors */
    int32_t order;     /* mesh points that a charge touches along each axis */
    int32_t method;    /* COULOMB_METHOD_* */
    int32_t precision; /* COULOMB_PRECISION_* */
    uint32_t terms;    /* COULOMB_TERM_* bits */
    int32_t vdw;       /* COULOMB_VDW_* */
} coulomb_options;

/* What to compute: a periodic system and its first configuration. */
typedef struct coulomb_description {
    uint64_t size;
    uint64_t atoms;
    double coulomb_constant; /* required: 14.399645478 for angstrom, e and eV */
    const double *cell;      /* 9 values; the rows are the cell vectors */
    const void *positions;   /* 3 values for each atom, inside the cell or not */
    const void *charges;     /* 1 value for each atom */
    /* The nearest image of a listed pair leaves the Ewald sum and gets scale/r instead. */
    uint64_t pair_count;
    const int32_t *pairs;         /* 2 atom indices for each pair, counted from 0 */
    const double *coulomb_scales; /* 1 for each pair; NULL excludes them all */
    int32_t array_type;           /* COULOMB_FLOAT64 or COULOMB_FLOAT32, here and in every step */
    int32_t reserved;             /* must be 0 */
} coulomb_description;

/* The parameters in use. */
typedef struct coulomb_plan {
    uint64_t size;
    double tolerance;      /* as promised; 0 when alpha, grid and order were all fixed */
    double measured_error; /* against a tighter sum, when last checked; NaN if out of reach */
    double cutoff;
    double alpha;
    double max_stretch; /* the daemon chooses again if a length grows by a larger factor */
    double min_stretch; /* or shrinks by a smaller one */
    int32_t grid[3];    /* PME only */
    int32_t order;      /* PME only */
    int32_t modes;      /* plain Ewald only: wave vectors, counting k and -k as one */
    int32_t method;
    int32_t precision;
    uint32_t terms;
} coulomb_plan;

/* What a step is asked for beyond forces, as bits. */
enum {
    COULOMB_STEP_ENERGY = 1, /* the energy by term, and the virial */
    COULOMB_STEP_CHECK = 2,  /* first measure the error here, and choose again if it is too large */
};

/* What happened in a step, as bits. Either means that the system's coulomb_plan has changed. */
enum {
    COULOMB_NOTE_RECHOSEN = 1, /* the parameters were chosen again */
    COULOMB_NOTE_CHECKED = 2,  /* the error was measured on this configuration */
};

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
} coulomb_result;

typedef struct coulomb_server_info {
    uint64_t size;
    char version[32];
    char device[128];
    uint64_t max_atoms;
    uint64_t max_message_bytes;
    int32_t backend; /* COULOMB_BACKEND_CUDA or COULOMB_BACKEND_CPU */
    int32_t reserved;
} coulomb_server_info;

#endif
