/* The one table of arrays. It drives their layout, copying, validation and encoding. Valid in CUDA.
 */
#ifndef PROTOCOL_MODEL_ARRAYS_H
#define PROTOCOL_MODEL_ARRAYS_H

#include "coulomb_types.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A message holds its arrays in this order. */
typedef enum array_name {
    ARRAY_CELL,
    ARRAY_POSITIONS,
    ARRAY_CHARGES,
    ARRAY_CHARGES_B,
    ARRAY_FORCES,
    ARRAY_POTENTIALS,
    ARRAY_PROBE_POSITIONS,
    ARRAY_PROBE_FIELDS,
    ARRAY_PROBE_POTENTIALS,
    ARRAY_INDICES,
    ARRAY_WIDTHS,
    ARRAY_DIPOLES,
    ARRAY_QUADRUPOLES,
    ARRAY_FIELDS,
    ARRAY_FIELD_GRADIENTS,
    ARRAY_WIDTH_DERIVATIVES,
    ARRAY_ATOM_ENERGIES,
    ARRAY_ATOM_VIRIALS,
    ARRAY_ELECTRONEGATIVITIES,
    ARRAY_HARDNESSES,
    ARRAY_GROUPS,
    ARRAY_GROUP_CHARGES,
    ARRAY_GROUP_POTENTIALS,
    ARRAY_TOTAL_CHARGE,
    ARRAY_POLARIZABILITIES,
    ARRAY_EXTERNAL_FIELD,
    ARRAY_SOLVED_CHARGES,
    ARRAY_SOLVED_DIPOLES,
    STEP_ARRAYS, /* a step has those before this */
    ARRAY_PAIRS = STEP_ARRAYS,
    ARRAY_COULOMB_SCALES,
    ARRAY_SIGMAS,
    ARRAY_EPSILONS,
    ARRAY_TYPES,
    ARRAY_TYPE_TABLE,
    ARRAY_VDW_SCALES,
    ARRAY_VDW_PARAMETERS,
    ARRAY_TABLE_INDICES,
    ARRAY_TABLE_RANGES,
    ARRAY_TABLE_VALUES,
    ARRAY_TYPE_DISPERSIONS,
    ARRAY_REPORT,
    ARRAY_ATOM_COUNTS,
    ARRAY_BOUNDARIES,
    ARRAY_CELLS,
    ARRAY_ENERGIES,
    ARRAY_VIRIALS,
    ARRAY_POSITION_DIRECTIONS,
    ARRAY_CHARGE_DIRECTIONS,
    ARRAY_WIDTH_DIRECTIONS,
    ARRAY_DIPOLE_DIRECTIONS,
    ARRAY_QUADRUPOLE_DIRECTIONS,
    ARRAY_CELL_DIRECTIONS,
    ARRAY_NAMES,
} array_name;

/* A bit for each name. */
typedef uint64_t array_set;
#define ARRAY_BIT(name) ((array_set)1 << (name))

/* The names from first to last. */
#define ARRAY_RANGE(first, last) (2 * ARRAY_BIT(last) - ARRAY_BIT(first))

/* Of a set that is not empty. */
static inline array_name array_set_first(array_set set) {
    return (array_name)__builtin_ctzll(set);
}

/* Removes the first too. A step has few of the arrays, so its loops go over sets by this. */
static inline array_name array_set_take(array_set *set) {
    const array_name name = array_set_first(*set);
    *set &= *set - 1;
    return name;
}

/* A system with any of these is summed as multipoles, of which a point charge is the simplest. */
#define MULTIPOLE_ARRAYS ARRAY_RANGE(ARRAY_WIDTHS, ARRAY_SOLVED_DIPOLES)

/* Those of the COULOMB_OUTPUT_* bits, in their order. */
#define FURTHER_OUTPUTS ARRAY_RANGE(ARRAY_FIELDS, ARRAY_ATOM_VIRIALS)

/* Only COULOMB_VDW_TABULATED takes these. */
#define TABLE_ARRAYS ARRAY_RANGE(ARRAY_TABLE_INDICES, ARRAY_TYPE_DISPERSIONS)

/* A step's flags beside COULOMB_STEP_*. */
enum {
    BRINGS_POSITIONS = 1 << 16,
    BRINGS_CHARGES = 1 << 17, /* or any other source or input of a solver; in a patch, state A's */
    WANTS_POTENTIALS = 1 << 18,
    WANTS_NARROW_FORCES = 1 << 19, /* see narrow_unit in job_constants */
    PATCH_BRINGS_CHARGES_B = 1 << 20,
    PATCH_BRINGS_CELL = 1 << 21,
    WANTS_FIXED_POINT = 1 << 22, /* so a force that COULOMB_FIXED64 cannot hold fails the step */
    WANTS_FIELDS = 1 << 24,
    WANTS_FIELD_GRADIENTS = 1 << 25,
    WANTS_WIDTH_DERIVATIVES = 1 << 26,
    WANTS_ATOM_ENERGIES = 1 << 27,
    WANTS_ATOM_VIRIALS = 1 << 28,
    WANTS_FURTHER_OUTPUTS = 2 * WANTS_ATOM_VIRIALS - WANTS_FIELDS,
};

/* The COULOMB_OUTPUT_* bits, their arrays and their flags are all in one order. */
static inline array_set arrays_of_outputs(uint32_t bits) {
    return (array_set)bits << ARRAY_FIELDS & FURTHER_OUTPUTS;
}

static inline uint32_t outputs_of_flags(uint32_t flags) {
    return (flags & WANTS_FURTHER_OUTPUTS) / WANTS_FIELDS;
}

/* The public structs that point at arrays. */
typedef enum array_holder {
    IN_DESCRIPTION,
    IN_STEP,
    IN_BUFFERS,
    IN_VIEWS,
    IN_BATCH,
    IN_PARAMETERS,
    ARRAY_HOLDERS,
} array_holder;

