#include "client/cli/result_columns.h"

#include "client/cli/text_file.h"

#include <string.h>

#define MEMBER(name) offsetof(coulomb_buffers, name), offsetof(coulomb_step, name)

/* ASE takes the column `energies` as the atoms' energies. */
const result_column result_columns[] = {
    {RESULT_SOLVED_CHARGES, "solved_charge", 1, NULL, MEMBER(solved_charges)},
    {RESULT_SOLVED_DIPOLES, "solved_dipole", 3, NULL, MEMBER(solved_dipoles)},
    {COULOMB_OUTPUT_FIELDS, "field", 3, "fields", MEMBER(fields)},
    {COULOMB_OUTPUT_FIELD_GRADIENTS, "field_gradient", 9, "field-gradients",
     MEMBER(field_gradients)},
    {COULOMB_OUTPUT_WIDTH_DERIVATIVES, "width_derivative", 1, "width-derivatives",
     MEMBER(width_derivatives)},
    {COULOMB_OUTPUT_ATOM_ENERGIES, "energies", 1, "atom-energies", MEMBER(atom_energies)},
    {COULOMB_OUTPUT_ATOM_VIRIALS, "virials", 9, "atom-virials", MEMBER(atom_virials)},
    {0},
};

static uint32_t bit_of(const char *word, size_t length) {
    for (const result_column *each = result_columns; each->name; each++)
        if (each->word && strlen(each->word) == length && memcmp(each->word, word, length) == 0)
            return each->bit;
    return 0;
}

bool outputs_parse(const char *list, uint32_t *set) {
    return parse_words(list, bit_of, set);
}

const double *result_values(const result_column *column, const coulomb_buffers *buffers) {
    return *(void *const *)((const char *)buffers + column->in_buffers);
}

void results_request(uint32_t set, const coulomb_buffers *buffers, coulomb_step *step) {
    for (const result_column *each = result_columns; each->name; each++)
        if (set & each->bit)
            *(void **)((char *)step + each->in_step) = (void *)result_values(each, buffers);
}
