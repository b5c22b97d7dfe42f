/* What the harnesses share. scripts/fuzz builds and runs them. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless the property holds, so that libFuzzer keeps the input. */
#define REQUIRE(property) ((property) ? (void)0 : report_broken(#property, __FILE__, __LINE__))
_Noreturn void report_broken(const char *property, const char *file, int line);

/* The path of a file in memory that only its owner may read. The next call replaces its bytes. */
const char *file_holding(const void *bytes, size_t size);

#endif
