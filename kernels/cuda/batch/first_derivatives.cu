/* The kernels of a batch with one direction. */
#include "kernels/cuda/batch/launches.cuh"

template void launch_sums<1>(const launches &);
