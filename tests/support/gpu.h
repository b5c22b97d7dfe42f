/* A caller's side of CUDA, for the tests and the benchmark. It loads the driver by itself, so they
 * build without the toolkit. */
#ifndef TESTS_GPU_H
#define TESTS_GPU_H

#include <stdbool.h>
#include <stddef.h>

/* Makes device 0's primary context current, unless the thread has one. False without a GPU. */
bool gpu_start(void);

/* Calls the driver's function of that name, all of whose arguments are integers or pointers. */
#define GPU_STATUS(name, first, ...)                                                               \
    ((int (*)(__typeof__(first), ...))gpu_function(name))(first, ##__VA_ARGS__)
void (*gpu_function(const char *name))(void);

/* The same, but it ends the program if the call fails. So do the rest. */
#define GPU(name, ...) gpu_require(GPU_STATUS(name, __VA_ARGS__), name)
void gpu_require(int status, const char *name);

/* Exactly that long, and a copy of the source unless that is NULL. */
void *gpu_array(const void *source, size_t bytes);
void gpu_free(void *array);

/* Either way. It has ended when this returns. */
void gpu_copy(void *to, const void *from, size_t bytes);

/* It does not wait for the default stream. */
void *gpu_stream(void);

#endif
