/* An ATOM or HETATM line of a PQR file. Writers disagree on its columns, but all end it with five
 * numbers, so it is read from the right. */
#ifndef CLI_PQR_ATOM_H
#define CLI_PQR_ATOM_H

#include "client/cli/text_file.h"

enum { PQR_X, PQR_Y, PQR_Z, PQR_CHARGE, PQR_RADIUS, PQR_NUMBERS };

typedef struct pqr_atom {
    double number[PQR_NUMBERS];
    const char *species;
    char name[8];
    bool could_be_pdb; /* the last two numbers may be an occupancy and a temperature factor */
} pqr_atom;

/* Takes the whole line, and the length of its record's name. */
bool pqr_atom_parse(text_file *file, char *line, size_t record_length, pqr_atom *out);

#endif
