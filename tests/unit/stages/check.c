#include "tests/unit/stages/check.h"

#include <math.h>

static void *arrays[256];
static size_t array_count;

void *new_array(size_t count, size_t size) {
    REQUIRE(array_count < sizeof arrays / sizeof *arrays, "%zu arrays are too many", array_count);
    void *array = arrays[array_count++] = calloc(count, size);
    REQUIRE(array, "no memory for %zu elements", count);
    return array;
}

void free_arrays(void) {
    while (array_count)
        free(arrays[--array_count]);
}

void tally_add(tally *self, int index, double got, double wanted, double allowed) {
    const double ratio = got == wanted ? 0 : fabs(got - wanted) / allowed;
    const double share = isnan(ratio) ? INFINITY : ratio;
    self->count++;
    self->misses += share > 1;
    if (share < self->worst.share)
        return;
    self->worst.index = index;
    self->worst.got = got;
    self->worst.wanted = wanted;
    self->worst.share = share;
}

void assert_tallies(const tally *each, int count) {
    int failures = 0;
    for (const tally *own = each; own < each + count; own++) {
        print_message("  %s: %.2g of the allowed error\n", own->name, own->worst.share);
        if (own->misses)
            print_message("    %d of %d miss; [%d] is %.17g and not %.17g, a ratio of %.9g\n",
                          own->misses, own->count, own->worst.index, own->worst.got,
                          own->worst.wanted, own->worst.got / own->worst.wanted);
        failures += own->misses || !own->count;
    }
    REQUIRE(!failures, "%d of these %d quantities are wrong", failures, count);
}
