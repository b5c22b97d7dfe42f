/* Clients and daemons are killed at random under load. COULOMB_SOAK=full gives the real sizes,
 * which take minutes, and also holds recoveries to their time. */
#include "protocol/model/clock.h"
#include "tests/faulty/cues.h"
#include "tests/support/holdings.h"
#include "tests/support/keys.h"
#include "tests/support/pile.h"
#include "tests/support/supervisor.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FULL_CLIENTS = 64, VICTIMS_AT_ONCE = 8, MOST_CLIENTS = FULL_CLIENTS + VICTIMS_AT_ONCE };
enum { FRAMES = 3, CARRIERS = 3 };
enum { CONNECTING, CREATING, STEPPING, BATCHING, LEAVING, PHASES };

static const double most_recovery_seconds = 3;

/* In memory that all the processes share. */
typedef struct board {
    atomic_bool is_over;
    atomic_int failures;
    atomic_long steps[MOST_CLIENTS];
    atomic_int phase[VICTIMS_AT_ONCE];
    atomic_int recoveries[MOST_CLIENTS];
    _Atomic double recovered_at[MOST_CLIENTS];
} board;

static bool is_full;
static board *shared;
static char endpoints[CARRIERS][64] = {"unix:own", "ipc://own.ipc"};
static sample frames[FRAMES], ions;
static outputs exact[FRAMES], got;

static void insist(bool is_well, const char *what) {
    if (is_well)
        return;
    fprintf(stderr, "a client failed in %s: %s\n", what, coulomb_last_error());
    shared->failures++;
    _exit(1);
}

static coulomb_connection *join(int number, uint32_t flags) {
    coulomb_connection *connection = NULL;
    insist(coulomb_connect(CONNECT(.endpoint = endpoints[number % CARRIERS], .flags = flags,
                                   .key_file = "alice.key", .server_key_file = "daemon.pub"),
                           &connection) == COULOMB_OK,
           "connecting");
    return connection;
}

static coulomb_system *make(coulomb_connection *connection, const sample *system,
                            const coulomb_options *options) {
    const coulomb_description description = sample_description(system);
    coulomb_system *resident = NULL;
    insist(coulomb_create(connection, &description, options, &resident) == COULOMB_OK, "creating");
    return resident;
}

static void step_and_check(coulomb_system *resident, long step) {
    const sample *frame = &frames[step % FRAMES];
    insist(step_all(resident, frame, &got) == COULOMB_OK, "stepping");
    insist(force_error(frame, &got, &exact[step % FRAMES]) <= 1e-4, "its forces");
}

static void be_steady(int number) {
    coulomb_system *resident = make(join(number, COULOMB_CONNECT_NO_RECOVERY), frames, NULL);
    for (; !shared->is_over; usleep(is_full && strcmp(world.backend, "cuda") == 0 ? 1000 : 20000))
        step_and_check(resident, shared->steps[number]++);
}

static void be_victim(int number, atomic_int *phase) {
    static pile all;
    coulomb_batch batch = {sizeof batch,
                           .systems = 1,
                           .coulomb_constant = 1,
                           .atom_counts = &frames->atoms,
                           .cells = frames->cell,
                           .positions = frames->positions,
                           .charges = frames->charges,
                           .forces = all.answers.forces};
    for (;;) {
        *phase = CONNECTING;
        coulomb_connection *connection = join(number, COULOMB_CONNECT_NO_RECOVERY);
        *phase = CREATING;
        coulomb_system *resident = make(connection, frames, NULL);
        *phase = STEPPING;
        for (double end = clock_seconds() + 0.01; clock_seconds() < end;)
            step_and_check(resident, number++);
        *phase = BATCHING;
        insist(coulomb_evaluate_batch(connection, &batch) == COULOMB_OK, "a batch");
        *phase = LEAVING;
        coulomb_destroy(resident);
        coulomb_disconnect(connection);
    }
}

static void kill_victims(int count, int killed_in[PHASES]) {
    pid_t victim[VICTIMS_AT_ONCE] = {0};
    for (int turn = 0, started = 0, killed = 0; killed < count; turn++) {
        const int slot = (int)uniform(0, VICTIMS_AT_ONCE);
        if (victim[slot]) {
            assert_int_equal(stop_process(victim[slot], SIGKILL), 128 + SIGKILL);
            killed_in[shared->phase[slot]]++;
            killed++;
        }
        shared->phase[slot] = CONNECTING;
        victim[slot] = started++ < count ? fork_bound() : -1;
        if (victim[slot] == 0)
            be_victim(turn, &shared->phase[slot]);
        victim[slot] = victim[slot] < 0 ? 0 : victim[slot];
        usleep((unsigned)uniform(0, 30000));
    }
}

static void end_clients(const pid_t *client, int count) {
    shared->is_over = true;
    for (int c = 0; c < count; c++)
        assert_int_equal(stop_process(client[c], 0), 0);
    assert_int_equal(shared->failures, 0);
}

static void churn(int clients, int victims) {
    pid_t client[MOST_CLIENTS];
    int killed_in[PHASES] = {0};
    long steps = 0;
    *shared = (board){0};
    for (int c = 0; c < clients; c++)
        if ((client[c] = fork_bound()) == 0) {
            be_steady(c);
            _exit(0);
        }
    for (int c = 0; c < clients; c++)
        AWAIT(shared->steps[c] > 1 || shared->failures);
    kill_victims(victims, killed_in);
    end_clients(client, clients);
    for (int c = 0; c < clients; c++)
        steps += shared->steps[c];
    print_message("%d clients made %ld right steps while %d were killed: %d connecting, %d "
                  "creating, %d stepping, %d in a batch, %d leaving\n",
                  clients, steps, victims, killed_in[CONNECTING], killed_in[CREATING],
                  killed_in[STEPPING], killed_in[BATCHING], killed_in[LEAVING]);
}

