/* A program of release 1.0 that calls every function: client ENDPOINT. Never update it. */
#include "coulomb.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do                                                                                             \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, coulomb_last_error());      \
            exit(1);                                                                               \
        }                                                                                          \
    while (0)
#define OK(call) CHECK((call) == COULOMB_OK)
#define NEAR(value, wanted) CHECK(fabs((value) - (wanted)) < 1e-4)

/* A struct with a word behind it, which a later and longer one must not reach. */
#define FENCED(type, name)                                                                         \
    struct {                                                                                       \
        type is;                                                                                   \
        int fence;                                                                                 \
    }(name) = {COULOMB_INIT(type), 7}

static const double madelung = 1.747564594633;
static const double cell[9] = {0, 1, 1, 1, 0, 1, 1, 1, 0};
static const double positions[6] = {0, 0, 0, 1, 0, 0}, charges[2] = {1, -1};
static const coulomb_options tight = {.size = sizeof tight, .tolerance = 1e-6};
static const coulomb_description salt = {.size = sizeof salt,
                                         .atoms = 2,
                                         .coulomb_constant = 1,
                                         .cell = cell,
                                         .positions = positions,
                                         .charges = charges};
static coulomb_connection *connection;

static void ask_about_the_daemon(const char *endpoint) {
    FENCED(coulomb_server_info, info);
    const char *report = NULL;
    OK(coulomb_set_timeout(connection, 100));
    CHECK(strcmp(coulomb_endpoint(connection), endpoint) == 0);
    OK(coulomb_get_server_info(connection, &info.is));
    CHECK(info.fence == 7 && strcmp(info.is.version, coulomb_version()) == 0);
    CHECK(info.is.backend == COULOMB_BACKEND_CPU || info.is.backend == COULOMB_BACKEND_CUDA);
    OK(coulomb_request_timings(connection));
    OK(coulomb_get_report(connection, &report));
    CHECK(strstr(report, "\"system_count\""));
    OK(coulomb_make_keys("secret.key", "public.key", "frozen"));
}

static void step_two_states_with_a_probe(void) {
    const double doubled[2] = {2, -2}, middle[3] = {0.5, 0, 0};
    coulomb_description description = salt;
    description.charges_b = doubled;
    description.max_probes = 1;
    coulomb_system *system = NULL;
    OK(coulomb_create(connection, &description, &tight, &system));

    FENCED(coulomb_buffers, own);
    FENCED(coulomb_result, result);
    FENCED(coulomb_plan, plan);
    OK(coulomb_get_buffers(system, &own.is));
    double potentials[2], field[3], potential;
    const coulomb_step step = {.size = sizeof step,
                               .cell = cell,
                               .positions = own.is.positions,
                               .charges = charges,
                               .charges_b = doubled,
                               .forces = own.is.forces,
                               .potentials = potentials,
                               .flags = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK,
                               .lambda = 0.5,
                               .probe_count = 1,
                               .probe_positions = middle,
                               .probe_fields = field,
                               .probe_potentials = &potential};
    OK(coulomb_evaluate(system, &step, &result.is));
    NEAR(result.is.energy, -2.5 * madelung);
    NEAR(result.is.dedl, -3 * madelung);
    NEAR(result.is.virial[4], result.is.energy / 3);
    NEAR(potentials[1], -potentials[0]);
    NEAR(potential, 0);
    CHECK(field[0] > 8 && (result.is.notes & COULOMB_NOTE_CHECKED));
    OK(coulomb_get_plan(system, &plan.is));
    CHECK(plan.is.tolerance == 1e-6 && own.fence == 7 && result.fence == 7 && plan.fence == 7);
    CHECK(coulomb_wait(system, NULL) == COULOMB_E_STATE);
    coulomb_destroy(system);
}

/* Two ions in the open, at the distance 1, whose listed pair keeps half of each potential. */
static void step_a_pair(coulomb_description description) {
    const int32_t pair[2] = {0, 1};
    const double half = 0.5;
    const float places[6] = {0, 0, 0, 1, 0, 0}, ions[2] = {1, -1};
    description.size = sizeof description;
    description.atoms = 2;
    description.coulomb_constant = 1;
    description.boundary = COULOMB_BOUNDARY_OPEN;
    description.array_type = COULOMB_FLOAT32;
    description.positions = places;
    description.charges = ions;
    description.pair_count = 1;
    description.pairs = pair;
    description.coulomb_scales = description.vdw_scales = &half;
    coulomb_options options = COULOMB_INIT(coulomb_options);
    OK(coulomb_set_option(&options, "vdw", "cutoff"));
    OK(coulomb_set_option(&options, "vdw_cutoff", "3"));
    CHECK(options.vdw == COULOMB_VDW_CUTOFF && options.vdw_cutoff == 3);
    coulomb_system *system = NULL;
    OK(coulomb_create(connection, &description, &options, &system));
    float forces[6];
    OK(coulomb_evaluate(system, &(coulomb_step){.size = sizeof(coulomb_step), .forces = forces},
                        NULL));
    NEAR(forces[0], half * (1 - 24 * 0.25));
    coulomb_destroy(system);
}

