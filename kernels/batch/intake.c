#include "kernels/batch/intake.h"

#include "kernels/math/arrays.h"
#include "kernels/model/listing.h"
#include "protocol/model/validate.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    array_name value, directions, derivative;
} names[VARIABLES] = {
    [OF_POSITIONS] = {ARRAY_POSITIONS, ARRAY_POSITION_DIRECTIONS, ARRAY_FORCES},
    [OF_CHARGES] = {ARRAY_CHARGES, ARRAY_CHARGE_DIRECTIONS, ARRAY_POTENTIALS},
    [OF_WIDTHS] = {ARRAY_WIDTHS, ARRAY_WIDTH_DIRECTIONS, ARRAY_WIDTH_DERIVATIVES},
    [OF_DIPOLES] = {ARRAY_DIPOLES, ARRAY_DIPOLE_DIRECTIONS, ARRAY_FIELDS},
    [OF_QUADRUPOLES] = {ARRAY_QUADRUPOLES, ARRAY_QUADRUPOLE_DIRECTIONS, ARRAY_FIELD_GRADIENTS},
    [OF_CELLS] = {ARRAY_CELLS, ARRAY_CELL_DIRECTIONS, ARRAY_VIRIALS},
};

/* Like array_read. */
static int32_t read_whole(const volatile int32_t *array, size_t index) {
    return array ? array[index] : 0;
}

static coulomb_status check_outline(const batch_outline *system, int atoms, fault *why) {
    TRY(batch_check_atom_count(system->atoms, why));
    TRY(validate_boundary(system->boundary, why));
    return system->atoms <= atoms - system->first_atom
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the atom counts add up to more than the batch's %d",
                      atoms);
}

coulomb_status intake_outlines(const coulomb_batch *batch, batch_outline *out, fault *why) {
    int atoms = 0;
    for (int number = 0; number < (int)batch->systems; atoms += out[number++].atoms) {
        out[number] = (batch_outline){.number = number,
                                      .boundary = read_whole(batch->boundaries, (size_t)number),
                                      .first_atom = atoms,
                                      .atoms = read_whole(batch->atom_counts, (size_t)number)};
        if (check_outline(&out[number], (int)batch->atoms, why) != COULOMB_OK)
            return batch_blame_system(number, why);
    }
    return atoms == (int)batch->atoms
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the atom counts add up to %d, not to the batch's %d",
                      atoms, (int)batch->atoms);
}

static coulomb_status check_partners(const listed_pairs *listed, const batch_outline *system,
                                     fault *why) {
    const int end = system->first_atom + system->atoms;
    for (int atom = system->first_atom; atom < end; atom++)
        for (int k = listed->start[atom]; k < listed->start[atom + 1]; k++)
            if (listed->partner[k] >= end)
                return FAIL(why, COULOMB_E_INVALID,
                            "its atom %d is listed as a pair with an atom of another system",
                            atom - system->first_atom);
    return COULOMB_OK;
}

coulomb_status intake_pairs(const coulomb_batch *batch, const batch_outline *outlines,
                            listed_pairs *out, fault *why) {
    const size_t count = batch->pair_count;
    if (count == 0)
        return COULOMB_OK;
    int32_t *pairs = malloc(2 * count * sizeof *pairs);
    double *scales = calloc(count, sizeof *scales);
    pair_origins origins = {0};
    coulomb_status status = pairs && scales ? COULOMB_OK : FAIL_MEMORY(why);
    if (status == COULOMB_OK) {
        const int32_t type =
            batch->flags & COULOMB_BATCH_ONE_TYPE ? batch->array_type : COULOMB_FLOAT64;
        memcpy(pairs, batch->pairs, 2 * count * sizeof *pairs);
        for (size_t pair = 0; pair < count && batch->coulomb_scales; pair++)
            scales[pair] = array_read(type, batch->coulomb_scales, pair);
        const coulomb_description own = {
            .atoms = batch->atoms, .pair_count = count, .pairs = pairs, .coulomb_scales = scales};
        status = listing_make(&own, out, &origins, why);
    }
    listing_free_origins(&origins);
    free(pairs);
    free(scales);
    for (int number = 0; number < (int)batch->systems && status == COULOMB_OK; number++)
        if (check_partners(out, &outlines[number], why) != COULOMB_OK)
            status = batch_blame_system(number, why);
    return status;
}

static const void *take_input(const coulomb_batch *batch, array_name name, size_t bytes,
                              arena *memory, batch_copies *copies) {
    const void *given = array_in(IN_BATCH, batch, name);
    if (!given || batch->flags & COULOMB_BATCH_ON_DEVICE)
        return given;
    void *place = arena_take(memory, bytes);
    add_copy(copies, place, given, bytes);
    return place;
}

static void *take_output(const coulomb_batch *batch, array_name name, size_t bytes, arena *memory,
                         batch_copies *copies) {
    void *given = array_in(IN_BATCH, batch, name);
    void *place = given ? arena_take(memory, bytes) : NULL;
    add_copy(copies, given, place, bytes);
    return place;
}

static const void *take_by_mail(const void *own, size_t bytes, arena *memory, arena *mail,
                                batch_copies *copies) {
    void *posted = arena_take(mail, bytes), *place = arena_take(memory, bytes);
    if (posted)
        add_copy(copies, place, memcpy(posted, own, bytes), bytes);
    return place;
}

void intake_arrays(const coulomb_batch *batch, const listed_pairs *listed, arena *memory,
                   arena *mail, batch_arrays *out, batch_traffic *traffic) {
    const array_shape shape = shape_of_batch(batch);
    *out = (batch_arrays){.array_type = batch->array_type,
                          .totals_type = shape.has_one_type ? batch->array_type : COULOMB_FLOAT64,
                          .atoms = (int32_t)batch->atoms,
                          .systems = (int32_t)batch->systems,
                          .order = (int32_t)batch->direction_count,
                          .gives_gradients = batch->flags & COULOMB_BATCH_GRADIENTS};
    traffic->inputs.count = traffic->pairs.count = traffic->outputs.count = 0;
    for (int v = 0; v < VARIABLES; v++) {
        const size_t bytes = array_bytes(names[v].value, &shape);
        out->value[v] = take_input(batch, names[v].value, bytes, memory, &traffic->inputs);
        out->directions[v] = take_input(batch, names[v].directions, bytes * batch->direction_count,
                                        memory, &traffic->inputs);
        out->derivative[v] =
            take_output(batch, names[v].derivative, bytes, memory, &traffic->outputs);
        if ((v == OF_DIPOLES || v == OF_QUADRUPOLES) &&
            (out->value[v] || out->directions[v] || out->derivative[v]))
            out->rank = v - OF_WIDTHS;
    }
    out->energies = take_output(batch, ARRAY_ENERGIES, array_bytes(ARRAY_ENERGIES, &shape), memory,
                                &traffic->outputs);
    if (!listed->start)
        return;
    const size_t entries = (size_t)listed->start[batch->atoms];
    out->first_partner = take_by_mail(listed->start, (batch->atoms + 1) * sizeof(int32_t), memory,
                                      mail, &traffic->pairs);
    out->partner =
        take_by_mail(listed->partner, entries * sizeof(int32_t), memory, mail, &traffic->pairs);
    out->listed_scale =
        take_by_mail(listed->scale, entries * sizeof(double), memory, mail, &traffic->pairs);
}
