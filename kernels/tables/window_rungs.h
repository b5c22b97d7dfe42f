/* The mesh windows of method esp: for each split and order, a ladder of finer and finer meshes with
 * falling errors. tools/windows fits and checks them.
 *
 * The unit of length L is r_c for the prolate split and 1/alpha for the Gaussian. On a cubic mesh
 * of a rung's fineness, unit charges placed at random with density n have an RMS force error of
 * error * sqrt(n / L). That is the total for the prolate split, and the mesh's part alone for the
 * Gaussian. It leaves out a charge's force on itself, which does not grow with n. Small even
 * meshes, of about ten points or fewer, can have up to 2.5 times the error.
 *
 * A fitted window is even, continuous and zero at its ends, and its weights sum to 1, all to the
 * digits printed. Row P - 1 - j is row j with the offset negated. A plain window's weights do not
 * sum to 1, so its error grows with the cell: it is stated for an edge of 32 L. */
#ifndef KERNELS_TABLES_WINDOW_RUNGS_H
#define KERNELS_TABLES_WINDOW_RUNGS_H

typedef struct window_rung {
    int order;          /* P */
    double fineness;    /* mesh points per L */
    double bandwidth;   /* c of the prolate split, a multiple of 1/16; 0 for the Gaussian */
    double error;       /* as defined above */
    double prolate;     /* if not 0, the window is plain: psi(2x/P) of this bandwidth, a multiple of
                         * 1/16, and half is NULL */
    const double *half; /* the first (P + 1) / 2 rows of the table that window_at() reads, of P + 1
                         * coefficients each */
} window_rung;

/* Sorted by split (prolate first), then by order, then by rising fineness. */
extern const window_rung window_rungs[];
extern const int window_rung_count;

#endif
