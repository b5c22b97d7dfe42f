#include "protocol/model/arrays.h"

#include <string.h>

#define DESCRIBED(member) [IN_DESCRIPTION] = offsetof(coulomb_description, member)
#define CHANGEABLE(member) DESCRIBED(member), [IN_PARAMETERS] = offsetof(coulomb_parameters, member)
#define STEPPED(member) [IN_STEP] = offsetof(coulomb_step, member)
#define BUFFERED(member) STEPPED(member), [IN_BUFFERS] = offsetof(coulomb_buffers, member)
#define VIEWED(member) BUFFERED(member), [IN_VIEWS] = offsetof(coulomb_views, member)
#define BATCHED(member) [IN_BATCH] = offsetof(coulomb_batch, member)
#define DIRECTIONS(member, ...)                                                                    \
    {                                                                                              \
#member, __VA_ARGS__, .is_direction = true, .offset = { BATCHED(member) }                  \
    }
#define SOURCE .is_optional = true, .flag = BRINGS_CHARGES
#define OPTIONAL_OUTPUT .is_optional = true, .is_output = true

_Static_assert(ARRAY_NAMES <= 8 * sizeof(array_set), "a set has a bit for each array");

const array_kind array_kinds[ARRAY_NAMES] = {
    [ARRAY_CELL] = {"cell", OF_DOUBLES, PER_SYSTEM, 9, .patch_flag = PATCH_BRINGS_CELL,
                    .offset = {DESCRIBED(cell), STEPPED(cell)}},
    [ARRAY_POSITIONS] = {"positions", OF_ARRAY_TYPE, PER_ATOM, 3, .flag = BRINGS_POSITIONS,
                         .offset = {DESCRIBED(positions), VIEWED(positions), BATCHED(positions)}},
    [ARRAY_CHARGES] = {"charges", OF_ARRAY_TYPE, PER_ATOM, 1, .flag = BRINGS_CHARGES,
                       .offset = {DESCRIBED(charges), VIEWED(charges), BATCHED(charges)}},
    [ARRAY_CHARGES_B] = {"charges_b", OF_ARRAY_TYPE, PER_ATOM, 1, .is_optional = true,
                         .flag = BRINGS_CHARGES, .patch_flag = PATCH_BRINGS_CHARGES_B,
                         .offset = {DESCRIBED(charges_b), VIEWED(charges_b)}},
    [ARRAY_FORCES] = {"forces", OF_ARRAY_TYPE, PER_ATOM, 3, .is_output = true,
                      .offset = {VIEWED(forces), BATCHED(forces)}},
    [ARRAY_POTENTIALS] = {"potentials", OF_ARRAY_TYPE, PER_ATOM, 1, .is_output = true,
                          .flag = WANTS_POTENTIALS,
                          .offset = {VIEWED(potentials), BATCHED(potentials)}},
    [ARRAY_PROBE_POSITIONS] = {"probe_positions", OF_ARRAY_TYPE, PER_PROBE, 3,
                               .offset = {VIEWED(probe_positions)}},
    [ARRAY_PROBE_FIELDS] = {"probe_fields", OF_ARRAY_TYPE, PER_PROBE, 3, .is_output = true,
                            .offset = {VIEWED(probe_fields)}},
    [ARRAY_PROBE_POTENTIALS] = {"probe_potentials", OF_ARRAY_TYPE, PER_PROBE, 1, .is_output = true,
                                .offset = {VIEWED(probe_potentials)}},
    [ARRAY_INDICES] = {"indices", OF_INT32, PER_ATOM, 1, .is_optional = true,
                       .offset = {BUFFERED(indices)}},

    [ARRAY_WIDTHS] = {"widths", OF_ARRAY_TYPE, PER_ATOM, 1, SOURCE,
                      .offset = {DESCRIBED(widths), VIEWED(widths), BATCHED(widths)}},
    [ARRAY_DIPOLES] = {"dipoles", OF_ARRAY_TYPE, PER_ATOM, 3, SOURCE,
                       .offset = {DESCRIBED(dipoles), VIEWED(dipoles), BATCHED(dipoles)}},
    [ARRAY_QUADRUPOLES] = {"quadrupoles", OF_ARRAY_TYPE, PER_ATOM, 9, SOURCE,
                           .offset = {DESCRIBED(quadrupoles), VIEWED(quadrupoles),
                                      BATCHED(quadrupoles)}},
    [ARRAY_FIELDS] = {"fields", OF_ARRAY_TYPE, PER_ATOM, 3, OPTIONAL_OUTPUT, .flag = WANTS_FIELDS,
                      .offset = {VIEWED(fields), BATCHED(fields)}},
    [ARRAY_FIELD_GRADIENTS] = {"field_gradients", OF_ARRAY_TYPE, PER_ATOM, 9, OPTIONAL_OUTPUT,
                               .flag = WANTS_FIELD_GRADIENTS,
                               .offset = {VIEWED(field_gradients), BATCHED(field_gradients)}},
    [ARRAY_WIDTH_DERIVATIVES] = {"width_derivatives", OF_ARRAY_TYPE, PER_ATOM, 1, OPTIONAL_OUTPUT,
                                 .flag = WANTS_WIDTH_DERIVATIVES,
                                 .offset = {VIEWED(width_derivatives), BATCHED(width_derivatives)}},
    [ARRAY_ATOM_ENERGIES] = {"atom_energies", OF_ARRAY_TYPE, PER_ATOM, 1, OPTIONAL_OUTPUT,
                             .flag = WANTS_ATOM_ENERGIES, .offset = {VIEWED(atom_energies)}},
    [ARRAY_ATOM_VIRIALS] = {"atom_virials", OF_ARRAY_TYPE, PER_ATOM, 9, OPTIONAL_OUTPUT,
                            .flag = WANTS_ATOM_VIRIALS, .offset = {VIEWED(atom_virials)}},

    [ARRAY_ELECTRONEGATIVITIES] = {"electronegativities", OF_ARRAY_TYPE, PER_ATOM, 1, SOURCE,
                                   .offset = {DESCRIBED(electronegativities),
                                              VIEWED(electronegativities)}},
    [ARRAY_HARDNESSES] = {"hardnesses", OF_ARRAY_TYPE, PER_ATOM, 1, SOURCE,
                          .offset = {DESCRIBED(hardnesses), VIEWED(hardnesses)}},
    [ARRAY_GROUPS] = {"groups", OF_INT32, PER_ATOM, 1, SOURCE,
                      .offset = {DESCRIBED(groups), BUFFERED(groups)}},
    [ARRAY_GROUP_CHARGES] = {"group_charges", OF_DOUBLES, PER_GROUP, 1, SOURCE,
                             .offset = {DESCRIBED(group_charges), BUFFERED(group_charges)}},
    [ARRAY_GROUP_POTENTIALS] = {"group_potentials", OF_DOUBLES, PER_GROUP, 1, SOURCE,
                                .offset = {DESCRIBED(group_potentials),
                                           BUFFERED(group_potentials)}},
    [ARRAY_TOTAL_CHARGE] = {"total_charge", OF_DOUBLES, PER_SYSTEM, 1, SOURCE,
                            .offset = {DESCRIBED(total_charge), BUFFERED(total_charge)}},
    [ARRAY_POLARIZABILITIES] = {"polarizabilities", OF_ARRAY_TYPE, PER_ATOM, 1, SOURCE,
                                .offset = {DESCRIBED(polarizabilities), VIEWED(polarizabilities)}},
    [ARRAY_EXTERNAL_FIELD] = {"external_field", OF_DOUBLES, PER_SYSTEM, 3, SOURCE,
                              .offset = {DESCRIBED(external_field), BUFFERED(external_field)}},
    [ARRAY_SOLVED_CHARGES] = {"solved_charges", OF_ARRAY_TYPE, PER_ATOM, 1, OPTIONAL_OUTPUT,
                              .offset = {VIEWED(solved_charges)}},
    [ARRAY_SOLVED_DIPOLES] = {"solved_dipoles", OF_ARRAY_TYPE, PER_ATOM, 3, OPTIONAL_OUTPUT,
                              .offset = {VIEWED(solved_dipoles)}},

    [ARRAY_PAIRS] = {"pairs", OF_INT32, PER_PAIR, 2, .offset = {DESCRIBED(pairs), BATCHED(pairs)}},
    [ARRAY_COULOMB_SCALES] = {"coulomb_scales", OF_DOUBLES, PER_PAIR, 1,
                              .offset = {CHANGEABLE(coulomb_scales), BATCHED(coulomb_scales)}},
    [ARRAY_SIGMAS] = {"sigmas", OF_DOUBLES, PER_ATOM, 1, .needs_vdw = true,
                      .offset = {CHANGEABLE(sigmas)}},
    [ARRAY_EPSILONS] = {"epsilons", OF_DOUBLES, PER_ATOM, 1, .needs_vdw = true,
                        .offset = {CHANGEABLE(epsilons)}},
    [ARRAY_TYPES] = {"types", OF_INT32, PER_ATOM, 1, .needs_vdw = true,
                     .offset = {CHANGEABLE(types)}},
    [ARRAY_TYPE_TABLE] = {"type_table", OF_DOUBLES, PER_TYPE_PAIR, 2, .needs_vdw = true,
                          .offset = {CHANGEABLE(type_table)}},
    [ARRAY_VDW_SCALES] = {"vdw_scales", OF_DOUBLES, PER_PAIR, 1, .needs_vdw = true,
                          .offset = {CHANGEABLE(vdw_scales)}},
    [ARRAY_VDW_PARAMETERS] = {"vdw_parameters", OF_DOUBLES, PER_PAIR, 2, .needs_vdw = true,
                              .offset = {CHANGEABLE(vdw_parameters)}},
    [ARRAY_TABLE_INDICES] = {"table_indices", OF_INT32, PER_TYPE_PAIR, 1, .needs_vdw = true,
                             .offset = {CHANGEABLE(table_indices)}},
    [ARRAY_TABLE_RANGES] = {"table_ranges", OF_DOUBLES, PER_TABLE, 2, .needs_vdw = true,
                            .offset = {CHANGEABLE(table_ranges)}},
    [ARRAY_TABLE_VALUES] = {"table_values", OF_DOUBLES, PER_TABLE_POINT, 2, .needs_vdw = true,
                            .offset = {CHANGEABLE(table_values)}},
    [ARRAY_TYPE_DISPERSIONS] = {"type_dispersions", OF_DOUBLES, PER_TYPE, 1, .needs_vdw = true,
                                .offset = {CHANGEABLE(type_dispersions)}},

    [ARRAY_REPORT] = {"report", OF_BYTES, PER_SYSTEM, 0, .is_output = true}, /* of any length */

    [ARRAY_ATOM_COUNTS] = {"atom_counts", OF_INT32, PER_SYSTEM, 1,
                           .offset = {BATCHED(atom_counts)}},
    [ARRAY_BOUNDARIES] = {"boundaries", OF_INT32, PER_SYSTEM, 1, .offset = {BATCHED(boundaries)}},
    [ARRAY_CELLS] = {"cells", OF_DOUBLES, PER_SYSTEM, 9, .offset = {BATCHED(cells)}},
    [ARRAY_ENERGIES] = {"energies", OF_DOUBLES, PER_SYSTEM, 1, .is_output = true,
                        .offset = {BATCHED(energies)}},
    [ARRAY_VIRIALS] = {"virials", OF_DOUBLES, PER_SYSTEM, 9, .is_output = true,
                       .offset = {BATCHED(virials)}},
    [ARRAY_POSITION_DIRECTIONS] = DIRECTIONS(position_directions, OF_ARRAY_TYPE, PER_ATOM, 3),
    [ARRAY_CHARGE_DIRECTIONS] = DIRECTIONS(charge_directions, OF_ARRAY_TYPE, PER_ATOM, 1),
    [ARRAY_WIDTH_DIRECTIONS] = DIRECTIONS(width_directions, OF_ARRAY_TYPE, PER_ATOM, 1),
    [ARRAY_DIPOLE_DIRECTIONS] = DIRECTIONS(dipole_directions, OF_ARRAY_TYPE, PER_ATOM, 3),
    [ARRAY_QUADRUPOLE_DIRECTIONS] = DIRECTIONS(quadrupole_directions, OF_ARRAY_TYPE, PER_ATOM, 9),
    [ARRAY_CELL_DIRECTIONS] = DIRECTIONS(cell_directions, OF_DOUBLES, PER_SYSTEM, 9),
};