TEST(killed_clients_harm_no_other_and_leave_nothing_behind) {
    const int clients = is_full ? FULL_CLIENTS : 6;
    make_usual_keys();
    const pid_t daemon =
        start_daemon(ON_TCP, "--listen", endpoints[0], "--listen", endpoints[1], NULL);
    snprintf(endpoints[2], sizeof *endpoints, "%s", logged_tcp_endpoint());
    coulomb_connection *watcher = connect_to(endpoints[0]);
    sample_ions(frames, 100);
    for (int f = 0; f < FRAMES; f++) {
        frames[f] = frames[0];
        sample_shake(&frames[f], f ? 0.05 : 0);
        direct_sum(&frames[f], &exact[f]);
    }
    holdings_print("fresh", holdings_of(daemon));
    /* Threads, kernels and caches are made on first use. Some GPU memory stays for the most systems
     * that were alive at once, so this round has more than the next can reach. */
    churn(clients + VICTIMS_AT_ONCE, is_full ? 100 : 20);
    const holdings warm = holdings_at_rest(daemon, watcher);
    holdings_print("warm", warm);
    churn(clients, is_full ? 1000 : 60);
    const holdings after = holdings_at_rest(daemon, watcher);
    holdings_print("after", after);
    assert_holds_no_more(after, warm);
    coulomb_disconnect(watcher);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

/* Damped and stirred, with a bound on each move, so that it needs no thermostat. */
static void move_atoms(double *positions, const double *forces) {
    static double velocities[3 * MOST_ATOMS];
    for (int k = 0; k < 3 * ions.atoms; k++) {
        velocities[k] =
            0.9 * velocities[k] + 1e-4 * fmax(-20, fmin(forces[k], 20)) + uniform(-2e-3, 2e-3);
        positions[k] += velocities[k];
    }
}

static void run_dynamics(int number) {
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_POTENTIAL_SHIFT, .vdw_cutoff = 1.5);
    sample_ions(&ions, 100 + 10 * number);
    sample_give_vdw(&ions);
    for (int i = 0; i < ions.atoms; i++) {
        ions.sigmas[i] = 0.6;
        ions.epsilons[i] = 0.2;
    }
    coulomb_system *resident = make(join(number, 0), &ions, options);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    coulomb_get_buffers(resident, &own);
    double *positions = number % 2 ? ions.positions : own.positions;
    double *forces = number % 2 ? got.forces : own.forces;
    for (double check_at = 0; !shared->is_over; shared->steps[number]++) {
        coulomb_result result = COULOMB_INIT(coulomb_result);
        insist(coulomb_evaluate(resident, STEP(.positions = positions, .forces = forces),
                                &result) == COULOMB_OK,
               "stepping");
        const double now = clock_seconds();
        const bool has_recovered = result.notes & COULOMB_NOTE_RECOVERED;
        if (has_recovered || now > check_at) {
            memmove(ions.positions, positions, 3 * (size_t)ions.atoms * sizeof *positions);
            memmove(got.forces, forces, 3 * (size_t)ions.atoms * sizeof *forces);
            direct_answer(&ions, options, exact);
            insist(force_error(&ions, &got, exact) <= 1e-4, "its forces");
            check_at = now + 10 * (clock_seconds() - now);
        }
        if (has_recovered) {
            shared->recovered_at[number] = now;
            shared->recoveries[number]++;
        }
        move_atoms(positions, forces);
    }
}

TEST(dynamics_go_on_through_killed_daemons_and_device_faults) {
    const int clients = is_full ? 12 : 3, kills = is_full ? 20 : 2, faults = is_full ? 3 : 1;
    supervisor *manager =
        supervise(WORDS("--listen", endpoints[0], "--listen", endpoints[1], "--listen",
                        endpoints[2], "--secret-key", "daemon.key", "--allowed-keys", "allowed"));
    pid_t client[MOST_CLIENTS];
    *shared = (board){0};
    for (int c = 0; c < clients; c++)
        if ((client[c] = fork_bound()) == 0) {
            run_dynamics(c);
            _exit(0);
        }
    for (int c = 0; c < clients; c++)
        AWAIT(shared->steps[c] > 1 || shared->failures);
    double slowest = 0;
    for (int round = 1; round <= kills + faults; round++) {
        usleep((unsigned)uniform(0, 200000));
        if (round <= kills)
            signal_process(manager->daemon, SIGKILL);
        else
            write_file(CUE_FAULT_ONCE, "");
        await_starts(manager, round + 1);
        assert_int_equal(manager->last_status, round <= kills ? 128 + SIGKILL : 1);
        for (int c = 0; c < clients; c++) {
            AWAIT(shared->recoveries[c] == round || shared->failures);
            slowest = fmax(slowest, shared->recovered_at[c] - manager->last_launch);
        }
        assert_int_equal(shared->failures, 0);
    }
    end_clients(client, clients);
    supervisor_stop(manager);
    print_message("%d clients went on through %d kills and %d device faults, each time within "
                  "%.2f s of the new daemon's launch\n",
                  clients, kills, faults, slowest);
    if (is_full)
        assert_at_most(slowest, most_recovery_seconds);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_clients_harm_no_other_and_leave_nothing_behind),
        cmocka_unit_test(dynamics_go_on_through_killed_daemons_and_device_faults),
    };
    const char *size = getenv("COULOMB_SOAK");
    is_full = size && strcmp(size, "full") == 0;
    shared = share_memory(sizeof *shared);
    return RUN_SUITE(tests);
}
