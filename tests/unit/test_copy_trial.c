/* Whether a caller copies with helpers or alone, against a model of its whole cycle. */
#include "client/lib/copy_trial.h"
#include "tests/support/harness.h"
#include "tests/support/sample.h"

enum { SMALL = 1152000, LARGE = 48000000 }; /* in and out, for 24,000 and a million atoms */

typedef struct caller {
    size_t bytes;
    double helped_seconds, lone_seconds;
    int systems; /* in flight together, so its own work comes before the first one's end */
    int first_handle;

    copy_trial trial;
    double now;
} caller;

static const char handles[16];

/* Returns the share of the cycles that were alone. Some cycles search, and a few write output. */
static double share_alone(caller *self, int cycles) {
    int alone = 0;
    for (int n = 0; n < cycles; n++) {
        alone += self->trial.is_alone;
        const double usual = self->trial.is_alone ? self->lone_seconds : self->helped_seconds;
        self->now +=
            usual * uniform(0.98, 1.02) + (n % 6 == 0 ? 0.2 * usual : 0) + (n % 101 == 0 ? 0.1 : 0);
        for (int s = 0; s < self->systems; s++) {
            self->now += self->trial.is_alone ? 2e-6 : 1e-6;
            trial_end_step(&self->trial, handles + self->first_handle + s, self->bytes, self->now);
        }
    }
    return (double)alone / cycles;
}

TEST(the_faster_way_takes_nearly_all_cycles) {
    seed_random(1);
    for (int systems = 1; systems <= 8; systems++) {
        name_case("%d systems", systems);
        assert_true(share_alone(&(caller){SMALL, 215e-6, 170e-6, .systems = systems}, 30000) >
                    0.98);
        assert_at_most(share_alone(&(caller){SMALL, 95e-6, 118e-6, .systems = systems}, 30000),
                       0.003);
    }
}

TEST(helpers_stay_where_the_callers_work_hides_the_difference) {
    seed_random(2);
    assert_at_most(share_alone(&(caller){SMALL, 20e-3, 20e-3, .systems = 1}, 30000), 0.003);
}

TEST(a_caller_that_changes_its_ways_is_followed) {
    seed_random(3);
    caller changing = {SMALL, 215e-6, 170e-6, .systems = 1};
    for (int phase = 0; phase < 4; phase++) {
        changing.first_handle = phase / 2;
        changing.lone_seconds = phase % 2 ? 300e-6 : 170e-6;
        share_alone(&changing, 14000);
        const double share = share_alone(&changing, 30000);
        assert_at_most(phase % 2 ? share : 1 - share, 0.003);
    }
}

TEST(arrays_too_large_for_caches_always_get_helpers) {
    caller growing = {SMALL, 215e-6, 170e-6, .systems = 1};
    share_alone(&growing, 1000);
    growing.bytes = LARGE;
    share_alone(&growing, 1);
    assert_true(share_alone(&growing, 30000) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_way_takes_nearly_all_cycles),
        cmocka_unit_test(helpers_stay_where_the_callers_work_hides_the_difference),
        cmocka_unit_test(a_caller_that_changes_its_ways_is_followed),
        cmocka_unit_test(arrays_too_large_for_caches_always_get_helpers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
