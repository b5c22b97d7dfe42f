/* Logs each kernel that a CUDA program runs, in graphs too, as "START DURATION NAME" in the new
 * file $COULOMB_TRACE. Times are nanoseconds of the monotonic clock, as in the benchmark's
 * window_ns. The driver loads this module when $CUDA_INJECTION64_PATH names it. */
#include <cupti.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BUFFER_BYTES = 4 << 20 };

static FILE *trace;
static uint64_t to_monotonic; /* added to CUPTI's times, modulo 2^64 */

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI write_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                  size_t filled) {
    (void)context, (void)stream, (void)bytes;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
        /* Newer versions of the record only append to this one. */
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->start &&
            kernel->end >= kernel->start)
            fprintf(trace, "%" PRIu64 " %" PRIu64 " %s\n", kernel->start + to_monotonic,
                    kernel->end - kernel->start, kernel->name);
    }
    fflush(trace);
    free(buffer);
}

static void write_the_rest(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static CUptiResult start_tracing(void) {
    CUptiResult result = cuptiActivityRegisterCallbacks(lend_buffer, write_buffer);
    if (result == CUPTI_SUCCESS) /* the plain kind of record would serialise the kernels */
        result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    uint64_t theirs = 0;
    if (result == CUPTI_SUCCESS)
        result = cuptiGetTimestamp(&theirs);
    struct timespec ours;
    clock_gettime(CLOCK_MONOTONIC, &ours);
    to_monotonic = (uint64_t)ours.tv_sec * 1000000000 + (uint64_t)ours.tv_nsec - theirs;
    return result;
}

/* The driver's entry point. The program runs on whether or not it can be traced. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *path = getenv("COULOMB_TRACE");
    if (trace || !path)
        return 1;
    trace = fopen(path, "wxe"); /* fft-compiler inherits the variable, and must not truncate it */
    if (!trace) {
        if (errno != EEXIST)
            perror(path);
        return 1;
    }
    const CUptiResult result = start_tracing();
    if (result == CUPTI_SUCCESS)
        atexit(write_the_rest);
    else
        fprintf(stderr, "cannot trace kernels: CUPTI's error %d\n", (int)result);
    return 1;
}
