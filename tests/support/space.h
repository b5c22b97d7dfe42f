/* The memory that a suite's views lie in: the GPU's with the CUDA back end, or else the host's. */
#ifndef TESTS_SPACE_H
#define TESTS_SPACE_H

#include "tests/support/harness.h"

/* COULOMB_MEMORY_*. */
int32_t space_memory(void);

/* The suite's own, or NULL on the host. */
void *space_stream(void);

/* A copy of exactly that length, so that a sanitizer sees any access past it. */
void *space_array(const void *source, size_t bytes);
void space_copy(void *to, const void *from, size_t bytes);
void space_free(void *array);

#define VIEWS(...)                                                                                 \
    (&(coulomb_views){.size = sizeof(coulomb_views),                                               \
                      .memory = space_memory(),                                                    \
                      .stream = space_stream(),                                                    \
                      __VA_ARGS__})

#endif
