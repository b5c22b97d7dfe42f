/* The columns that an output may have after the forces and the potential. */
#ifndef CLI_RESULT_COLUMNS_H
#define CLI_RESULT_COLUMNS_H

#include <coulomb.h>
#include <stdbool.h>
#include <stddef.h>

/* A set of them is the COULOMB_OUTPUT_* bits, and these. */
enum { RESULT_SOLVED_CHARGES = 1 << 16, RESULT_SOLVED_DIPOLES = 1 << 17 };

typedef struct result_column {
    uint32_t bit;
    const char *name;
    int width;
    const char *word; /* in --outputs and the key coulomb_outputs; NULL for a solver's */
    size_t in_buffers, in_step;
} result_column;

/* In the order in which they are written. The last has no name. */
extern const result_column result_columns[];

#define OUTPUT_CHOICES "fields, field-gradients, width-derivatives, atom-energies or atom-virials"

/* Adds the bits of a list of words with commas between. Fails if any word is unknown. */
bool outputs_parse(const char *list, uint32_t *set);

/* Points the step's outputs in the set at the system's own arrays. */
void results_request(uint32_t set, const coulomb_buffers *buffers, coulomb_step *step);

const double *result_values(const result_column *column, const coulomb_buffers *buffers);

#endif
