/* The windows of the method esp, from their rungs. The prolate window is that of Ewald summation
 * with prolates (Liang et al. 2025, arXiv:2505.09727); the fitted ones come from tools/windows. */
#ifndef KERNELS_TABLES_WINDOW_H
#define KERNELS_TABLES_WINDOW_H

#include "kernels/tables/window_rungs.h"

/* Writes the table that window_at() reads. */
void window_of_rung(const window_rung *rung, double *coefficients);

/* Writes 1/W^2, W being the window's transform, for each wave number of an axis. */
void window_deconvolution(const window_rung *rung, int points, double *factor);

#endif
