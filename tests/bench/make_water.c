/* Makes the water boxes that the project ships. */
#include "client/cli/flags.h"
#include "tests/bench/water.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_box(const water_box *box) {
    printf("%zu\nLattice=\"%.4f 0 0 0 %.4f 0 0 0 %.4f\" Properties=species:S:1:pos:R:3:charge:R:1:"
           "sigma:R:1:epsilon:R:1:molecule:I:1 pbc=\"T T T\"\n",
           box->atoms, box->edge, box->edge, box->edge);
    for (size_t i = 0; i < box->atoms; i++) {
        const double *oxygen = box->positions + i / 3 * 9;
        fputs(i % 3 ? "H" : "O", stdout);
        for (int c = 0; c < 3; c++)
            printf(" %.4f", box->positions[3 * i + c] - box->edge * floor(oxygen[c] / box->edge));
        printf(" %g %g %g %zu\n", water_charge(i), i % 3 ? 0 : OXYGEN_SIGMA,
               i % 3 ? 0 : OXYGEN_EPSILON, i / 3);
    }
}

int main(int argc, char **argv) {
    const char *molecules = "1000", *steps = "5000";
    const flag own[] = {{"molecules", 0, "N", "default 1000", &molecules},
                        {"steps", 0, "N", "of 2 fs, from a lattice (default 5000)", &steps},
                        {0}};
    command_line line = {.usage = "usage: make_water [OPTION]... > BOX.xyz", .own = own};
    flags_parse(argc, argv, &line);
    water_box box = water_on_lattice((size_t)ceil(fmin(flag_number("molecules", molecules), 1e5)));
    coulomb_connection *connection = NULL;
    const bool is_made =
        connect_as_told(&line, true, &connection) &&
        water_run(connection, &box, (int)fmin(flag_number("steps", steps), 1e9), 0, NULL);
    if (is_made)
        print_box(&box);
    coulomb_disconnect(connection);
    free(box.positions);
    return is_made ? EXIT_SUCCESS : EXIT_FAILURE;
}
