#include "client/cli/xyz.h"

#include <stdlib.h>
#include <string.h>

static const char *const charge_names[] = {
    "charge", "initial_charges", "charges", "partial_charges", "q", NULL};

bool xyz_column_is_replaced(const xyz_column *column) {
    static const char *const results[] = {"forces", "potential", "energies", "stresses", NULL};
    return is_among(column->name, results);
}

bool xyz_lacks_species(const xyz_header *header) {
    return xyz_find_column(header, "species") < 0 && xyz_find_column(header, "Z") < 0;
}

static bool read_count(text_file *file, char *line, size_t *atoms) {
    char *word = next_word(&line);
    const char *more = next_word(&line);
    double count = 0;
    if (!word || !parse_number(word, &count) || count < 0 || (more && *more != '#'))
        return TEXT_FAIL(file, "expected a frame's number of atoms, found '%.40s%s'",
                         word ? word : "", more ? " ..." : "");
    if (count > COULOMB_MAX_ATOMS)
        return TEXT_FAIL(file, "%.40s atoms are past the limit of %d", word, COULOMB_MAX_ATOMS);
    *atoms = (size_t)count;
    return (double)*atoms == count ||
           TEXT_FAIL(file, "the number of atoms, %.40s, is not whole", word);
}

static bool check_width(text_file *file, const xyz_header *header, int column, int width) {
    return column < 0 || header->column[column].width == width ||
           TEXT_FAIL(file, "the column '%.40s' must be %d wide, not %d",
                     header->column[column].name, width, header->column[column].width);
}

static bool choose_wished_columns(text_file *file, const xyz_wishes *wishes, xyz_frame *out) {
    const struct {
        int role;
        bool is_wished;
        const char *name, *flag;
    } extras[] = {
        {XYZ_CHARGE_B, wishes->needs_state_b, "charge_b", "--lambda"},
        {XYZ_SIGMA, wishes->needs_sites, "sigma", "--vdw"},
        {XYZ_EPSILON, wishes->needs_sites, "epsilon", "--vdw"},
        {XYZ_TYPE, wishes->needs_types, "type", "--type-table"},
    };
    for (size_t k = 0; k < sizeof extras / sizeof *extras; k++) {
        const bool is_needed = out->atoms && extras[k].is_wished;
        const int column = out->column[extras[k].role] =
            is_needed ? xyz_find_column(&out->header, extras[k].name) : -1;
        if (is_needed && column < 0)
            return TEXT_FAIL(file, "Properties has no column '%s', which %s needs", extras[k].name,
                             extras[k].flag);
        if (is_needed && column == out->column[XYZ_CHARGE])
            return TEXT_FAIL(file, "the column '%s' cannot serve both %s and --charge-column",
                             extras[k].name, extras[k].flag);
        if (!check_width(file, &out->header, column, 1))
            return false;
    }
    return true;
}

static bool choose_columns(text_file *file, const char *charge_name, xyz_frame *out) {
    const xyz_header *header = &out->header;
    out->column[XYZ_POSITION] = xyz_find_column(header, "pos");
    if (out->column[XYZ_POSITION] < 0)
        out->column[XYZ_POSITION] = xyz_find_column(header, "positions");
    out->column[XYZ_MOLECULE] = xyz_find_column(header, "molecule");
    out->column[XYZ_CHARGE] = charge_name ? xyz_find_column(header, charge_name) : -1;
    out->rival_charge_column = -1;
    for (const char *const *name = charge_names; *name && !charge_name; name++)
        if (out->rival_charge_column < 0)
            *(out->column[XYZ_CHARGE] < 0 ? &out->column[XYZ_CHARGE] : &out->rival_charge_column) =
                xyz_find_column(header, *name);
    if (out->atoms == 0)
        return true;

    if (header->columns == 0)
        return TEXT_FAIL(file, "no charge column: this line needs, for example, "
                               "Properties=species:S:1:pos:R:3:charge:R:1");
    if (out->column[XYZ_POSITION] < 0)
        return TEXT_FAIL(file, "Properties has no column 'pos'");
    if (out->column[XYZ_CHARGE] < 0 && charge_name)
        return TEXT_FAIL(file, "Properties has no charge column '%.40s'", charge_name);
    if (out->column[XYZ_CHARGE] < 0)
        return TEXT_FAIL(file, "Properties has no charge column: charge, initial_charges, charges, "
                               "partial_charges or q; --charge-column names another");
    const xyz_column *charges = &header->column[out->column[XYZ_CHARGE]];
    if (out->column[XYZ_CHARGE] == out->column[XYZ_MOLECULE] || xyz_column_is_replaced(charges))
        return TEXT_FAIL(file,
                         "the column '%.40s' has a meaning of its own, and cannot hold charges",
                         charges->name);
    return check_width(file, header, out->column[XYZ_POSITION], 3) &&
           check_width(file, header, out->column[XYZ_CHARGE], 1) &&
           check_width(file, header, out->column[XYZ_MOLECULE], 1);
}

