/* Writes a frame as it was read, with the results added, in the spelling that ASE reads. */
#include "client/cli/xyz.h"

#include <string.h>

static void write_matrix(FILE *out, const char *key, const double matrix[9]) {
    for (int i = 0; i < 9; i++)
        fprintf(out, "%s%s%.17g", i ? "" : key, i ? " " : "=\"", matrix[i]);
    fputs("\" ", out);
}

static void write_columns(FILE *out, const xyz_frame *frame, bool adds_species) {
    const xyz_header *header = &frame->header;
    fprintf(out, "Properties=%s", adds_species ? "species:S:1:" : "");
    if (header->columns == 0)
        fputs("pos:R:3:charge:R:1:", out);
    for (int c = 0; c < header->columns; c++) {
        const xyz_column *column = &header->column[c];
        if (c == frame->column[XYZ_POSITION])
            fputs("pos:R:3:", out);
        else if (c == xyz_find_column(header, "species"))
            fprintf(out, "species:S:%d:", column->width);
        else if (!xyz_column_is_replaced(column))
            fprintf(out, "%s:%c:%d:", column->name,
                    c == frame->column[XYZ_CHARGE] ? 'R' : column->type, column->width);
    }
    fputs("forces:R:3:potential:R:1", out);
}

static void write_units(FILE *out, const unit_system *units) {
    if (units->name)
        fprintf(out, "coulomb_units=%s ", units->name);
    if (!units->name || units->coulomb_constant != units_named(units->name)->coulomb_constant)
        fprintf(out, "coulomb_constant=%.17g ", units->coulomb_constant);
}

/* A word that followed a replaced column may not be fit to start a line without quotes. */
static const char *write_row_start(FILE *out, const char *row) {
    if (*row != '#')
        return row;
    const char *end = rawmemchr(row, ' ');
    fprintf(out, "\"%.*s\"", (int)(end - row), row);
    return end;
}

void xyz_write(FILE *out, const xyz_frame *frame, const xyz_results *results) {
    const xyz_header *header = &frame->header;
    const bool adds_species = xyz_lacks_species(header);
    fprintf(out, "%zu\n", frame->atoms);
    if (header->has_cell)
        write_matrix(out, "Lattice", header->cell);
    write_columns(out, frame, adds_species);
    fprintf(out, " energy=%#.17g ", results->totals->energy);
    write_matrix(out, "virial", results->totals->virial);
    if (frame->column[XYZ_CHARGE_B] >= 0)
        fprintf(out, "coulomb_lambda=%.17g dedl=%#.17g energy_a=%#.17g energy_b=%#.17g ",
                results->lambda, results->totals->dedl, results->totals->energy_a,
                results->totals->energy_b);
    if (results->split)
        fprintf(out, "coulomb_alpha=%.17g coulomb_cutoff=%.17g ", results->split->alpha,
                results->split->cutoff);
    write_units(out, results->units);
    fprintf(out, "pbc=\"%c %c %c\"%s\n", "FT"[header->is_periodic[0]], "FT"[header->is_periodic[1]],
            "FT"[header->is_periodic[2]], header -> other_items);

    const char *row = frame->rows;
    for (size_t i = 0; i < frame->atoms; i++) {
        const char *end = rawmemchr(row, '\n');
        const double *force = results->forces + 3 * i;
        if (adds_species)
            fputs("X ", out);
        else
            row = write_row_start(out, row);
        fprintf(out, "%.*s%.17g %.17g %.17g %.17g\n", (int)(end - row), row, force[0], force[1],
                force[2], results->potentials[i]);
        row = end + 1;
    }
}
