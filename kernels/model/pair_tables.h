/* Checks the caller's pair tables, and turns them into the rows of math/pair_potential.h. */
#ifndef KERNELS_MODEL_PAIR_TABLES_H
#define KERNELS_MODEL_PAIR_TABLES_H

#include "kernels/engine/job.h"

/* Reads every point. */
coulomb_status pair_tables_check(const coulomb_description *given, double vdw_cutoff,
                                 table_scales *out, fault *why);

/* Checks what they have for each type. Gives the largest dispersion's energy at the cutoff. */
coulomb_status pair_tables_check_types(const coulomb_description *given, double vdw_cutoff,
                                       double *dispersion_energy, fault *why);

/* Whether the type has a table with any type, or dispersion. */
bool pair_tables_reach_type(const coulomb_description *given, size_t type);

typedef struct force_sizes {
    double usual; /* on an atom in a liquid */
    double jump;  /* at a cutoff */
} force_sizes;

/* The largest jump between any types that atoms have. The usual force is the RMS, over pairs of the
 * sites, of the strongest from that distance on. */
force_sizes pair_tables_forces(const coulomb_description *given, double vdw_cutoff, double nearest,
                               int sites);

/* What the engine keeps of them on the host. */
uint64_t pair_tables_bytes(const coulomb_description *given);

/* Allocates the rows, which the next two calls write. Call pair_tables_free whatever the outcome.
 */
coulomb_status pair_tables_open(const coulomb_description *given, pair_tables *out, fault *why);
void pair_tables_free(pair_tables *tables);

void pair_tables_set_spans(const coulomb_description *given, double vdw_cutoff, pair_tables *out);

/* Returns the rows of those tables' cubics. */
index_range pair_tables_set_cubics(const coulomb_description *given, index_range tables,
                                   double energy_unit, pair_tables *out);

#endif
