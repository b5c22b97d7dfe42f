/* Checks the caller's Lennard-Jones parameters, and turns them into that channel's sites. */
#ifndef KERNELS_MODEL_SITES_H
#define KERNELS_MODEL_SITES_H

#include "kernels/model/listing.h"

/* What the sites are made from. */
typedef struct site_source {
    const coulomb_description *given;
    const coulomb_options *options;
    const listed_pairs *listed; /* these two are from listing_make */
    const pair_origins *origins;
    double largest_epsilon, largest_sigma; /* the latter where epsilon is not 0 */
    table_scales of_tables;
} site_source;

/* Also sets the largest values, which the calls below need. Unless pair tables have new points, it
 * does not read them, and relies on the source's scales. */
coulomb_status sites_check(site_source *source, bool has_new_points, fault *why);

/* The atoms of the earlier sites, which may be empty, are sites again. Call sites_free whatever the
 * outcome. */
coulomb_status sites_make(const site_source *source, const vdw_sites *earlier, vdw_sites *out,
                          fault *why);
void sites_free(vdw_sites *sites);

/* Where a source differs from the one that the sites have. */
typedef struct site_edits {
    index_range atoms;      /* with new parameters of their own; all if the table is new */
    index_range pairs;      /* by their numbers in the description */
    index_range pair_atoms; /* that holds both ends of those pairs */
    index_range tables;     /* pair tables with new points */
    bool has_new_table;     /* the type table, or anything of the pair tables */
} site_edits;

/* Whether it needs neither a further site nor another unit of energy. */
bool sites_can_follow(const vdw_sites *sites, const site_source *source, const site_edits *edits);

/* Only if they can. Fills in Lennard-Jones's parts of *changed. */
void sites_follow(vdw_sites *sites, const site_source *source, const site_edits *edits,
                  changed_parts *changed);

#endif
