/* The element of an atom that has only a force field's names. It labels, and enters no result. */
#ifndef CLI_SPECIES_H
#define CLI_SPECIES_H

/* A symbol such as "Cl", or "X" for a site that is no atom. element is the file's word, or "". */
const char *species_of(const char *element, const char *name, const char *residue);

#endif
