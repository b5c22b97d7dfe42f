/* Assertions whose failures say enough to find the fault without another run. */
#ifndef TESTS_STAGES_CHECK_H
#define TESTS_STAGES_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdbool.h>
#include <stdlib.h>

/* The analyzer cannot see that fail_msg does not return. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg(__VA_ARGS__);                                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* For a call that takes a fault named why. */
#define REQUIRE_OK(call) REQUIRE((call) == COULOMB_OK, "%s: %s", #call, why.text)

/* Zeroed, and kept until free_arrays. So a test that fails leaks nothing. */
void *new_array(size_t count, size_t size);
void free_arrays(void);

/* Collects the values of one quantity. Set its name, and leave the rest zero. */
typedef struct tally {
    const char *name;
    int count, misses;
    struct {
        int index;
        double got, wanted, share; /* of the allowed error */
    } worst;
} tally;

void tally_add(tally *self, int index, double got, double wanted, double allowed);

/* Prints each one's worst value, and then fails if any has missed or is empty. */
void assert_tallies(const tally *each, int count);

#endif
