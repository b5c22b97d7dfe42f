/* The function table of the module gpu_arrays. */
#include "kernels/cuda/runtime/pinning.h"
#include "kernels/cuda/runtime/sharing.h"
#include "kernels/cuda/runtime/views.h"

#include <stdlib.h>

/* A caller's stream is used only within its step, so copies have one of their own. */
typedef struct visitor {
    cuda_context context;
    cudaStream_t copies;
} visitor;

typedef struct pointer_facts {
    unsigned type; /* 0 if CUDA does not know the address */
    unsigned is_managed;
    int device;
    CUcontext owner; /* NULL for memory that belongs to the device */
    CUdeviceptr start;
    size_t bytes;
} pointer_facts;

static pointer_facts facts_of(const void *address) {
    pointer_facts facts = {0};
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&facts.type,  &facts.is_managed, &facts.device,
                       &facts.owner, &facts.start,      &facts.bytes};
    driver.cuPointerGetAttributes(sizeof asked / sizeof *asked, asked, answers,
                                  (CUdeviceptr)address);
    return facts;
}

/* The array's own context; or the current one if it is on the array's device; or that device's
 * primary one. */
static coulomb_status open_for(const void *array, cuda_context *self, fault *why) {
    const pointer_facts facts = facts_of(array);
    const bool is_placed = facts.type == CU_MEMORYTYPE_DEVICE && !facts.is_managed;
    CUcontext context = is_placed && facts.owner ? facts.owner : context_current();
    CUdevice current = 0;
    if (is_placed && !facts.owner && context &&
        (driver.cuCtxGetDevice(&current) != CUDA_SUCCESS || current != facts.device))
        context = NULL;
    return context_open(context, is_placed ? facts.device : 0, self, why);
}

static cudaStream_t copies_of(const cuda_context *context) {
    return ((const visitor *)context)->copies;
}

static coulomb_status open_stream(visitor *self, fault *why) {
    WORK_IN(&self->context);
    TRY_CUDA_MAKE(self->copies, cudaStreamCreateWithFlags(&self->copies, cudaStreamNonBlocking));
    return COULOMB_OK;
}

static void close_context(cuda_context *self) {
    if (copies_of(self)) {
        WORK_IN(self);
        cudaStreamDestroy(copies_of(self));
    }
    context_close(self);
    free(self);
}

static coulomb_status open_context(void *context, const void *array, cuda_context **out,
                                   fault *why) {
    TRY(context_find_driver(why));
    visitor *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    coulomb_status status = context ? context_open(context, 0, &self->context, why)
                                    : open_for(array, &self->context, why);
    if (status == COULOMB_OK)
        status = open_stream(self, why);
    if (status == COULOMB_OK)
        *out = &self->context;
    else
        close_context(&self->context);
    return status;
}

static bool is_on_device(cuda_context *self, const void *array) {
    WORK_IN(self);
    const pointer_facts facts = facts_of(array);
    return facts.type == CU_MEMORYTYPE_DEVICE || facts.is_managed;
}

/* A kernel that met any of these would end the whole context. */
static coulomb_status check_array(cuda_context *self, const char *name, const void *lowest,
                                  size_t bytes, fault *why) {
    WORK_IN(self);
    const pointer_facts facts = facts_of(lowest);
    if (facts.type != CU_MEMORYTYPE_DEVICE && !facts.is_managed)
        return FAIL(why, COULOMB_E_INVALID, "'%s' is given as device memory, but is %s", name,
                    facts.type ? "pinned host memory" : "host memory or no array");
    if (!facts.is_managed && facts.device != self->device)
        return FAIL(why, COULOMB_E_INVALID, "'%s' is on device %d, but the system uses device %d",
                    name, facts.device, self->device);
    if (!facts.is_managed && facts.owner && facts.owner != self->handle)
        return FAIL(why, COULOMB_E_INVALID,
                    "'%s' belongs to another CUDA context than the system uses", name);
    if ((CUdeviceptr)lowest + bytes > facts.start + facts.bytes &&
        facts_of((const char *)lowest + bytes - 1).type != facts.type) /* mappings may adjoin */
        return FAIL(why, COULOMB_E_INVALID, "'%s' reaches past the end of its allocation", name);
    return COULOMB_OK;
}

static coulomb_status check_stream(cuda_context *self, void *stream, fault *why) {
    WORK_IN(self);
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY_CUDA(cudaStreamIsCapturing(stream, &capture));
    if (capture != cudaStreamCaptureStatusNone)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "the stream is capturing a graph, which cannot hold a step's checks");
    CUcontext owner = NULL;
    TRY_DRIVER(cuStreamGetCtx(stream, &owner));
    return owner == self->handle
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID,
                      "the stream belongs to another device or CUDA context than the system uses");
}

static void release(cuda_context *self, void *memory) {
    WORK_IN(self);
    cudaFree(memory);
}

static coulomb_status allocate(cuda_context *self, size_t bytes, void **zeroed, fault *why) {
    WORK_IN(self);
    TRY_CUDA_MAKE(*zeroed, cudaMalloc(zeroed, bytes));
    TRY_CUDA(cudaMemsetAsync(*zeroed, 0, bytes, copies_of(self)));
    TRY_CUDA(cudaStreamSynchronize(copies_of(self)));
    return COULOMB_OK;
}

static coulomb_status map(cuda_context *self, int fd, size_t bytes, shared_block *out, fault *why) {
    WORK_IN(self);
    return sharing_map(self, fd, bytes, out, why);
}

static void unmap(cuda_context *self, shared_block *block) {
    WORK_IN(self);
    sharing_unmap(block);
}

static coulomb_status copy(cuda_context *self, void *on_device, void *on_host, size_t bytes,
                           bool is_upload, fault *why) {
    WORK_IN(self);
    TRY_CUDA(copy_pinned(on_device, on_host, bytes,
                         is_upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                         copies_of(self)));
    TRY_CUDA(cudaStreamSynchronize(copies_of(self)));
    return COULOMB_OK;
}

static coulomb_status copy_after(cuda_context *self, void *stream, void *to, const void *from,
                                 size_t bytes, fault *why) {
    WORK_IN(self);
    TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    TRY_CUDA(cudaStreamSynchronize(stream));
    return COULOMB_OK;
}

__attribute__((visibility("default"))) const gpu_array_calls coulombd_gpu_arrays = {
    .version = COULOMB_VERSION,
    .open = open_context,
    .close = close_context,
    .is_on_device = is_on_device,
    .check_array = check_array,
    .check_stream = check_stream,
    .allocate = allocate,
    .release = release,
    .map = map,
    .unmap = unmap,
    .copy = copy,
    .copy_after = copy_after,
    .import_views = views_import,
    .export_views = views_export,
};