uint64_t array_rows(array_name name, const array_shape *shape) {
    const uint64_t rows[] = {[PER_SYSTEM] = array_kinds[name].offset[IN_BATCH] ? shape->systems : 1,
                             [PER_ATOM] = shape->atoms,
                             [PER_PROBE] = shape->probes,
                             [PER_PAIR] = shape->pairs,
                             [PER_TYPE] = shape->types,
                             [PER_TYPE_PAIR] = shape->types * shape->types,
                             [PER_GROUP] = shape->groups,
                             [PER_TABLE] = shape->tables,
                             [PER_TABLE_POINT] = shape->tables * shape->table_points};
    return rows[array_kinds[name].row] * (array_kinds[name].is_direction ? shape->directions : 1);
}

size_t array_bytes(array_name name, const array_shape *shape) {
    const array_kind *kind = &array_kinds[name];
    const size_t element[] = {[OF_ARRAY_TYPE] = array_element_bytes(shape->array_type),
                              [OF_DOUBLES] = array_element_bytes(
                                  shape->has_one_type ? shape->array_type : COULOMB_FLOAT64),
                              [OF_INT32] = sizeof(int32_t),
                              [OF_BYTES] = 1};
    return array_rows(name, shape) * (size_t)kind->width * element[kind->element];
}

