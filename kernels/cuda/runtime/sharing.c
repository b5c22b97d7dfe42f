#include "kernels/cuda/runtime/sharing.h"

#include <unistd.h>

static const CUmemAllocationHandleType by_descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

static CUmemLocation location_of(const cuda_context *context) {
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device};
}

static CUmemAllocationProp kind_of(const cuda_context *context) {
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .requestedHandleTypes = by_descriptor,
                                 .location = location_of(context)};
}

coulomb_status sharing_round_up(const cuda_context *context, size_t *bytes, fault *why) {
    const CUmemAllocationProp kind = kind_of(context);
    size_t granule = 1;
    TRY_DRIVER(cuMemGetAllocationGranularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    *bytes = (*bytes / granule + 1) * granule;
    return COULOMB_OK;
}

/* Takes the handle: the mapping alone then holds the memory. */
static coulomb_status map(const cuda_context *context, CUmemGenericAllocationHandle memory,
                          size_t bytes, shared_block *out, fault *why) {
    const CUmemAccessDesc access = {location_of(context), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base = 0;
    CUresult result = driver.cuMemAddressReserve(&base, bytes, 0, 0, 0);
    const bool is_reserved = result == CUDA_SUCCESS;
    if (is_reserved)
        result = driver.cuMemMap(base, bytes, 0, memory, 0);
    const bool is_mapped = result == CUDA_SUCCESS;
    if (is_mapped)
        result = driver.cuMemSetAccess(base, bytes, &access, 1);
    driver.cuMemRelease(memory);
    if (result == CUDA_SUCCESS) {
        *out = (shared_block){(void *)base, bytes}; /* NOLINT(performance-no-int-to-ptr) */
        return COULOMB_OK;
    }
    if (is_mapped)
        driver.cuMemUnmap(base, bytes);
    if (is_reserved)
        driver.cuMemAddressFree(base, bytes);
    return cuda_status((cudaError_t)result, "cuMemMap", why);
}

coulomb_status sharing_create(const cuda_context *context, size_t bytes, shared_block *out, int *fd,
                              fault *why) {
    const CUmemAllocationProp kind = kind_of(context);
    CUmemGenericAllocationHandle memory = 0;
    TRY_DRIVER(cuMemCreate(&memory, bytes, &kind, 0));
    const CUresult exported = driver.cuMemExportToShareableHandle(fd, memory, by_descriptor, 0);
    if (exported != CUDA_SUCCESS) {
        driver.cuMemRelease(memory);
        return cuda_status((cudaError_t)exported, "cuMemExportToShareableHandle", why);
    }
    const coulomb_status status = map(context, memory, bytes, out, why);
    if (status != COULOMB_OK)
        close(*fd);
    return status;
}

coulomb_status sharing_map(const cuda_context *context, int fd, size_t bytes, shared_block *out,
                           fault *why) {
    CUmemGenericAllocationHandle memory = 0;
    void *descriptor = (void *)(intptr_t)fd; /* NOLINT(performance-no-int-to-ptr) */
    TRY_DRIVER(cuMemImportFromShareableHandle(&memory, descriptor, by_descriptor));
    return map(context, memory, bytes, out, why);
}

void sharing_unmap(shared_block *block) {
    driver.cuMemUnmap((CUdeviceptr)block->base, block->bytes);
    driver.cuMemAddressFree((CUdeviceptr)block->base, block->bytes);
    *block = (shared_block){0};
}
