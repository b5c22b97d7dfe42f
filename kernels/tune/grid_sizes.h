/* Which grids the FFT libraries do fast. Timed with cuFFT on an H100, on cubes up to 256. */
#ifndef KERNELS_TUNE_GRID_SIZES_H
#define KERNELS_TUNE_GRID_SIZES_H

/* The first from that size on. */
int grid_fast_edge(double least);

/* A point's cost over that on the best grids. */
double grid_slowness(const int grid[3]);

#endif
