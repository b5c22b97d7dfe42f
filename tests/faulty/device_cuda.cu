#include "tests/faulty/device.h"

#include <mutex>
#include <vector>

namespace {

__global__ void write_to(int *address) {
    *address = 1;
}

} // namespace

coulomb_status device_break(bool waits, fault *) {
    write_to<<<1, 1, 0, cudaStreamPerThread>>>(reinterpret_cast<int *>(256));
    if (waits)
        cudaStreamSynchronize(cudaStreamPerThread);
    return COULOMB_OK;
}

coulomb_status device_fill(bool is_full, fault *) {
    static std::mutex lock;
    static std::vector<void *> blocks;
    const std::lock_guard<std::mutex> guard(lock);
    for (size_t bytes = size_t(1) << 36; is_full && bytes >= 1 << 20; bytes /= 2)
        for (void *block; cudaMalloc(&block, bytes) == cudaSuccess;)
            blocks.push_back(block);
    for (; !is_full && !blocks.empty(); blocks.pop_back())
        cudaFree(blocks.back());
    return COULOMB_OK;
}

bool device_pretends_to_be_broken(void) {
    return false;
}
