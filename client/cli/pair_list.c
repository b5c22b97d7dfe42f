#include "client/cli/pair_list.h"

#include "client/cli/table_file.h"

#include <math.h>
#include <stdlib.h>

static const table_form form = {"i j coulomb_scale lj_scale [sigma epsilon]",
                                4,
                                {"i", "j", "coulomb_scale", "lj_scale", "sigma", "epsilon"}};

/* Above a covalent bond such as C-S, and below an ionic one such as Li-F. */
static const double longest_bond_angstroms = 1.9;
enum { MOST_SOLUTE_ATOMS = 256 };

typedef struct member {
    double molecule;
    int32_t atom;
} member;

static int by_atoms(const void *first, const void *second) {
    const file_pair *a = first, *b = second;
    return a->lower != b->lower ? a->lower - b->lower : a->higher - b->higher;
}

static int by_molecule(const void *first, const void *second) {
    const member *a = first, *b = second;
    return a->molecule != b->molecule ? (a->molecule < b->molecule ? -1 : 1) : a->atom - b->atom;
}

static bool read_pair(text_file *file, const double *value, file_pair *out) {
    for (int k = 0; k < 2; k++)
        if (value[k] < 0 || value[k] >= COULOMB_MAX_ATOMS || value[k] != rint(value[k]))
            return TEXT_FAIL(file, "the atom index %.15g is out of range or not whole", value[k]);
    if (value[4] < 0 || value[5] < 0)
        return TEXT_FAIL(file, "sigma and epsilon must not be negative");
    *out = (file_pair){(int32_t)fmin(value[0], value[1]),
                       (int32_t)fmax(value[0], value[1]),
                       value[2],
                       value[3],
                       {value[4], value[5]},
                       file->line_number};
    return value[0] != value[1] || TEXT_FAIL(file, "atom %d is paired with itself", out->lower);
}

bool pair_file_read(const char *path, pair_file *out) {
    *out = (pair_file){.path = path};
    table_file table;
    if (!table_open(path, &form, &table))
        return false;
    size_t room = 0;
    for (double value[MOST_TABLE_NAMES]; table_next_row(&table, value);) {
        if (out->count == room)
            out->pair = resize(out->pair, room = 2 * room + 64, sizeof *out->pair);
        if (out->count == COULOMB_MAX_LISTED_PAIRS)
            text_note_failure(&table.text, "past the limit of %d listed pairs",
                              COULOMB_MAX_LISTED_PAIRS);
        else if (read_pair(&table.text, value, &out->pair[out->count]))
            out->count++;
    }
    snprintf(out->unused_column, sizeof out->unused_column, "%s", table.unused);
    const bool is_read = !table.text.has_failed;
    text_close(&table.text);
    if (is_read && out->count)
        qsort(out->pair, out->count, sizeof *out->pair, by_atoms);
    return is_read;
}

static void append(pair_list *list, const file_pair *pair) {
    list->atoms[2 * list->count] = pair->lower;
    list->atoms[2 * list->count + 1] = pair->higher;
    list->vdw_parameters[2 * list->count] = pair->own[0];
    list->vdw_parameters[2 * list->count + 1] = pair->own[1];
    list->vdw_scales[list->count] = pair->vdw_scale;
    list->coulomb_scales[list->count++] = pair->coulomb_scale;
}

static bool fill(const pair_file *file, const member *members, size_t atoms, pair_list *out) {
    size_t within = 0;
    for (size_t k = 0, first = 0; k < atoms; k++) {
        first = members[k].molecule == members[first].molecule ? first : k;
        within += k - first;
    }
    if (within > COULOMB_MAX_LISTED_PAIRS)
        return COMPLAIN("the column 'molecule' excludes %zu pairs, past the limit of %d listed "
                        "pairs; give each atom of a large molecule a number of its own, and list "
                        "its exclusions with --pairs",
                        within, COULOMB_MAX_LISTED_PAIRS);
    const size_t most = file->count + within;
    *out =
        (pair_list){resize(NULL, 2 * most, sizeof(int32_t)), resize(NULL, most, sizeof(double)),
                    resize(NULL, most, sizeof(double)), resize(NULL, 2 * most, sizeof(double)), 0};
    for (size_t p = 0; p < file->count; p++)
        append(out, &file->pair[p]);
    for (size_t a = 0; a < atoms; a++)
        for (size_t b = a + 1; b < atoms && members[b].molecule == members[a].molecule; b++) {
            const file_pair pair = {
                .lower = members[a].atom, .higher = members[b].atom, .own = {NAN, NAN}};
            if (!file->count || !bsearch(&pair, file->pair, file->count, sizeof pair, by_atoms))
                append(out, &pair);
        }
    return true;
}