static bool choose_boundary(text_file *file, xyz_frame *out) {
    const bool *periodic = out->header.is_periodic;
    out->boundary = !periodic[0] * COULOMB_BOUNDARY_SLAB_A |
                    !periodic[1] * COULOMB_BOUNDARY_SLAB_B | !periodic[2] * COULOMB_BOUNDARY_SLAB_C;
    if (!out->header.has_cell && out->boundary != COULOMB_BOUNDARY_OPEN)
        return TEXT_FAIL(file, "the frame is periodic (pbc), but has no cell (Lattice)");
    return periodic[0] + periodic[1] + periodic[2] != 1 ||
           TEXT_FAIL(file, "pbc=\"%c %c %c\": a wire, periodic in one direction, is not supported",
                     "FT"[periodic[0]], "FT"[periodic[1]], "FT"[periodic[2]]);
}

static bool check_room_for_results(text_file *file, const xyz_header *header) {
    int written = xyz_lacks_species(header) + 2;
    for (int c = 0; c < header->columns; c++)
        written += !xyz_column_is_replaced(&header->column[c]);
    return written <= MOST_COLUMNS ||
           TEXT_FAIL(file, "with the results, Properties is past the limit of %d columns",
                     MOST_COLUMNS);
}

/* Only epsilon is an energy, so without it the lengths alone must agree. */
static bool check_units(text_file *file, const xyz_wishes *wishes, const unit_system *own) {
    const unit_system *wished = wishes->units;
    return !own || !wished || !wished->name || strcmp(own->name, wished->name) == 0 ||
           (own->angstroms == wished->angstroms && !wishes->needs_sites) ||
           TEXT_FAIL(file, "the frame is in %s (coulomb_units), not %s; give --units %s", own->name,
                     wished->name, own->name);
}

void xyz_keep_text(xyz_frame *out, const char *text, char ending) {
    const size_t length = strlen(text);
    if (out->rows_size + length + 1 > out->rows_room) {
        out->rows_room = 2 * (out->rows_size + length + 1);
        out->rows = resize(out->rows, out->rows_room, 1);
    }
    *(char *)mempcpy(out->rows + out->rows_size, text, length) = ending;
    out->rows_size += length + 1;
}

static size_t width_of(int role) {
    return role == XYZ_POSITION ? 3 : 1;
}

static double *target_of(const xyz_frame *frame, int column, size_t atom) {
    for (int role = 0; role < XYZ_ROLES; role++)
        if (column == frame->column[role])
            return frame->values[role] + atom * width_of(role);
    return NULL;
}

enum { HAS_POSITIVE = 1, HAS_NEGATIVE = 2, HAS_BOTH = HAS_POSITIVE | HAS_NEGATIVE };

static int sign_of(double value) {
    return value > 0 ? HAS_POSITIVE : value < 0 ? HAS_NEGATIVE : 0;
}

