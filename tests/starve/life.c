#include "tests/starve/life.h"

#include "tests/starve/witness.h"
#include "tests/support/compare_multipoles.h"

#include <math.h>
#include <string.h>

enum { BATCH_SYSTEMS = 2, BATCH_ATOMS = 6 };

typedef struct solved {
    sample system;
    outputs exact;
} solved;

static solved first, strained, changed, batched;
static multipole_sample sources; /* of every system but the batched one */
static coulomb_options options;
static uint32_t connect_flags;
static outputs got;
static const char *report;

static coulomb_connection *connection;
static coulomb_system *resident;

static void solve(solved *self) {
    static multipole_outputs answer;
    if (!sources.has) {
        direct_answer(&self->system, &options, &self->exact);
        return;
    }
    sources.base = self->system;
    direct_multipoles(&sources, &options, &answer);
    self->exact = answer.base;
}

void life_begin(const multipole_sample *system, const coulomb_options *given, uint32_t flags) {
    sources = *system;
    connect_flags = flags;
    options = *given;
    first.system = strained.system = changed.system = system->base;
    sample_deform(&strained.system, (double[]){1.3, 0, 0, 0.1, 1, 0, 0, 0, 0.9});
    changed.system.scales[0] = changed.system.epsilons[2] = 0.7; /* that atom had none */
    solve(&changed);
    solve(&strained);
    solve(&first); /* last, since it is this that is created */
    sample_ions(&batched.system, BATCH_ATOMS);
    direct_sum(&batched.system, &batched.exact);
}

static coulomb_status destroy_system(void) {
    coulomb_destroy(resident);
    resident = NULL;
    return COULOMB_OK;
}

void life_end(void) {
    coulomb_disconnect(connection);
    connection = NULL;
    resident = NULL;
}

static coulomb_status open_connection(void) {
    return starved_daemon_connect(connect_flags, &connection);
}

static coulomb_status create_system(void) {
    const coulomb_description description = multipoles_description(&sources);
    return coulomb_create(connection, &description, &options, &resident);
}

static coulomb_status get_report(void) {
    return coulomb_get_report(connection, &report);
}

static void be_connected(void) {
    if (!connection)
        assert_ok(open_connection());
}

static void have_system(void) {
    be_connected();
    if (!resident)
        assert_ok(create_system());
}

static void assert_steps_rightly(const solved *wanted) {
    assert_ok(step_all(resident, &wanted->system, &got));
    assert_agree(&wanted->system, &got, &wanted->exact, LIFE_TOLERANCE);
}

/* A refusal may cost the starved client its connection, but nobody else anything. */
static void check_aftermath(void) {
    if (connection && get_report() != COULOMB_OK)
        life_end();
    if (resident) {
        assert_steps_rightly(&first);
        assert_ok(get_report());
    }
    witness_check_service(resident != NULL);
}

static void finish_with_system(void) {
    if (!resident)
        return;
    destroy_system();
    witness_check_service(0);
}

static void check_connected(bool has_succeeded) {
    assert_true(has_succeeded == (connection != NULL));
    if (has_succeeded)
        assert_ok(get_report());
    witness_check_service(resident != NULL);
}

const starved_call connecting = {"connect", life_end, open_connection, .check = check_connected};

static void check_created(bool has_succeeded) {
    assert_true(has_succeeded == (resident != NULL));
    check_aftermath();
    finish_with_system();
}

const starved_call creating = {"create", be_connected, create_system, .check = check_created};

static void forget_outputs(void) {
    for (int k = 0; k < 3 * first.system.atoms; k++)
        got.forces[k] = got.potentials[k / 3] = NAN;
}

static void check_step(const solved *wanted, uint32_t notes, bool has_succeeded) {
    if (has_succeeded) {
        assert_agree(&wanted->system, &got, &wanted->exact, LIFE_TOLERANCE);
        assert_int_equal(got.totals.notes & notes, notes);
    } else {
        for (int k = 0; k < 3 * wanted->system.atoms; k++)
            assert_true(isnan(got.forces[k]) && isnan(got.potentials[k / 3]));
    }
    check_aftermath();
}

