/* The scheduler's policy, against a model of a GPU with strict priorities. */
#include "server/scheduler/scheduler.h"
#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CLIENTS = 160 };

static const double tick = 2e-6, launch_latency = 22e-6;

typedef struct client {
    flow turns;
    demand work;
    double pause;   /* its own work between steps */
    double arrival; /* of its next step */
    double left;    /* of the GPU's time, in the running step */
    double begin;   /* at which that reaches the GPU */
    double asked, longest_step;
    long steps;
} client;

typedef struct machine {
    scheduler policy;
    bool ignores_policy;
    client of[MOST_CLIENTS];
    int clients;
    double now, busy;
} machine;

static const demand w3k = {8e-6, 0}, w24k = {35e-6, 1}, w96k = {140e-6, 2}, w1m = {1200e-6, 4};

static machine *new_machine(void) {
    static machine only;
    only = (machine){.now = 1};
    return &only;
}

static client *add(machine *self, int count, demand work, double pause) {
    for (int n = 0; n < count; n++, self->clients++)
        self->of[self->clients] =
            (client){.work = work, .pause = pause, .arrival = self->now + 37e-6 * self->clients};
    return &self->of[self->clients - 1];
}

static void start(const machine *self, client *each) {
    each->left = each->work.seconds;
    each->begin = self->now + launch_latency;
    each->turns.state = FLOW_RUNNING;
}

/* The work of the lowest rank shares the GPU, and the rest gets none. */
static void compute(machine *self) {
    int rank = RANKS, sharing = 0;
    for (const client *each = self->of; each < self->of + self->clients; each++)
        if (each->left > 0 && each->begin <= self->now && each->work.rank <= rank) {
            sharing = each->work.rank == rank ? sharing + 1 : 1;
            rank = each->work.rank;
        }
    self->busy += sharing ? tick : 0;
    for (client *each = self->of; each < self->of + self->clients && sharing; each++)
        if (each->left > 0 && each->begin <= self->now && each->work.rank == rank)
            each->left -= tick / sharing;
}

static void attend(machine *self, client *each) {
    if (each->turns.state == FLOW_RUNNING && each->left <= 0) {
        if (self->ignores_policy)
            each->turns.state = FLOW_IDLE;
        else
            scheduler_end_turn(&self->policy, &each->turns, self->now);
        each->steps++;
        each->longest_step = fmax(each->longest_step, self->now - each->asked);
        each->arrival = self->now + each->pause;
    }
    if (each->arrival > self->now)
        return;
    each->arrival = INFINITY;
    each->asked = self->now;
    if (self->ignores_policy)
        start(self, each);
    else
        scheduler_ask(&self->policy, &each->turns, each->work, self->now);
}

static void run(machine *self, double seconds) {
    self->busy = 0;
    for (int c = 0; c < self->clients; c++)
        self->of[c].steps = 0;
    for (const double end = self->now + seconds; self->now < end; self->now += tick) {
        for (int c = 0; c < self->clients; c++)
            attend(self, &self->of[c]);
        for (flow *next; (next = scheduler_next(&self->policy, self->now));)
            start(self, (client *)next);
        compute(self);
    }
}

static double step_alone(const client *each) {
    return each->work.seconds + launch_latency + each->pause + 2 * tick;
}

/* How much slower the worst off is than with 1/N of its rate alone. */
static double worst_slowness(machine *self) {
    double slowest = 0, worst = 0;
    for (int c = 0; c < self->clients; c++)
        slowest = fmax(slowest, self->clients * step_alone(&self->of[c]));
    const double seconds = fmax(8 * slowest, 0.03);
    run(self, seconds / 2);
    run(self, seconds);
    for (const client *each = self->of; each < self->of + self->clients; each++)
        worst = fmax(worst, seconds / (double)each->steps / step_alone(each) / self->clients);
    return worst;
}

TEST(priorities_alone_starve_a_large_system) {
    machine *gpu = new_machine();
    gpu->ignores_policy = true;
    add(gpu, 12, w3k, 0);
    add(gpu, 1, w96k, 0);
    assert_true(worst_slowness(gpu) > 10);
}

TEST(each_of_two_sizes_keeps_its_share) {
    const demand sizes[] = {w3k, w24k, w96k, w1m, {5e-3, 4}};
    const int counts[][2] = {{1, 1}, {12, 1}, {1, 4}, {8, 8}};
    for (int small = 0; small < 5; small++)
        for (int large = small; large < 5; large++)
            for (int n = 0; n < 4; n++) {
                machine *gpu = new_machine();
                name_case("%d of size %d, %d of size %d", counts[n][0], small, counts[n][1], large);
                add(gpu, counts[n][0], sizes[small], 0);
                add(gpu, counts[n][1], sizes[large], 0);
                assert_at_most(worst_slowness(gpu), 1.3);
            }
}

