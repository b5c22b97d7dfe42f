/* A program of release 1.1 that uses what it added: client ENDPOINT. Never update it. */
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

/* Every system has two sites at the distance 1, so that its results have closed forms. */
static const double positions[6] = {0, 0, 0, 1, 0, 0}, ions[2] = {1, -1}, one_ion[2] = {1, 0};
static const double zeros[18] = {0};
static const coulomb_options tight = {.size = sizeof tight, .tolerance = 1e-6};
static coulomb_connection *connection;

/* The second site's dipole has the energy -1/2 in the first one's field, and its quadrupole 3/5. */
static const double dipoles[6] = {[3] = 0.5};
static const double quadrupoles[18] = {[9] = 0.2, [13] = -0.1, [17] = -0.1};

static coulomb_system *create(coulomb_description description, coulomb_options options) {
    description.size = sizeof description;
    description.atoms = 2;
    description.coulomb_constant = 1;
    description.positions = positions;
    description.charges = description.charges ? description.charges : ions;
    description.boundary = description.cell ? description.boundary : COULOMB_BOUNDARY_OPEN;
    coulomb_system *system = NULL;
    OK(coulomb_create(connection, &description, &options, &system));
    return system;
}

static coulomb_result evaluate(coulomb_system *system, coulomb_step step) {
    FENCED(coulomb_result, result);
    step.size = sizeof step;
    step.flags = COULOMB_STEP_ENERGY;
    OK(coulomb_evaluate(system, &step, &result.is));
    CHECK(result.fence == 7);
    return result.is;
}

static void step_multipoles(void) {
    coulomb_system *system = create(
        (coulomb_description){.charges = one_ion,
                              .widths = zeros,
                              .dipoles = dipoles,
                              .quadrupoles = quadrupoles,
                              .outputs = COULOMB_OUTPUT_FIELDS | COULOMB_OUTPUT_FIELD_GRADIENTS |
                                         COULOMB_OUTPUT_WIDTH_DERIVATIVES |
                                         COULOMB_OUTPUT_ATOM_ENERGIES |
                                         COULOMB_OUTPUT_ATOM_VIRIALS},
        tight);
    FENCED(coulomb_buffers, own);
    OK(coulomb_get_buffers(system, &own.is));
    CHECK(own.is.quadrupoles && !own.is.solved_charges && own.fence == 7);
    double *fields = own.is.fields, gradients[18], energies[2], virials[18], by_width[2];
    const coulomb_step asking = {.fields = fields,
                                 .field_gradients = gradients,
                                 .atom_energies = energies,
                                 .atom_virials = virials};
    NEAR(evaluate(system, asking).energy, -0.5 + 0.6);
    NEAR(fields[3], 1);
    NEAR(gradients[9], -2);
    NEAR(energies[0], (-0.5 + 0.6) / 2);
    NEAR(virials[0], (2 * -0.5 + 3 * 0.6) / 2);

    const coulomb_step gaussians = {.charges = ions,
                                    .widths = (double[]){0.5, 0.5},
                                    .dipoles = zeros,
                                    .quadrupoles = zeros,
                                    .width_derivatives = by_width};
    NEAR(evaluate(system, gaussians).energy, -0.842701); /* erf 1 */
    NEAR(by_width[0], 0.415107);                         /* its slope */
    coulomb_destroy(system);
}

/* The charges q and -q minimise (J - 1) q^2 + (field - voltage) q. */
static void equilibrate(void) {
    coulomb_options options = tight;
    OK(coulomb_set_option(&options, "max_iterations", "50"));
    coulomb_system *system = create((coulomb_description){.electronegativities = zeros,
                                                          .hardnesses = (double[]){3, 3},
                                                          .group_count = 2,
                                                          .groups = (int32_t[]){0, 1},
                                                          .group_charges = (double[]){NAN, NAN},
                                                          .group_potentials = (double[]){1, -1},
                                                          .total_charge = zeros,
                                                          .external_field = zeros},
                                    options);
    FENCED(coulomb_shape, shape);
    OK(coulomb_get_shape(system, &shape.is));
    CHECK(shape.is.group_count == 2 && shape.fence == 7);
    double solved[2];
    const coulomb_result result = evaluate(
        system, (coulomb_step){.external_field = (double[]){1, 0, 0}, .solved_charges = solved});
    NEAR(solved[0], 0.25);
    NEAR(result.energy_external, 0.25);
    NEAR(result.energy_solver, 3 * 0.25 * 0.25 - 2 * 0.25);
    const coulomb_step too_soft = {.size = sizeof too_soft, .hardnesses = (double[]){0.5, 0.5}};
    CHECK(coulomb_evaluate(system, &too_soft, NULL) == COULOMB_E_SOLVER);
    coulomb_destroy(system);
}

static void polarize(void) {
    coulomb_system *system = create(
        (coulomb_description){.charges = one_ion, .polarizabilities = (double[]){0, 0.25}}, tight);
    double solved[6];
    NEAR(evaluate(system, (coulomb_step){.solved_dipoles = solved}).energy, -0.25 / 2);
    NEAR(solved[3], 0.25);
    coulomb_destroy(system);
}

