/* The Madelung constant of rock salt, and the force on an ion pushed off its site. */
#include <coulomb.h>
#include <stdio.h>

int main(void) {
    const double cell[9] = {0, 1, 1, 1, 0, 1, 1, 1, 0}; /* neighbours are 1 apart */
    const double charges[2] = {1, -1};
    double positions[6] = {0, 0, 0, 1, 0, 0}, forces[6];

    coulomb_connect_options where = COULOMB_INIT(coulomb_connect_options);
    where.flags = COULOMB_CONNECT_OR_START;
    const coulomb_description crystal = {.size = sizeof crystal,
                                         .atoms = 2,
                                         .coulomb_constant = 1,
                                         .cell = cell,
                                         .positions = positions,
                                         .charges = charges};
    const coulomb_options options = {.size = sizeof options, .tolerance = 1e-8};
    const coulomb_step step = {.size = sizeof step,
                               .positions = positions,
                               .forces = forces,
                               .flags = COULOMB_STEP_ENERGY};
    coulomb_result result = COULOMB_INIT(coulomb_result);

    coulomb_connection *connection = NULL;
    coulomb_system *system = NULL;
    coulomb_status status = coulomb_connect(&where, &connection);
    if (status == COULOMB_OK)
        status = coulomb_create(connection, &crystal, &options, &system);
    for (int push = 0; push < 3 && status == COULOMB_OK; push++) {
        positions[0] = 0.1 * push;
        status = coulomb_evaluate(system, &step, &result);
        if (status == COULOMB_OK)
            printf("x = %.1f: energy %.7f, force %.5f\n", positions[0], result.energy, forces[0]);
    }
    if (status != COULOMB_OK)
        fprintf(stderr, "%s\n", coulomb_last_error());
    coulomb_disconnect(connection); /* and the system with it */
    return status != COULOMB_OK;
}
