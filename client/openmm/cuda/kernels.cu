#include "kernels.h"

#include "../failure.h"

#include <algorithm>

namespace coulombd {
namespace {

constexpr int block_threads = 64;

/* A little short of 2^31, so that the other forces do not make the sum wrap round. */
constexpr double largest_force = 2.1e9;

template <class Real>
struct DeviceParticles {
    DeviceArrays arrays;

    __device__ Real position(int particle, int axis) const {
        return static_cast<const Real *>(arrays.posq)[4 * size_t(particle) + axis];
    }

    __device__ void add_force(int particle, int axis, Real value) const {
        const Real held = fmax(fmin(value, Real(largest_force)), Real(-largest_force));
        atomicAdd(&arrays.forces[particle + axis * size_t(arrays.padded_atoms)],
                  static_cast<unsigned long long>(llrint(held * Real(0x1p32))));
    }
};

template <class Real, class Energy>
__global__ void add_exceptions(const Exceptions all, const DeviceArrays arrays) {
    const int thread = blockIdx.x * block_threads + threadIdx.x;
    Energy energy = 0;
    for (int term = thread; term < all.terms(); term += gridDim.x * block_threads)
        energy += add_exception_term<Real>(all, term, DeviceParticles<Real>{arrays});
    if (arrays.energies)
        static_cast<Energy *>(arrays.energies)[thread] += energy;
}

__global__ void add_forces(const double *forces, const DeviceArrays arrays) {
    const int atom = blockIdx.x * block_threads + threadIdx.x;
    for (int axis = 0; axis < 3 && atom < arrays.atoms; axis++)
        DeviceParticles<double>{arrays}.add_force(atom, axis, forces[3 * size_t(atom) + axis]);
}

int blocks_for(int threads) {
    return (threads + block_threads - 1) / block_threads;
}

void check_launch() {
    const cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess)
        fail(std::string("cannot launch a kernel: ") + cudaGetErrorString(error));
}

} // namespace

void launch_exceptions(const Exceptions &all, const DeviceArrays &arrays) {
    if (all.terms() == 0)
        return;
    const auto kernel = arrays.has_double_positions  ? add_exceptions<double, double>
                        : arrays.has_double_energies ? add_exceptions<float, double>
                                                     : add_exceptions<float, float>;
    const int blocks = std::min(blocks_for(all.terms()), arrays.energy_count / block_threads);
    kernel<<<blocks, block_threads, 0, cudaStream_t(arrays.stream)>>>(all, arrays);
    check_launch();
}

void launch_add_forces(const double *forces, const DeviceArrays &arrays) {
    add_forces<<<blocks_for(arrays.atoms), block_threads, 0, cudaStream_t(arrays.stream)>>>(forces,
                                                                                            arrays);
    check_launch();
}

} // namespace coulombd
