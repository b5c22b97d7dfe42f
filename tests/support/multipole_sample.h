/* Seeded test systems with widths, dipoles, quadrupoles and the inputs of the solvers. */
#ifndef TESTS_MULTIPOLE_SAMPLE_H
#define TESTS_MULTIPOLE_SAMPLE_H

#include "tests/support/sample.h"

/* The arrays that a sample hands over, as bits. Those of sources hold zeros otherwise. */
enum {
    HAS_WIDTHS = 1,
    HAS_DIPOLES = 2,
    HAS_QUADRUPOLES = 4,
    HAS_ALL_SOURCES = 7,
    HAS_HARDNESSES = 8, /* and electronegativities */
    HAS_GROUPS = 16,
    HAS_GROUP_CHARGES = 32,
    HAS_GROUP_POTENTIALS = 64,
    HAS_TOTAL_CHARGE = 128,
    HAS_POLARIZABILITIES = 256,
    HAS_EXTERNAL_FIELD = 512,
};

enum { ALL_OUTPUTS = 2 * COULOMB_OUTPUT_ATOM_VIRIALS - 1 };

/* Of the lattice that the sites start on, in angstroms. */
#define SITE_SPACING 2.2

/* Large, so keep it static. */
typedef struct multipole_sample {
    sample base;
    unsigned has;
    uint32_t outputs;
    int32_t array_type;
    double widths[MOST_ATOMS], dipoles[3 * MOST_ATOMS], quadrupoles[9 * MOST_ATOMS];

    double electronegativities[MOST_ATOMS], hardnesses[MOST_ATOMS];
    int group_count;
    int32_t groups[MOST_ATOMS];
    double group_charges[MOST_ATOMS], group_potentials[MOST_ATOMS], total_charge;
    double polarizabilities[MOST_ATOMS], external_field[3];
} multipole_sample;

/* Point charges with a net charge, in eV and angstroms, in a skewed cell. They lie on a lattice
 * that is shaken so little that no close contact swamps the forces of the rest. */
void multipoles_start(multipole_sample *out, int atoms, int32_t boundary);

/* Each gives random values up to that size to three sites in four, and 0 to the others. */
void multipoles_give_widths(multipole_sample *system, double most);
void multipoles_give_dipoles(multipole_sample *system, double most);
void multipoles_give_quadrupoles(multipole_sample *system, double most);

/* Those of the HAS_* bits, at sizes that are usual in molecules. Asks for all outputs. */
void multipoles_give(multipole_sample *system, unsigned sources);

/* Lists neighbours and distant sites, with scales from 0 to over 1. */
void multipoles_list_pairs(multipole_sample *system);

/* Lennard-Jones parameters that suit the spacing, by atom or by type. List the pairs first. */
void multipoles_give_vdw(multipole_sample *system, bool has_types);

/* If the arrays are floats, rounds every value to one, so that the engine gets the same system. */
void multipoles_round(multipole_sample *system);

/* It points at the sample's doubles, whatever its array_type says. */
coulomb_description multipoles_description(const multipole_sample *system);

#endif