double array_largest_cutoff(const void *table_ranges, uint64_t tables) {
    double largest = 0, range[2];
    for (uint64_t table = 0; table < tables; table++) {
        memcpy(range, (const char *)table_ranges + table * sizeof range, sizeof range);
        largest = range[1] > largest ? range[1] : largest;
    }
    return largest;
}

void *array_in(array_holder kind, const void *holder, array_name name) {
    const size_t offset = array_kinds[name].offset[kind];
    void *array = NULL;
    if (offset)
        memcpy(&array, (const char *)holder + offset, sizeof array);
    return array;
}

void array_put_in(array_holder kind, void *holder, array_name name, const void *array) {
    const size_t offset = array_kinds[name].offset[kind];
    if (offset)
        memcpy((char *)holder + offset, &array, sizeof array);
}

/* Every step runs these loops. Once they are unrolled, they no longer read the table. */

/* One test for all of them, since most steps have none. */
static inline bool points_at_multipoles(const step_arrays *arrays) {
    uintptr_t any = 0;
#pragma GCC unroll 64
    for (array_name name = array_set_first(MULTIPOLE_ARRAYS); name < STEP_ARRAYS; name++)
        any |= (uintptr_t)arrays->of[name];
    return any;
}

static inline array_set present_among(const step_arrays *arrays, array_set names) {
    array_set present = 0;
#pragma GCC unroll 64
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        present |= names & ARRAY_BIT(name) && arrays->of[name] ? ARRAY_BIT(name) : 0;
    return present;
}