/* The table is 2 - r, and then twice that. */
static void change_a_table(void) {
    coulomb_options options = tight;
    options.vdw = COULOMB_VDW_TABULATED;
    coulomb_system *system =
        create((coulomb_description){.type_count = 1,
                                     .types = (int32_t[2]){0},
                                     .table_count = 1,
                                     .table_points = 4,
                                     .table_indices = (int32_t[]){0},
                                     .table_ranges = (double[]){0.5, 2},
                                     .table_values = (double[]){1.5, 1, 1, 1, 0.5, 1, 0, 1},
                                     .table_fit = COULOMB_FIT_FORCES},
               options);
    NEAR(evaluate(system, (coulomb_step){0}).energy_vdw_pairs, 1);
    const coulomb_parameters doubled = {.size = sizeof doubled,
                                        .table_values = (double[]){3, 2, 2, 2, 1, 2, 0, 2}};
    OK(coulomb_set_parameters(system, &doubled));
    NEAR(evaluate(system, (coulomb_step){0}).energy_vdw_pairs, 2);
    coulomb_destroy(system);
}

static void step_a_wire(void) {
    coulomb_system *system = create(
        (coulomb_description){.boundary = COULOMB_BOUNDARY_WIRE_A, .cell = (double[9]){2}}, tight);
    NEAR(evaluate(system, (coulomb_step){0}).energy, -1.386294); /* 2 ln 2 */
    coulomb_destroy(system);
}

/* The rows are swapped. Positions come as rows of four floats, and forces go by columns. */
static void step_through_views(void) {
    coulomb_system *system = create((coulomb_description){0}, tight);
    float apart[8] = {2};
    double forces[6] = {10, 10};
    const coulomb_views views = {
        .size = sizeof views,
        .memory = COULOMB_MEMORY_HOST,
        .index_map = (int32_t[]){1, 0},
        .positions = {.data = apart, .type = COULOMB_FLOAT32, .row_stride = 4},
        .forces = {.data = forces, .flags = COULOMB_VIEW_ADD, .row_stride = 1, .column_stride = 2}};
    NEAR(evaluate(system, (coulomb_step){.views = &views}).energy, -0.5);
    NEAR(forces[0], 10 - 0.25);
    NEAR(forces[1], 10 + 0.25);
    coulomb_destroy(system);
}

/* The listed pair keeps half of its energy. The direction moves the second site away. */
static void differentiate_a_batch(void) {
    double fields[6], energy;
    const coulomb_batch batch = {.size = sizeof batch,
                                 .systems = 1,
                                 .coulomb_constant = 1,
                                 .tolerance = 1e-6,
                                 .atom_counts = (int32_t[]){2},
                                 .boundaries = (int32_t[]){COULOMB_BOUNDARY_OPEN},
                                 .positions = positions,
                                 .charges = one_ion,
                                 .energies = &energy,
                                 .widths = zeros,
                                 .dipoles = dipoles,
                                 .quadrupoles = quadrupoles,
                                 .pair_count = 1,
                                 .pairs = (int32_t[]){0, 1},
                                 .coulomb_scales = (double[]){0.5},
                                 .fields = fields,
                                 .flags = COULOMB_BATCH_GRADIENTS,
                                 .direction_count = 1,
                                 .position_directions = positions};
    OK(coulomb_evaluate_batch(connection, &batch));
    NEAR(energy, 0.5 * (-2 * -0.5 - 3 * 0.6));
    NEAR(fields[3], 0.5 * 2);
}

/* Returns the back end. */
static int32_t use(const char *endpoint, int32_t backend) {
    const coulomb_connect_options where = {.size = sizeof where,
                                           .endpoint = endpoint,
                                           .backend = backend,
                                           .flags = COULOMB_CONNECT_QUIET};
    OK(coulomb_connect(&where, &connection));
    FENCED(coulomb_server_info, info);
    OK(coulomb_get_server_info(connection, &info.is));
    CHECK(info.fence == 7 && (info.is.backend == COULOMB_BACKEND_CPU || !*info.is.gpu_problem));
    step_multipoles();
    equilibrate();
    polarize();
    change_a_table();
    step_a_wire();
    step_through_views();
    differentiate_a_batch();
    coulomb_disconnect(connection);
    return info.is.backend;
}

/* These words are the wire's and the command's too. */
static void print_words(void) {
    for (coulomb_status status = 0; strcmp(coulomb_status_name(status), "unknown") != 0; status++)
        printf("status %d %s\n", status, coulomb_status_name(status));
    for (uint32_t index = 0; coulomb_option_name(index); index++) {
        const char *name = coulomb_option_name(index);
        printf("option %s\n", name);
        for (int32_t value = 0; coulomb_value_name(name, value); value++)
            printf("%s %d %s\n", name, value, coulomb_value_name(name, value));
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    use("embedded", use(argv[1], COULOMB_BACKEND_AUTO));
    print_words();
    return 0;
}