static void step_as_members(void) {
    coulomb_description description = salt;
    description.members = 2;
    description.max_patch_atoms = 1;
    description.member_timeout = 100;
    coulomb_system *members[2];
    uint64_t token = 0;
    FENCED(coulomb_shape, shape);
    OK(coulomb_create(connection, &description, &tight, &members[0]));
    OK(coulomb_get_token(members[0], &token));
    OK(coulomb_join(connection, token, 1, &members[1]));
    OK(coulomb_get_shape(members[1], &shape.is));
    CHECK(shape.is.atoms == 2 && shape.is.member == 1 && shape.fence == 7);
    double potentials[2];
    for (int32_t m = 0, atom = 1; m < 2; m++, atom--)
        OK(coulomb_submit(members[m], &(coulomb_step){.size = sizeof(coulomb_step),
                                                      .atoms = 1,
                                                      .indices = &atom,
                                                      .positions = &positions[3 * atom],
                                                      .potentials = &potentials[atom]}));
    for (int m = 0; m < 2; m++)
        OK(coulomb_wait(members[m], NULL));
    NEAR(potentials[0], -madelung);
    NEAR(potentials[1], madelung);
    const coulomb_step giving_up = {.size = sizeof giving_up, .flags = COULOMB_STEP_ABORT};
    CHECK(coulomb_evaluate(members[1], &giving_up, NULL) == COULOMB_E_MEMBER);
    coulomb_destroy(members[1]);
    coulomb_destroy(members[0]);
}

static void evaluate_a_batch(void) {
    const int32_t count = 2, boundary = COULOMB_BOUNDARY_PERIODIC;
    double forces[6], potentials[2], energy, virial[9];
    const coulomb_batch batch = {.size = sizeof batch,
                                 .systems = 1,
                                 .coulomb_constant = 1,
                                 .tolerance = 1e-6,
                                 .atom_counts = &count,
                                 .boundaries = &boundary,
                                 .cells = cell,
                                 .positions = positions,
                                 .charges = charges,
                                 .forces = forces,
                                 .potentials = potentials,
                                 .energies = &energy,
                                 .virials = virial};
    OK(coulomb_evaluate_batch(connection, &batch));
    NEAR(energy, -madelung);
    NEAR(potentials[1], madelung);
    NEAR(virial[0], energy / 3);
    NEAR(forces[0], 0);
}

static void be_refused(void) {
    coulomb_options options = tight;
    options.tolerance = 1e-11;
    options.method = COULOMB_METHOD_PME;
    options.cutoff = options.alpha = 0.1;
    coulomb_system *system = NULL;
    CHECK(coulomb_create(connection, &salt, &options, &system) == COULOMB_E_TOLERANCE);
    CHECK(coulomb_join(connection, 2, 1, &system) == COULOMB_E_MEMBER);
    CHECK(!system && *coulomb_last_error());
}

/* These words are the wire's and the command's too. */
static void print_words(void) {
    for (coulomb_status status = 0; strcmp(coulomb_status_name(status), "unknown") != 0; status++)
        printf("status %d %s\n", status, coulomb_status_name(status));
    for (uint32_t index = 0; coulomb_option_name(index); index++) {
        const char *name = coulomb_option_name(index);
        CHECK(*coulomb_option_help(index));
        printf("option %s\n", name);
        for (int32_t value = 0; coulomb_value_name(name, value); value++)
            printf("%s %d %s\n", name, value, coulomb_value_name(name, value));
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const coulomb_connect_options where = {.size = sizeof where, .endpoint = argv[1]};
    const double sigmas[2] = {1, 1}, epsilons[2] = {0.25, 0.25}, both[2] = {1, 0.25};
    OK(coulomb_connect(&where, &connection));
    ask_about_the_daemon(argv[1]);
    step_two_states_with_a_probe();
    step_a_pair((coulomb_description){.sigmas = sigmas, .epsilons = epsilons});
    step_a_pair((coulomb_description){
        .type_count = 1, .types = (int32_t[2]){0}, .type_table = both, .vdw_parameters = both});
    step_as_members();
    evaluate_a_batch();
    be_refused();
    print_words();
    coulomb_disconnect(connection);
    return 0;
}
