/* Runs a box of water at constant energy, and shows how well that is conserved. */
#include "rigid_water.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char usage[] =
    "usage: water_dynamics [-s SECONDS | -p PICOSECONDS] BOX.xyz [OPTION=VALUE]...\n"
    "BOX.xyz is a cube of O, H, H. The options are those of coulomb_options.\n";

enum { SETTLING_STEPS = 100, STEPS_PER_SAMPLE = 10, ROWS = 10 };
static const double kj_per_mol = 96.48533; /* in an eV */

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* NULL unless the file is laid out as the boxes beside this one are. */
static double *read_box(const char *path, size_t *atoms, double *edge) {
    FILE *file = fopen(path, "r");
    bool is_read = file && fscanf(file, "%zu Lattice=\"%lf%*[^\n]", atoms, edge) == 2 &&
                   *atoms > 0 && *atoms % 3 == 0 && *atoms <= COULOMB_MAX_ATOMS;
    double *positions = is_read ? malloc(3 * *atoms * sizeof *positions) : NULL;
    for (size_t i = 0; positions && i < *atoms && is_read; i++) {
        double *at = positions + 3 * i;
        char element = 0;
        is_read = fscanf(file, " %c %lf %lf %lf%*[^\n]", &element, at, at + 1, at + 2) == 4 &&
                  element == "OHH"[i % 3];
    }
    if (file)
        fclose(file);
    if (!is_read)
        free(positions);
    return is_read ? positions : NULL;
}

/* Ends after that many seconds or picoseconds, whichever comes first. */
static coulomb_status simulate(water_run *run, double seconds, double picoseconds) {
    coulomb_status status = COULOMB_OK;
    for (int step = 0; step < SETTLING_STEPS && !(status = water_step(run, false)); step++)
        water_thermostat(run);

    puts("      ps   kelvin   energy (kJ/mol per atom)   ns/day");
    const double started = seconds_now();
    double n = 0, sum_t = 0, sum_tt = 0, sum_e = 0, sum_te = 0; /* for a straight line */
    for (long step = 0, row = 0; row <= ROWS && status == COULOMB_OK; step++) {
        status = water_step(run, step % STEPS_PER_SAMPLE == 0);
        if (status != COULOMB_OK || step % STEPS_PER_SAMPLE != 0)
            continue;
        const double t = (double)step * WATER_STEP_FS / 1000, taken = seconds_now() - started;
        const double e = (run->kinetic + run->potential) * kj_per_mol / (double)run->atoms;
        n += 1, sum_t += t, sum_tt += t * t, sum_e += e, sum_te += t * e;
        const double progress = ROWS * fmax(taken / seconds, t / picoseconds);
        if (step > 0 && progress >= fmax((double)row, 1)) {
            printf("%8.2f %8.1f %26.5f %8.1f\n", t, water_kelvin(run), e, t / 1000 / taken * 86400);
            fflush(stdout);
            row = (long)fmin(progress, ROWS) + 1;
        }
    }
    if (status == COULOMB_OK)
        printf("drift: %.1e kJ/mol/ps per atom\n",
               (n * sum_te - sum_t * sum_e) / (n * sum_tt - sum_t * sum_t));
    return status;
}

int main(int argc, char **argv) {
    double seconds = 3, picoseconds = INFINITY, edge = 0;
    for (int letter; (letter = getopt(argc, argv, "s:p:")) != -1;) {
        seconds = letter == 's' ? atof(optarg) : letter == 'p' ? INFINITY : 0;
        picoseconds = letter == 'p' ? atof(optarg) : INFINITY;
    }
    if (optind == argc || !(seconds > 0 && picoseconds > 0))
        return fputs(usage, stderr), 2;
    coulomb_options options = water_options();
    for (char **name = argv + optind + 1; *name; name++) {
        char *value = *name;
        strsep(&value, "=");
        if (coulomb_set_option(&options, *name, value ? value : "") != COULOMB_OK)
            return fprintf(stderr, "%s\n", coulomb_last_error()), 2;
    }
    size_t atoms = 0;
    double *positions = read_box(argv[optind], &atoms, &edge);
    if (!positions)
        return fprintf(stderr, "%s is not a readable cube of O, H, H\n", argv[optind]), 1;

    const coulomb_connect_options where = {.size = sizeof where, .flags = COULOMB_CONNECT_OR_START};
    coulomb_server_info server = COULOMB_INIT(coulomb_server_info);
    coulomb_connection *connection = NULL;
    water_run run = {0};
    coulomb_status status = coulomb_connect(&where, &connection);
    if (status == COULOMB_OK)
        status = water_start(connection, atoms, edge, positions, &options, &run);
    if (status == COULOMB_OK && coulomb_get_server_info(connection, &server) == COULOMB_OK)
        printf("%zu atoms of TIP3P water on %s\n", atoms, server.device);
    if (status == COULOMB_OK)
        status = simulate(&run, seconds, picoseconds);
    if (status != COULOMB_OK)
        fprintf(stderr, "%s\n", coulomb_last_error());
    water_stop(&run);
    coulomb_disconnect(connection);
    free(positions);
    return status != COULOMB_OK;
}
