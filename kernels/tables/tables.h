/* The cached coefficient tables that make the mesh pipeline into one method or another. */
#ifndef KERNELS_TABLES_TABLES_H
#define KERNELS_TABLES_TABLES_H

#include "kernels/engine/job.h"
#include "kernels/tune/parameters.h"

cache tables_new_cache(void);

/* Give a channel the split's curves, and the window with its deconvolution. Call tables_release
 * whatever the outcome. */
coulomb_status tables_acquire_split(cache *tables, job_channel *work, const parameters *values,
                                    fault *why);
coulomb_status tables_acquire_mesh(cache *tables, job_channel *work, const parameters *values,
                                   fault *why);
void tables_release(cache *tables, const job_channel *work);

#endif
