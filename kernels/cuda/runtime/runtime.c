#include "kernels/cuda/runtime/runtime.h"

#include "kernels/cuda/device_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Freed buffers up to this much stay in the pool, so that planning need not ask the driver. */
static const uint64_t pool_keeps_bytes = 256 << 20;

/* Before this CUDA, a graph cannot start a kernel early. */
static const int early_starts_version = 12030;

static device_traits traits;

device_traits runtime_traits(void) {
    return traits;
}

static int device_in_use, least_urgent, most_urgent;
static cudaMemPool_t pool;
static uint64_t memory_bytes;
static atomic_bool broken;

/* After these, CUDA serves only a new process. */
static bool is_fatal(cudaError_t error) {
    static const int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911, 999};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if ((int)error == fatal[i])
            return true;
    return false;
}

coulomb_status cuda_status(cudaError_t error, const char *call, fault *why) {
    if (error == cudaSuccess)
        return COULOMB_OK;
    cudaGetLastError(); /* or the next launch would report it again */
    if (is_fatal(error))
        broken = true;
    if (error == cudaErrorMemoryAllocation)
        return FAIL(why, COULOMB_E_MEMORY, "out of GPU or pinned memory");
    return FAIL(why, COULOMB_E_DEVICE, "%s (%.*s)", cudaGetErrorString(error),
                (int)strcspn(call, "("), call);
}

coulomb_status runtime_open(int device, engine_info *info, fault *why) {
    int devices = 0;
    fault absent;
    if (cuda_status(cudaGetDeviceCount(&devices), "cudaGetDeviceCount", &absent) != COULOMB_OK)
        return FAIL(why, COULOMB_E_DEVICE, "no usable CUDA device: %.300s", absent.text);
    if (device >= devices)
        return FAIL(why, COULOMB_E_DEVICE, "there is no CUDA device %d; this machine has %d",
                    device, devices);
    device_in_use = device;
    TRY_CUDA(cudaSetDevice(device));
    int capability = 0;
    TRY_CUDA(get_kernels_target(&capability));

    struct cudaDeviceProp properties;
    uint64_t kept = pool_keeps_bytes;
    TRY_CUDA(cudaGetDeviceProperties(&properties, device));
    TRY_CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
    TRY_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    if (!properties.canUseHostPointerForRegisteredMem) /* pinned pieces would lie apart */
        return FAIL(why, COULOMB_E_DEVICE, "%.200s cannot use host addresses for pinned memory",
                    properties.name);
    TRY_CUDA(cudaDeviceGetStreamPriorityRange(&least_urgent, &most_urgent));
    int driver = 0;
    TRY_CUDA(cudaDriverGetVersion(&driver));
    traits.shared_bytes = (int)properties.sharedMemPerBlockOptin;
    const char *serial = getenv("COULOMB_SERIAL_KERNELS");
    traits.is_serial = serial && strcmp(serial, "1") == 0;
    traits.starts_early = capability >= 90 && !traits.is_serial && driver >= early_starts_version &&
                          CUDART_VERSION >= early_starts_version;
    memory_bytes = info->capacity_bytes = properties.totalGlobalMem;
    snprintf(info->device, sizeof info->device, "%.120s", properties.name);
    info->needs_polling = true;
    return COULOMB_OK;
}

void runtime_enter(void) {
    static _Thread_local bool entered;
    if (!entered)
        entered = cudaSetDevice(device_in_use) == cudaSuccess;
}

int runtime_device(void) {
    return device_in_use;
}

int runtime_priority(int rank) {
    const int wanted = least_urgent - (RANKS - 1 - rank);
    return wanted > most_urgent ? wanted : most_urgent;
}

void runtime_trim_pool(void) {
    cudaMemPoolTrimTo(pool, 0);
}

bool runtime_is_broken(void) {
    return broken;
}

uint64_t runtime_memory_bytes(void) {
    return memory_bytes;
}
