#include "kernels/batch/intake.h"

#include "kernels/batch/request.h"
#include "kernels/batch/split.h"
#include "kernels/batch/waves.h"
#include "kernels/engine/problem.h"
#include "kernels/math/arrays.h"
#include "kernels/math/inputs.h"
#include "kernels/model/cell.h"
#include "protocol/model/validate.h"
#include "protocol/wire/validate_message.h"

#include <string.h>

/* Like array_read. */
static int32_t read_whole(const volatile int32_t *array, int index) {
    return array[index];
}

static inline bool read_position(const batch_request *request, size_t atom, double out[3]) {
    bool is_in_range = true;
    for (int c = 0; c < 3; c++) {
        out[c] = array_read(request->array_type, request->positions, 3 * atom + c);
        is_in_range &= fabs(out[c]) <= MAX_MAGNITUDE;
    }
    return is_in_range;
}

static coulomb_status refuse_position(int atom, fault *why) {
    return FAIL(why, COULOMB_E_INVALID,
                "the position of atom %d is not finite (NaN or infinite), over %g in size, or "
                "over %g cells away",
                atom, MAX_MAGNITUDE, MAX_CELLS_AWAY);
}

/* Puts the normal in place of the vector that is ignored, checks the cell, and turns the vectors
 * round until the normal is the third. */
static coulomb_status frame_slab(int open_axis, double cell[9], fault *why) {
    double turned[9], *normal = turned + 6;
    const double *u = memcpy(turned, cell + 3 * ((open_axis + 1) % 3), 3 * sizeof *cell);
    const double *v = memcpy(turned + 3, cell + 3 * ((open_axis + 2) % 3), 3 * sizeof *cell);
    const double scale = sqrt(fmax(dot(u, u), dot(v, v))) / cell_face(cell, open_axis, normal);
    for (int c = 0; c < 3; c++)
        cell[3 * open_axis + c] = normal[c] = isfinite(scale * normal[c]) ? scale * normal[c] : 0;
    TRY(cell_check(cell, why));
    memcpy(cell, turned, sizeof turned);
    return COULOMB_OK;
}

static coulomb_status measure_slab(const batch_request *request, surveyed_system *system,
                                   split_request *slab, fault *why) {
    const double *normal = slab->cell + 6, length = sqrt(dot(normal, normal));
    double lowest = INFINITY, highest = -INFINITY;
    for (int i = 0; i < slab->atoms; i++) {
        double position[3];
        if (!read_position(request, (size_t)system->first_atom + i, position))
            return refuse_position(i, why);
        const double level = dot(position, normal);
        lowest = level < lowest ? level : lowest;
        highest = level > highest ? level : highest;
    }
    slab->thickness = (highest - lowest) / length;
    system->middle = (highest + lowest) / 2 / length;
    return COULOMB_OK;
}

static coulomb_status survey(const batch_request *request, int number, surveyed_system *out,
                             fault *why) {
    const int32_t atoms = read_whole(request->atom_counts, number);
    const int32_t boundary = read_whole(request->boundaries, number);
    TRY(batch_check_atom_count(atoms, why));
    TRY(batch_check_boundary(boundary, why));
    if (atoms > request->atoms - out->first_atom)
        return FAIL(why, COULOMB_E_INVALID, "the atom counts add up to more than the batch's %d",
                    request->atoms);
    if (boundary == COULOMB_BOUNDARY_OPEN || atoms == 0) {
        out->sum = split_of_open_system(atoms, &out->terms);
        return COULOMB_OK;
    }
    split_request split = {.atoms = atoms,
                           .tolerance = request->tolerance,
                           .is_slab = boundary != COULOMB_BOUNDARY_PERIODIC};
    for (int k = 0; k < 9; k++)
        split.cell[k] = array_read(COULOMB_FLOAT64, request->cells, 9 * (size_t)number + k);
    if (split.is_slab) {
        TRY(frame_slab(__builtin_ctz((unsigned)boundary), split.cell, why));
        TRY(measure_slab(request, out, &split, why));
    } else {
        TRY(cell_check(split.cell, why));
    }
    TRY(split_choose(&split, &out->sum, &out->terms, why));
    if (out->terms > MAX_BATCH_SYSTEM_TERMS)
        return FAIL(why, COULOMB_E_LIMIT,
                    "its sums have %.3g terms, past the limit of %.3g; make it a resident system",
                    out->terms, MAX_BATCH_SYSTEM_TERMS);
    return COULOMB_OK;
}