static coulomb_status step_plainly(void) {
    return step_all(resident, &first.system, &got);
}

static void check_plain_step(bool has_succeeded) {
    check_step(&first, 0, has_succeeded);
}

const starved_call stepping = {"step", have_system, step_plainly, .check = check_plain_step};

static coulomb_status step_timed(void) {
    forget_outputs();
    const coulomb_status status = coulomb_request_timings(connection);
    return status == COULOMB_OK ? step_plainly() : status;
}

/* A system may keep what timing it took. */
static void check_timed_step(bool has_succeeded) {
    check_plain_step(has_succeeded);
    finish_with_system();
}

const starved_call timing = {"timed step", have_system, step_timed, .check = check_timed_step};

static coulomb_status step_with_check(void) {
    forget_outputs();
    return coulomb_evaluate(resident,
                            STEP(.cell = first.system.cell, .positions = first.system.positions,
                                 .forces = got.forces, .potentials = got.potentials,
                                 .flags = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK),
                            &got.totals);
}

static void check_checked_step(bool has_succeeded) {
    check_step(&first, COULOMB_NOTE_CHECKED, has_succeeded);
}

const starved_call checking = {"checked step", have_system, step_with_check,
                               .check = check_checked_step};

static coulomb_status step_strained(void) {
    return step_all(resident, &strained.system, &got);
}

/* Once it has chosen again, only a new system is sure to do so next time. */
static void check_strained_step(bool has_succeeded) {
    if (has_succeeded)
        destroy_system();
    check_step(&strained, COULOMB_NOTE_RECHOSEN, has_succeeded);
}

const starved_call choosing_again = {"strained step", have_system, step_strained,
                                     .check = check_strained_step};

static coulomb_status change_parameters(void) {
    return coulomb_set_parameters(resident, PARAMETERS(.epsilons = changed.system.epsilons,
                                                       .coulomb_scales = changed.system.scales));
}

static void check_changed(bool has_succeeded) {
    if (has_succeeded) {
        assert_steps_rightly(&changed);
        destroy_system();
    }
    check_aftermath();
}

const starved_call changing = {"new parameters", have_system, change_parameters,
                               .check = check_changed};

static size_t count_values(json_t *value) {
    size_t count = 1, index = 0;
    const char *key = NULL;
    json_t *part = NULL;
    json_object_foreach(value, key, part) {
        count += strlen(key) + count_values(part);
    }
    json_array_foreach(value, index, part) {
        count += count_values(part);
    }
    return count;
}

/* Grows with the report's values and the lengths of its keys, whatever the numbers are. */
static size_t extent_of_report(void) {
    json_t *parsed = json_loads(report, 0, NULL);
    if (!parsed)
        fail_msg("the report is not JSON: %s", report);
    const size_t extent = count_values(parsed);
    json_decref(parsed);
    return extent;
}

static void have_only_this_system(void) {
    if (!resident)
        witness_check_all_returned();
    have_system();
}

static void check_report(bool has_succeeded) {
    if (has_succeeded) {
        const size_t starved = extent_of_report();
        assert_ok(get_report());
        assert_int_equal(starved, extent_of_report());
    }
    check_aftermath();
}

const starved_call reporting = {"report", have_only_this_system, get_report, .check = check_report};

static struct {
    double forces[BATCH_SYSTEMS][3 * BATCH_ATOMS], potentials[BATCH_SYSTEMS][BATCH_ATOMS];
    double energies[BATCH_SYSTEMS], virials[BATCH_SYSTEMS][9];
} batch_got, batch_unwritten;

