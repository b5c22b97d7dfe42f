/* The window of smooth PME and of P3M: cardinal B-splines (Essmann et al. 1995, eq. 4.1). PME
 * divides by their moduli (eq. 4.4), and P3M sums over their aliases (see math/p3m.h). */
#ifndef KERNELS_TABLES_BSPLINE_H
#define KERNELS_TABLES_BSPLINE_H

/* Writes the table that window_at() reads. */
void bspline_window(int order, double *coefficients);

/* Writes |b(m)|^2 for each wave number of an axis with that many points. */
void bspline_deconvolution(int order, int points, double *factor);

/* Writes the table that optimal_weight() reads for such an axis. */
void bspline_aliases(int order, int points, double *table);

#endif
