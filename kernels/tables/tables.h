/* The cached coefficient tables that make the mesh pipeline into one method or another. */
#ifndef KERNELS_TABLES_TABLES_H
#define KERNELS_TABLES_TABLES_H

#include "kernels/engine/job.h"
#include "kernels/tune/parameters.h"

/* Give a channel the split's curves, and the window with its deconvolution. Call tables_release
 * whatever the outcome. */
coulomb_status tables_acquire_split(job_channel *work, const parameters *values, fault *why);
coulomb_status tables_acquire_mesh(job_channel *work, const parameters *values, fault *why);
void tables_release(const job_channel *work);

cache_counts tables_count(void);
void tables_clear(void);

#endif