static __attribute__((noinline)) array_set present_multipoles(const step_arrays *arrays) {
    return present_among(arrays, MULTIPOLE_ARRAYS);
}

array_set arrays_read_step(const coulomb_step *restrict step, step_arrays *restrict out) {
#pragma GCC unroll 64
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        out->of[name] = array_in(IN_STEP, step, name);
    return arrays_present(out);
}

array_set arrays_present(const step_arrays *arrays) {
    return present_among(arrays, ~MULTIPOLE_ARRAYS) |
           (points_at_multipoles(arrays) ? present_multipoles(arrays) : 0);
}

array_set arrays_lacking(const step_arrays *arrays, const array_shape *shape) {
    array_set optional = 0;
#pragma GCC unroll 64
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        optional |= array_kinds[name].is_optional ? ARRAY_BIT(name) : 0;
    return (present_among(arrays, optional & ~MULTIPOLE_ARRAYS) |
            (points_at_multipoles(arrays) ? present_multipoles(arrays) : 0)) &
           ~shape->optional;
}

array_set arrays_in_views(const coulomb_views *views) {
    _Static_assert(offsetof(coulomb_view, data) == 0, "a view starts with its pointer");
    array_set present = 0;
#pragma GCC unroll 64
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        present |= array_in(IN_VIEWS, views, name) ? ARRAY_BIT(name) : 0;
    return present;
}

array_set arrays_among(array_set arrays, bool are_outputs) {
    array_set outputs = 0;
#pragma GCC unroll 64
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        outputs |= array_kinds[name].is_output ? ARRAY_BIT(name) : 0;
    return arrays & (are_outputs ? outputs : ~outputs);
}

size_t arrays_lay_out(const array_shape *shape, void *base, step_arrays *out) {
    size_t bytes = 0;
    *out = (step_arrays){0};
    for (size_t member = sizeof(void *); member < sizeof(coulomb_buffers); member += sizeof(void *))
        for (array_name name = 0; name < STEP_ARRAYS; name++) {
            const array_kind *kind = &array_kinds[name];
            if (kind->offset[IN_BUFFERS] != member || !shape_has(shape, name) ||
                (kind->row == PER_PROBE && !shape->probes))
                continue;
            out->of[name] = base ? (char *)base + bytes : NULL;
            bytes += array_padded(array_bytes(name, shape));
        }
    return bytes;
}

uint32_t arrays_flags(array_set arrays, const array_shape *shape) {
    uint32_t flags = 0;
    while (arrays) {
        const array_kind *kind = &array_kinds[array_set_take(&arrays)];
        flags |= kind->patch_flag && shape_is_patch(shape) ? kind->patch_flag : kind->flag;
    }
    return flags;
}

void array_copy(array_name name, const array_shape *shape, void *to, const void *from) {
    if (to && from && to != from)
        memcpy(to, from, array_bytes(name, shape));
}

size_t position_piece_bytes(const array_shape *shape) {
    enum { TILE_BYTES = 6144 }; /* a piece is whole tiles of 256 atoms */
    const size_t pieces = position_pieces(shape->atoms, shape->array_type);
    return (array_bytes(ARRAY_POSITIONS, shape) / pieces / TILE_BYTES + 1) * TILE_BYTES;
}