typedef struct array_kind {
    const char *name;
    enum { OF_ARRAY_TYPE, OF_DOUBLES, OF_INT32, OF_BYTES } element;
    enum {
        PER_SYSTEM,
        PER_ATOM,
        PER_PROBE,
        PER_PAIR,
        PER_TYPE,
        PER_TYPE_PAIR,
        PER_GROUP,
        PER_TABLE,
        PER_TABLE_POINT
    } row;
    int width; /* the values in a row */
    bool is_output;
    bool is_optional; /* a system's steps have it only if it was created so */
    bool needs_vdw;
    bool is_direction;            /* so it has its rows once for each */
    uint32_t flag, patch_flag;    /* by which a step, or a patch, brings or wants it */
    size_t offset[ARRAY_HOLDERS]; /* of its member, or 0 if that struct has none */
} array_kind;

extern const array_kind array_kinds[ARRAY_NAMES];

/* What the lengths of a system's, a step's or a batch's arrays follow from. */
typedef struct array_shape {
    uint64_t atoms, probes;
    int32_t array_type;
    array_set optional; /* that it has */
    uint64_t pairs, types;
    uint64_t systems; /* of a batch; otherwise 0 */
    uint64_t groups;
    uint32_t directions; /* these two are a batch's too */
    bool has_one_type;
    uint64_t tables, table_points;
} array_shape;

/* The arrays that a step points at. Others are NULL. */
typedef struct step_arrays {
    void *of[STEP_ARRAYS];
} step_arrays;

static inline size_t array_element_bytes(int32_t array_type) {
    return array_type == COULOMB_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* Kernels read and write the engine's own arrays in whole vectors. */
static inline size_t array_padded(size_t bytes) {
    return (bytes + 255) & ~(size_t)255;
}

static inline bool shape_has(const array_shape *shape, array_name name) {
    return !array_kinds[name].is_optional || (shape->optional & ARRAY_BIT(name));
}

/* A member's steps are patches, which hold up to the shape's atoms. */
static inline bool shape_is_patch(const array_shape *shape) {
    return shape_has(shape, ARRAY_INDICES);
}

/* Gives the lengths of its arrays. */
static inline array_shape shape_of_description(const coulomb_description *given) {
    const array_shape shape = {given->atoms,
                               given->max_probes,
                               given->array_type,
                               0,
                               given->pair_count,
                               given->type_count,
                               0,
                               given->group_count,
                               0,
                               false,
                               given->table_count,
                               given->table_points};
    return shape;
}

static inline array_shape shape_of_batch(const coulomb_batch *given) {
    const array_shape shape = {given->atoms,
                               0,
                               given->array_type,
                               0,
                               given->pair_count,
                               0,
                               given->systems,
                               0,
                               given->direction_count,
                               (given->flags & COULOMB_BATCH_ONE_TYPE) != 0,
                               0,
                               0};
    return shape;
}

/* Of a valid step that names so many atoms and probes. */
static inline array_shape shape_of_step(const array_shape *system, uint64_t atoms,
                                        uint64_t probes) {
    array_shape shape = *system;
    shape.atoms = shape_is_patch(system) ? atoms : system->atoms;
    shape.probes = probes;
    return shape;
}

/* Whether a step that does not bring it repeats the last one's. */
static inline bool array_is_kept(array_name name) {
    return !array_kinds[name].is_output && array_kinds[name].offset[IN_DESCRIPTION];
}

/* Positions cross to a GPU in pieces while the client stores the rest. The step reads the last
 * piece itself. A small array is all one piece, and so are floats: to look for pieces slows every
 * step. */
static inline size_t position_pieces(uint64_t atoms, int32_t array_type) {
    /* Starting a transfer takes as long as storing 50 kB. */
    enum { LEAST_PIECE_BYTES = 100000, MOST_PIECES = 16 };
    const size_t fitting =
        array_type == COULOMB_FLOAT64 ? 3 * sizeof(double) * atoms / LEAST_PIECE_BYTES : 0;
    return fitting < 1 ? 1 : fitting < MOST_PIECES ? fitting : (size_t)MOST_PIECES;
}

size_t position_piece_bytes(const array_shape *shape);

uint64_t array_rows(array_name name, const array_shape *shape);
size_t array_bytes(array_name name, const array_shape *shape);

/* The largest cutoff in table_ranges, which need not be aligned; 0 if there is none. */
double array_largest_cutoff(const void *table_ranges, uint64_t tables);

/* What a public struct of that kind points at, or NULL if it has no such member. */
void *array_in(array_holder kind, const void *holder, array_name name);
void array_put_in(array_holder kind, void *holder, array_name name, const void *array);

/* Each returns the set of those that are not NULL. */
array_set arrays_read_step(const coulomb_step *step, step_arrays *out);
array_set arrays_present(const step_arrays *arrays);
array_set arrays_in_views(const coulomb_views *views);

/* Those of them that a system of this shape does not have. */
array_set arrays_lacking(const step_arrays *arrays, const array_shape *shape);

/* The outputs, or the inputs, among these. */
array_set arrays_among(array_set arrays, bool are_outputs);

/* Lays the arrays of coulomb_buffers out one after another, in its order and padded, and returns
 * their bytes. With a NULL base it only adds those up. */
size_t arrays_lay_out(const array_shape *shape, void *base, step_arrays *out);

/* The flags by which a step brings or wants these. */
uint32_t arrays_flags(array_set arrays, const array_shape *shape);

/* Nothing if either side is NULL, or the array is already in place. */
void array_copy(array_name name, const array_shape *shape, void *to, const void *from);

#ifdef __cplusplus
}
#endif

#endif
