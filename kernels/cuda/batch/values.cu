/* The kernels of a batch without directions. */
#include "kernels/cuda/batch/launches.cuh"

template void launch_sums<0>(const launches &);