/* Also notes in signs which of them each column of numbers has. */
static bool read_atom(text_file *file, char *line, size_t atom, int *signs, xyz_frame *out) {
    for (int c = 0; c < out->header.columns; c++) {
        const xyz_column *column = &out->header.column[c];
        double *target = target_of(out, c, atom), other;
        for (int k = 0; k < column->width; k++) {
            char *word = next_word(&line);
            if (!word)
                return TEXT_FAIL(file, "the line of atom %zu is truncated at the column '%.40s'",
                                 atom, column->name);
            if (target && !parse_number(word, target + k))
                return TEXT_FAIL(file, "the %s of atom %zu, '%.40s', is not a finite number%s",
                                 c == out->column[XYZ_POSITION] ? "position" : column->name, atom,
                                 word, number_advice(word));
            if (target)
                signs[c] |= sign_of(target[k]);
            else if (strchr("RI", column->type) && parse_number(word, &other))
                signs[c] |= sign_of(other);
            if (!xyz_column_is_replaced(column))
                xyz_keep_text(out, word, ' ');
        }
    }
    xyz_keep_text(out, "", '\n');
    const char *extra = next_word(&line);
    return !extra || *extra == '#' ||
           TEXT_FAIL(file, "the line of atom %zu has more columns than Properties names", atom);
}

static bool is_named_like_charges(const char *name) {
    const size_t length = strlen(name);
    return strcasestr(name, "charge") || strcasecmp(name, "q") == 0 ||
           strncasecmp(name, "q_", 2) == 0 ||
           (length > 2 && strcasecmp(name + length - 2, "_q") == 0);
}

/* ASE writes initial_charges as zeros, beside the column that has the real ones. Without
 * Lennard-Jones or a second state zeros leave nothing to compute, so then any column with both
 * signs is suspect, whatever its name. */
static bool check_zero_charges(text_file *file, const xyz_wishes *wishes, const int *signs,
                               const xyz_frame *frame) {
    if (!frame->atoms || wishes->charge_name || signs[frame->column[XYZ_CHARGE]])
        return true;
    const xyz_header *header = &frame->header;
    const bool is_idle = !wishes->needs_sites && !wishes->needs_types && !wishes->needs_state_b;
    const char *suspect = NULL;
    for (int c = header->columns - 1; c >= 0; c--) {
        const xyz_column *column = &header->column[c];
        if (!signs[c] || column->width != 1 || xyz_column_is_replaced(column) ||
            c == frame->column[XYZ_MOLECULE] || strcasecmp(column->name, "charge_b") == 0)
            continue;
        if (is_named_like_charges(column->name) || (is_idle && !suspect && signs[c] == HAS_BOTH))
            suspect = column->name;
    }
    const char *zeros = header->column[frame->column[XYZ_CHARGE]].name;
    return !suspect || TEXT_FAIL(file,
                                 "the frame's column '%s' is all 0, but '%.40s' is not; give "
                                 "--charge-column %.40s, or --charge-column %s for the zeros",
                                 zeros, suspect, suspect, zeros);
}

/* Grows with the lines that are really there, not with what the count claims. */
void xyz_make_room(xyz_frame *out, size_t atom) {
    if (atom < out->room)
        return;
    out->room = 2 * atom + 64;
    for (int role = 0; role < XYZ_ROLES; role++)
        out->values[role] = resize(out->values[role], out->room * width_of(role), sizeof(double));
}

bool xyz_read(text_file *file, const xyz_wishes *wishes, xyz_frame *out) {
    char *line = text_next_content(file);
    if (!line || !read_count(file, line, &out->atoms))
        return false;
    line = text_next_line(file);
    if (!line && (out->atoms || file->has_failed))
        return TEXT_FAIL(file, "the file is truncated: it ends before the frame's second line");
    if (!xyz_header_parse(file, line ? line : "", &out->header) ||
        !choose_columns(file, wishes->charge_name, out) ||
        !choose_wished_columns(file, wishes, out) || !choose_boundary(file, out) ||
        !check_room_for_results(file, &out->header) ||
        !check_units(file, wishes, out->header.units))
        return false;
    out->rows_size = 0;
    xyz_make_room(out, 0);
    int signs[MOST_COLUMNS] = {0};
    for (size_t atom = 0; atom < out->atoms; atom++) {
        xyz_make_room(out, atom);
        line = text_next_content(file);
        if (!line)
            return TEXT_FAIL(file, "the file is truncated: it ends after %zu of %zu atoms", atom,
                             out->atoms);
        if (!read_atom(file, line, atom, signs, out))
            return false;
    }
    return check_zero_charges(file, wishes, signs, out);
}

void xyz_free(xyz_frame *frame) {
    xyz_header_free(&frame->header);
    for (int role = 0; role < XYZ_ROLES; role++)
        free(frame->values[role]);
    free(frame->rows);
}
