/* The kernels of a batch with two directions. */
#include "kernels/cuda/batch/launches.cuh"

template void launch_sums<2>(const launches &);