TEST(random_crowds_keep_their_shares) {
    srand48(16);
    for (int crowd = 0; crowd < 30; crowd++) {
        machine *gpu = new_machine();
        name_case("crowd %d", crowd);
        for (int groups = 2 + (int)(3 * drand48()); groups > 0; groups--) {
            const double log4 = 4.6 * drand48() - 0.7;
            const demand work = {18e-6 * pow(4, log4), (int)fmax(ceil(log4), 0)};
            add(gpu, (int)pow(9, drand48()), work, drand48() < 0.7 ? 0 : work.seconds * drand48());
        }
        assert_at_most(worst_slowness(gpu), 1.5);
    }
}

TEST(the_gpu_stays_full) {
    const demand sizes[] = {w3k, w24k, w96k, w1m};
    for (int size = 0; size < 4; size++) {
        machine *gpu = new_machine();
        add(gpu, 16, sizes[size], 0);
        add(gpu, 1, sizes[3 - size], 0);
        run(gpu, 0.1);
        assert_true(gpu->busy > 0.097);
    }
}

TEST(small_steps_stay_quick_beside_large_ones) {
    machine *gpu = new_machine();
    add(gpu, 2, w1m, 0);
    const client *small = add(gpu, 1, w3k, 0);
    run(gpu, 0.1);
    assert_at_most(small->longest_step, 1.2 * step_alone(small));
}

TEST(a_newcomer_is_served_at_once_in_any_crowd) {
    const demand sizes[] = {w3k, w24k, w96k, w1m}, trial = {200e-6, 1};
    for (int size = 0; size < 4; size++) {
        machine *gpu = new_machine();
        name_case("size %d", size);
        add(gpu, 64, sizes[size], 0);
        run(gpu, 0.05);
        client *newcomer = add(gpu, 1, trial, 500e-6);
        newcomer->turns.comes_in_bursts = true;
        run(gpu, 0.3);
        assert_true(newcomer->steps >= 20);
    }
}

/* Each of them keeps within its share, and few are busy at any one time. */
TEST(many_occasional_clients_starve_nobody) {
    machine *gpu = new_machine();
    const client *large = add(gpu, 1, (demand){300e-6, 3}, 0);
    add(gpu, MOST_CLIENTS - 1, (demand){250e-6, 2}, 25e-3);
    run(gpu, 0.4);
    assert_true(large->steps > 4);
    assert_at_most(large->longest_step, 1.5 * MOST_CLIENTS * step_alone(large));
}

TEST(time_alone_is_neither_saved_up_nor_held_against_a_client) {
    machine *gpu = new_machine();
    client *early = add(gpu, 1, w24k, 0), *late = add(gpu, 8, w3k, 0) - 7;
    for (int n = 0; n < 8; n++)
        late[n].arrival += 0.3;
    run(gpu, 0.3);
    early->longest_step = 0;
    run(gpu, 0.1);
    assert_at_most(early->longest_step, 1.5 * 9 * step_alone(early));
    assert_at_most(late->longest_step, 1.5 * 9 * step_alone(late));
}

TEST(a_flow_that_has_gone_is_forgotten) {
    scheduler policy = {0};
    flow stays = {0}, goes = {0};
    scheduler_ask(&policy, &goes, w1m, 1);
    assert_ptr_equal(scheduler_next(&policy, 1), &goes);
    scheduler_ask(&policy, &stays, w3k, 1);
    scheduler_end_turn(&policy, &goes, 1);
    scheduler_forget(&policy, &goes);
    scheduler_forget(&policy, &goes);
    assert_int_equal(policy.busy_count, 1);
    assert_ptr_equal(scheduler_next(&policy, 1), &stays);
    assert_null(scheduler_next(&policy, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(priorities_alone_starve_a_large_system),
        cmocka_unit_test(each_of_two_sizes_keeps_its_share),
        cmocka_unit_test(random_crowds_keep_their_shares),
        cmocka_unit_test(the_gpu_stays_full),
        cmocka_unit_test(small_steps_stay_quick_beside_large_ones),
        cmocka_unit_test(a_newcomer_is_served_at_once_in_any_crowd),
        cmocka_unit_test(many_occasional_clients_starve_nobody),
        cmocka_unit_test(time_alone_is_neither_saved_up_nor_held_against_a_client),
        cmocka_unit_test(a_flow_that_has_gone_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