/* The atoms by molecule; none without that column. */
static member *members_of(const xyz_frame *frame, size_t *atoms) {
    *atoms = frame->column[XYZ_MOLECULE] >= 0 ? frame->atoms : 0;
    member *members = resize(NULL, *atoms, sizeof *members);
    for (size_t i = 0; i < *atoms; i++)
        members[i] = (member){frame->values[XYZ_MOLECULE][i], (int32_t)i};
    qsort(members, *atoms, sizeof *members, by_molecule);
    return members;
}

bool pair_list_make(const pair_file *file, const xyz_frame *frame, pair_list *out) {
    *out = (pair_list){0};
    for (size_t p = 0; p < file->count; p++)
        if ((size_t)file->pair[p].higher >= frame->atoms)
            return COMPLAIN(
                "%s:%ld: the atom index %d is out of range for %zu atoms counted from 0",
                file->path, file->pair[p].line, file->pair[p].higher, frame->atoms);
    size_t atoms;
    member *members = members_of(frame, &atoms);
    const bool is_made = fill(file, members, atoms, out);
    free(members);
    return is_made;
}

void molecules_start_at(xyz_frame *frame, double first) {
    double *numbers = frame->values[XYZ_MOLECULE];
    for (size_t i = 0; i < frame->atoms && frame->column[XYZ_MOLECULE] >= 0; i++)
        if (numbers[i] < first)
            numbers[i] = first - 1 - (double)i; /* one of its own */
}

/* How many members, from the first on, are in its molecule. */
static size_t molecule_size(const member *first, const member *end) {
    const member *next = first;
    while (next < end && next->molecule == first->molecule)
        next++;
    return (size_t)(next - first);
}

static bool are_alike(const xyz_frame *frame, const member *a, const member *b, size_t size) {
    static const int roles[] = {XYZ_CHARGE, XYZ_SIGMA, XYZ_EPSILON, XYZ_TYPE};
    for (const int *role = roles; role < roles + sizeof roles / sizeof *roles; role++)
        for (size_t k = 0; k < size && frame->column[*role] >= 0; k++)
            if (frame->values[*role][a[k].atom] != frame->values[*role][b[k].atom])
                return false;
    return true;
}

/* Whether a molecule with a positive number has the same atoms. */
static bool has_twin(const xyz_frame *frame, const member *own, size_t size, const member *end) {
    for (const member *other = own + size; other < end; other += molecule_size(other, end))
        if (other->molecule > 0 && molecule_size(other, end) == size &&
            are_alike(frame, own, other, size))
            return true;
    return false;
}

static double distance_of(const xyz_frame *frame, member a, member b) {
    const double *x = frame->values[XYZ_POSITION] + 3 * (size_t)a.atom;
    const double *y = frame->values[XYZ_POSITION] + 3 * (size_t)b.atom;
    return hypot(hypot(x[0] - y[0], x[1] - y[1]), x[2] - y[2]);
}

/* Whether bonds join all of a few atoms, and do not go on through the cell as a wall's do. */
static bool is_solute(const xyz_frame *frame, const member *own, size_t size, double bond) {
    if (size > MOST_SOLUTE_ATOMS)
        return false;
    size_t joined[MOST_SOLUTE_ATOMS] = {0}, count = 1;
    bool is_joined[MOST_SOLUTE_ATOMS] = {true};
    double diameter = 0;
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < size; b++) {
            const double distance = distance_of(frame, own[joined[a]], own[b]);
            diameter = fmax(diameter, distance);
            if (!is_joined[b] && distance < bond) {
                is_joined[b] = true;
                joined[count++] = b;
            }
        }
    for (size_t axis = 0; axis < 3; axis++) {
        const double *edge = frame->header.cell + 3 * axis;
        if (frame->header.is_periodic[axis] &&
            diameter + bond > hypot(hypot(edge[0], edge[1]), edge[2]))
            return false;
    }
    return count == size;
}

bool molecules_are_plain(const char *path, const xyz_frame *frame, const unit_system *units) {
    const double bond = units->name ? longest_bond_angstroms / units->angstroms : 0;
    size_t atoms;
    member *members = members_of(frame, &atoms);
    const member *end = members + atoms;
    bool is_plain = true;
    for (const member *own = members; is_plain && own < end && own->molecule <= 0;) {
        const size_t size = molecule_size(own, end);
        is_plain =
            size == 1 || has_twin(frame, own, size, end) ||
            (end[-1].molecule > 0 && is_solute(frame, own, size, bond)) ||
            COMPLAIN("%s: %zu atoms have %g in the column 'molecule', which may mean none, "
                     "as 0 does in LAMMPS; give --first-molecule %g if they are in no "
                     "molecule, or --first-molecule %g if they are one",
                     path, size, own->molecule, floor(own->molecule) + 1, floor(own->molecule));
        own += size;
    }
    free(members);
    return is_plain;
}

void pair_file_free(pair_file *file) {
    free(file->pair);
}

void pair_list_free(pair_list *list) {
    free(list->atoms);
    free(list->coulomb_scales);
    free(list->vdw_scales);
    free(list->vdw_parameters);
}