coulomb_status intake_survey(const batch_request *request, surveyed_system *out, fault *why) {
    int atoms = 0;
    double terms = 0;
    for (int number = 0; number < request->systems; number++) {
        if (batch_is_cancelled(request))
            return FAIL_CANCELLED_BATCH(why);
        out[number].first_atom = atoms;
        out[number].middle = 0;
        if (survey(request, number, &out[number], why) != COULOMB_OK)
            return batch_blame_system(number, why);
        atoms += out[number].sum.atoms;
        terms += out[number].terms;
        if (terms > MAX_BATCH_TERMS)
            return FAIL(why, COULOMB_E_LIMIT,
                        "system %d: it takes the batch past the limit of %.3g terms; split the "
                        "batch before it",
                        number, MAX_BATCH_TERMS);
    }
    if (atoms != request->atoms)
        return FAIL(why, COULOMB_E_INVALID, "the atom counts add up to %d, not to the batch's %d",
                    atoms, request->atoms);
    return COULOMB_OK;
}

static void *moved_on(void *array, size_t bytes) {
    return array ? (char *)array + bytes : NULL;
}

void intake_begin_part(const batch_request *request, const surveyed_system *first, int number,
                       batch_part *part) {
    const size_t column = (size_t)first->first_atom * array_element_bytes(request->array_type);
    part->request = request;
    part->results = (batch_results){
        .forces = moved_on(request->forces, 3 * column),
        .potentials = moved_on(request->potentials, column),
        .energies = moved_on(request->energies, (size_t)number * sizeof(double)),
        .virials = moved_on(request->virials, (size_t)number * 9 * sizeof(double)),
        .coulomb_constant = request->coulomb_constant,
        .array_type = request->array_type,
    };
    part->systems = part->atoms = part->atom_tiles = part->run_tiles = 0;
}

static coulomb_status load_atoms(const batch_request *request, const surveyed_system *system,
                                 batch_atom *out, double *net_charge, fault *why) {
    const batch_request from = *request; /* a copy, which the stores below cannot alias */
    const bool is_open = system->sum.is_open;
    const double origin[3] = {0, 0,
                              system->sum.height > 0 ? system->middle / system->sum.height : 0};
    double dual[9], net = 0;
    for (int k = 0; k < 9; k++)
        dual[k] = system->sum.reciprocal[k] / (2 * M_PI);
    for (int i = 0; i < system->sum.atoms; i++) {
        const size_t atom = (size_t)system->first_atom + i;
        double position[3];
        bool is_in_range = read_position(&from, atom, position);
        for (int c = 0; c < 3; c++) {
            const double cells = dot(position, dual + 3 * c);
            is_in_range &= fabs(cells) <= MAX_CELLS_AWAY;
            out[i].place[c] = is_open ? position[c] : off_whole_number(cells - origin[c]);
        }
        if (!is_in_range)
            return refuse_position(i, why);
        const double charge = array_read(from.array_type, from.charges, atom);
        if (!is_valid_charge(charge))
            return problem_explain(PROBLEM(PROBLEM_CHARGE, i, STATE_A), why);
        net += out[i].charge = charge;
    }
    *net_charge = net;
    return COULOMB_OK;
}

coulomb_status intake_load(const batch_request *request, const surveyed_system *system, int number,
                           batch_part *part, fault *why) {
    double net_charge = 0;
    if (load_atoms(request, system, part->atom + part->atoms, &net_charge, why) != COULOMB_OK)
        return batch_blame_system(number, why);
    batch_system *added = &part->system[part->systems];
    *added = system->sum;
    added->uniform_potential *= net_charge;
    added->first_atom = part->atoms;
    added->first_atom_tile = part->atom_tiles;
    added->first_run_tile = part->run_tiles;
    for (int tile = 0; tile < tiles_for(added->atoms); tile++)
        part->system_of_atom_tile[part->atom_tiles++] = (uint16_t)part->systems;
    for (int tile = 0; tile < tiles_for(added->runs); tile++)
        part->system_of_run_tile[part->run_tiles++] = (uint16_t)part->systems;
    part->atoms += added->atoms;
    part->systems++;
    return COULOMB_OK;
}