static coulomb_status evaluate_batch(void) {
    const sample *each = &batched.system;
    int32_t counts[BATCH_SYSTEMS];
    double cells[BATCH_SYSTEMS][9], positions[BATCH_SYSTEMS][3 * BATCH_ATOMS],
        charges[BATCH_SYSTEMS][BATCH_ATOMS];
    for (int s = 0; s < BATCH_SYSTEMS; s++) {
        counts[s] = BATCH_ATOMS;
        memcpy(cells[s], each->cell, sizeof cells[s]);
        memcpy(positions[s], each->positions, sizeof positions[s]);
        memcpy(charges[s], each->charges, sizeof charges[s]);
    }
    batch_got = batch_unwritten;
    return coulomb_evaluate_batch(connection, &(coulomb_batch){
                                                  .size = sizeof(coulomb_batch),
                                                  .systems = BATCH_SYSTEMS,
                                                  .coulomb_constant = each->coulomb_constant,
                                                  .tolerance = LIFE_TOLERANCE,
                                                  .atom_counts = counts,
                                                  .cells = cells[0],
                                                  .positions = positions,
                                                  .charges = charges,
                                                  .forces = batch_got.forces,
                                                  .potentials = batch_got.potentials,
                                                  .energies = batch_got.energies,
                                                  .virials = batch_got.virials[0],
                                              });
}

static void check_batch(bool has_succeeded) {
    if (!has_succeeded)
        assert_memory_equal(&batch_got, &batch_unwritten, sizeof batch_got);
    for (int s = 0; s < BATCH_SYSTEMS && has_succeeded; s++) {
        memcpy(got.forces, batch_got.forces[s], sizeof batch_got.forces[s]);
        memcpy(got.potentials, batch_got.potentials[s], sizeof batch_got.potentials[s]);
        memcpy(got.totals.virial, batch_got.virials[s], sizeof batch_got.virials[s]);
        got.totals.energy = batch_got.energies[s];
        assert_agree(&batched.system, &got, &batched.exact, LIFE_TOLERANCE);
    }
}

/* A connection keeps its region, so each attempt needs a new one. */
static void check_first_batch(bool has_succeeded) {
    check_batch(has_succeeded);
    check_aftermath();
    life_end();
}

const starved_call batching = {"batch", be_connected, evaluate_batch, .check = check_first_batch};

static void check_batch_and_retry(bool has_succeeded) {
    check_batch(has_succeeded);
    check_aftermath();
    be_connected();
    assert_ok(evaluate_batch());
    check_first_batch(true);
}

const starved_call batching_twice = {"batch and retry", be_connected, evaluate_batch,
                                     .check = check_batch_and_retry};

static coulomb_system *members[2];

static coulomb_status create_and_join(void) {
    coulomb_description description = sample_description(&first.system);
    description.members = 2;
    uint64_t token = 0;
    coulomb_status status = coulomb_create(connection, &description, &options, &members[0]);
    if (status == COULOMB_OK)
        status = coulomb_get_token(members[0], &token);
    return status == COULOMB_OK ? coulomb_join(connection, token, 1, &members[1]) : status;
}

static void check_joined(bool has_succeeded) {
    assert_true(has_succeeded == (members[1] != NULL));
    for (int m = 0; m < 2; m++) {
        coulomb_destroy(members[m]);
        members[m] = NULL;
    }
    check_aftermath();
}

const starved_call joining = {"join", be_connected, create_and_join, .check = check_joined};

static void check_destroyed(bool has_succeeded) {
    (void)has_succeeded;
    check_aftermath();
}

const starved_call destroying = {"destroy", have_system, destroy_system, .check = check_destroyed};

static void lose_daemon(void) {
    have_system();
    witness_leave();
    starved_daemon_stop();
    assert_true(starved_daemon_start());
    witness_return();
}

/* Whatever has failed, the next step must recover. */
static void check_recovery(bool has_succeeded) {
    check_step(&first, COULOMB_NOTE_RECOVERED, has_succeeded);
    assert_non_null(resident);
}

/* The daemon does no more than for a create, and it is slow to start on a GPU. */
const starved_call recovering = {"recovery", lose_daemon, step_plainly, check_recovery,
                                 .spares_daemon = true};
