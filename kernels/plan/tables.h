/* The cached coefficient tables that make the mesh pipeline into one method or another. */
#ifndef KERNELS_PLAN_TABLES_H
#define KERNELS_PLAN_TABLES_H

#include "kernels/job.h"

/* Gives the job the split's curves and, for a mesh, the window and its deconvolution. Call
 * tables_release whatever the outcome. */
coulomb_status tables_acquire(job *work, fault *why);
void tables_release(const job *work);

cache_counts tables_count(void);
void tables_clear(void);

#endif
