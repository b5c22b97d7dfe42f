/* Makes the water boxes that the project ships. */
#include "client/cli/flags.h"
#include "tests/bench/trajectory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double molecules_per_volume = 0.03334;

/* A random unit vector at right angles to the other, which may be zero. */
static void random_direction(unsigned short state[3], const double other[3], double out[3]) {
    for (int c = 0; c < 3; c++)
        out[c] = random_normal(state);
    const double along = out[0] * other[0] + out[1] * other[1] + out[2] * other[2];
    for (int c = 0; c < 3; c++)
        out[c] -= along * other[c];
    const double length = hypot(out[0], hypot(out[1], out[2]));
    for (int c = 0; c < 3; c++)
        out[c] /= length;
}

/* Randomly turned molecules on a lattice, at the liquid's density. */
static water_box on_lattice(size_t molecules) {
    water_box box = {3 * molecules, cbrt((double)molecules / molecules_per_volume),
                     resize(NULL, 9 * molecules, sizeof(double))};
    const size_t side = (size_t)ceil(cbrt((double)molecules) - 1e-9);
    const double half_width = water_bonds[2] / 2;
    const double height = sqrt(water_bonds[0] * water_bonds[0] - half_width * half_width);
    unsigned short state[3] = {1, 2, 3};
    for (size_t m = 0; m < molecules; m++) {
        const size_t site[3] = {m % side, m / side % side, m / side / side};
        double *atom = box.positions + 9 * m, up[3], across[3];
        random_direction(state, (const double[3]){0}, up);
        random_direction(state, up, across);
        for (int c = 0; c < 3; c++) {
            atom[c] = ((double)site[c] + 0.5) * box.edge / (double)side;
            atom[3 + c] = atom[c] + height * up[c] + half_width * across[c];
            atom[6 + c] = atom[c] + height * up[c] - half_width * across[c];
        }
    }
    return box;
}

static void print_box(const water_box *box) {
    printf("%zu\nLattice=\"%.4f 0 0 0 %.4f 0 0 0 %.4f\" Properties=species:S:1:pos:R:3:charge:R:1:"
           "sigma:R:1:epsilon:R:1:molecule:I:1 pbc=\"T T T\"\n",
           box->atoms, box->edge, box->edge, box->edge);
    for (size_t i = 0; i < box->atoms; i++) {
        const double *oxygen = box->positions + i / 3 * 9;
        fputs(i % 3 ? "H" : "O", stdout);
        for (int c = 0; c < 3; c++)
            printf(" %.4f", box->positions[3 * i + c] - box->edge * floor(oxygen[c] / box->edge));
        const water_site *site = &water_sites[i % 3];
        printf(" %g %g %g %zu\n", site->charge, site->sigma, site->epsilon, i / 3);
    }
}

int main(int argc, char **argv) {
    const char *molecules = "1000", *steps = "5000";
    const flag own[] = {{"molecules", 0, "N", "default 1000", &molecules},
                        {"steps", 0, "N", "of 2 fs, from a lattice (default 5000)", &steps},
                        {0}};
    command_line line = {.usage = "usage: make_water [OPTION]... > BOX.xyz", .own = own};
    flags_parse(argc, argv, &line);
    water_box box = on_lattice((size_t)ceil(fmin(flag_number("molecules", molecules), 1e5)));
    coulomb_connection *connection = NULL;
    const bool is_made =
        connect_as_told(&line, true, &connection) &&
        box_simulate(connection, &box, (int)fmin(flag_number("steps", steps), 1e9), 0, NULL);
    if (is_made)
        print_box(&box);
    coulomb_disconnect(connection);
    free(box.positions);
    return is_made ? EXIT_SUCCESS : EXIT_FAILURE;
}
