/* Widths and multipoles for the benchmark's water, of the sizes of the AMOEBA model's. */
#ifndef BENCH_SOURCES_H
#define BENCH_SOURCES_H

#include <stddef.h>
#include <stdint.h>

typedef enum source_kind { WIDTHS, DIPOLES, QUADRUPOLES, SOURCE_KINDS } source_kind;

size_t source_bytes(source_kind kind, size_t atoms, int32_t array_type);

/* The moments turn with the molecules, which are whole and in the order O, H, H. */
void source_fill(source_kind kind, size_t atoms, const double *positions, int32_t array_type,
                 void *out);

#endif
