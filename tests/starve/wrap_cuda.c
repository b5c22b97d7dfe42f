/* What the CUDA module takes from the runtime, by way of the ledger. */
#include "tests/starve/ledger.h"

#include <cuda_runtime_api.h>

/* Reads the handle only once the call has succeeded. */
#define RETURN_TAKEN(kind, handle, call)                                                           \
    const cudaError_t error = ledger_refuses(CALLER) ? cudaErrorMemoryAllocation : (call);         \
    if (error == cudaSuccess)                                                                      \
        ledger_enter(kind, handle, CALLER);                                                        \
    return error

WRAP(cudaError_t, cudaMallocFromPoolAsync, void **out, size_t size, cudaMemPool_t pool,
     cudaStream_t stream) {
    RETURN_TAKEN(HELD_DEVICE_MEMORY, *out, cudaMallocFromPoolAsync(out, size, pool, stream));
}

WRAP(cudaError_t, cudaFreeAsync, void *memory, cudaStream_t stream) {
    ledger_strike(HELD_DEVICE_MEMORY, memory);
    return cudaFreeAsync(memory, stream);
}

WRAP(cudaError_t, cudaHostAlloc, void **out, size_t size, unsigned flags) {
    RETURN_TAKEN(HELD_PINNED_MEMORY, *out, cudaHostAlloc(out, size, flags));
}

WRAP(cudaError_t, cudaFreeHost, void *memory) {
    ledger_strike(HELD_PINNED_MEMORY, memory);
    return cudaFreeHost(memory);
}

WRAP(cudaError_t, cudaHostRegister, void *memory, size_t size, unsigned flags) {
    RETURN_TAKEN(HELD_REGISTRATION, memory, cudaHostRegister(memory, size, flags));
}

WRAP(cudaError_t, cudaHostUnregister, void *memory) {
    ledger_strike(HELD_REGISTRATION, memory);
    return cudaHostUnregister(memory);
}

WRAP(cudaError_t, cudaStreamCreateWithPriority, cudaStream_t *out, unsigned flags, int priority) {
    RETURN_TAKEN(HELD_STREAM, *out, cudaStreamCreateWithPriority(out, flags, priority));
}

WRAP(cudaError_t, cudaStreamDestroy, cudaStream_t stream) {
    ledger_strike(HELD_STREAM, stream);
    return cudaStreamDestroy(stream);
}

WRAP(cudaError_t, cudaEventCreateWithFlags, cudaEvent_t *out, unsigned flags) {
    RETURN_TAKEN(HELD_EVENT, *out, cudaEventCreateWithFlags(out, flags));
}

WRAP(cudaError_t, cudaEventDestroy, cudaEvent_t event) {
    ledger_strike(HELD_EVENT, event);
    return cudaEventDestroy(event);
}

/* A capture that fails has ended all the same, and leaves no graph. */
WRAP(cudaError_t, cudaStreamEndCapture, cudaStream_t stream, cudaGraph_t *out) {
    const cudaError_t error = cudaStreamEndCapture(stream, out);
    if (error != cudaSuccess)
        return error;
    if (ledger_refuses(CALLER)) {
        cudaGraphDestroy(*out);
        *out = NULL;
        return cudaErrorMemoryAllocation;
    }
    ledger_enter(HELD_GRAPH, *out, CALLER);
    return cudaSuccess;
}

WRAP(cudaError_t, cudaGraphDestroy, cudaGraph_t graph) {
    ledger_strike(HELD_GRAPH, graph);
    return cudaGraphDestroy(graph);
}

WRAP(cudaError_t, cudaGraphInstantiate, cudaGraphExec_t *out, cudaGraph_t graph,
     unsigned long long flags) {
    RETURN_TAKEN(HELD_EXECUTABLE_GRAPH, *out, cudaGraphInstantiate(out, graph, flags));
}

WRAP(cudaError_t, cudaGraphUpload, cudaGraphExec_t graph, cudaStream_t stream) {
    return ledger_refuses(CALLER) ? cudaErrorMemoryAllocation : cudaGraphUpload(graph, stream);
}

WRAP(cudaError_t, cudaGraphExecDestroy, cudaGraphExec_t graph) {
    ledger_strike(HELD_EXECUTABLE_GRAPH, graph);
    return cudaGraphExecDestroy(graph);
}
