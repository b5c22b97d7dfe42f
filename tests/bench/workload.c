#include "tests/bench/workload.h"

#include "client/cli/xyz.h"

#include <stdlib.h>
#include <string.h>

/* A file holds no velocities, so fresh ones need a while to settle. */
enum { SETTLING_STEPS = 50 };

bool box_simulate(coulomb_connection *connection, water_box *box, int settling, int recorded,
                  double *frames) {
    const size_t values = 3 * box->atoms;
    coulomb_options options = water_options();
    options.tolerance = 5e-4;
    water_run run;
    bool is_well =
        succeeded(water_start(connection, box->atoms, box->edge, box->positions, &options, &run));
    for (int step = 0; step < settling + recorded && is_well; step++) {
        is_well = succeeded(water_step(&run, false));
        water_thermostat(&run);
        if (step >= settling)
            memcpy(frames + (size_t)(step - settling) * values, run.positions,
                   values * sizeof *frames);
    }
    if (is_well)
        memcpy(box->positions, run.positions, values * sizeof *box->positions);
    water_stop(&run);
    return is_well;
}

static bool is_cube_of_water(const xyz_frame *frame) {
    const double *cell = frame->header.cell;
    bool fits = frame->atoms > 0 && frame->atoms % 3 == 0;
    for (int i = 0; i < 9; i++)
        fits &= cell[i] == (i % 4 ? 0 : cell[0]) && frame->header.is_periodic[i / 3];
    for (size_t i = 0; i < frame->atoms; i++)
        fits &= frame->values[XYZ_CHARGE][i] == water_sites[i % 3].charge;
    return fits;
}

bool trajectory_make(coulomb_connection *connection, const char *path, trajectory *out) {
    text_file file;
    xyz_frame frame = {0};
    const bool is_read = text_open(path, &file) && xyz_read(&file, &(xyz_wishes){0}, &frame) &&
                         is_cube_of_water(&frame);
    if (is_read) {
        const size_t bytes = 3 * frame.atoms * sizeof(double);
        out->box = (water_box){frame.atoms, frame.header.cell[0],
                               memcpy(resize(NULL, bytes, 1), frame.values[XYZ_POSITION], bytes)};
        out->frames = resize(NULL, WORKLOAD_FRAMES, bytes);
    } else {
        say("%s is not a cube of TIP3P water in the order O, H, H", path);
    }
    xyz_free(&frame);
    text_close(&file);
    return is_read &&
           box_simulate(connection, &out->box, SETTLING_STEPS, WORKLOAD_FRAMES, out->frames);
}

void trajectory_free(trajectory *made) {
    free(made->box.positions);
    free(made->frames);
}

size_t workload_atoms(const workload *load) {
    return load->seed->box.atoms * load->copies[0] * load->copies[1] * load->copies[2];
}

static void put(void *array, int32_t array_type, size_t index, double value) {
    if (array_type == COULOMB_FLOAT32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

void workload_fill(const workload *load, long step, double stretch, int32_t array_type,
                   double cell[9], void *positions) {
    const water_box *box = &load->seed->box;
    const int *copies = load->copies;
    const long last = WORKLOAD_FRAMES - 1, number = last - labs(step % (2 * last) - last);
    const double *frame = load->seed->frames + (size_t)number * 3 * box->atoms;
    for (int i = 0; i < 9; i++)
        cell[i] = i % 4 ? 0 : stretch * box->edge * copies[i % 3];
    size_t next = 0;
    for (int copy = 0; copy < copies[0] * copies[1] * copies[2]; copy++) {
        const int place[3] = {copy / (copies[1] * copies[2]), copy / copies[2] % copies[1],
                              copy % copies[2]};
        for (size_t i = 0; i < box->atoms; i++)
            for (int c = 0; c < 3; c++)
                put(positions, array_type, next++,
                    stretch * (frame[3 * i + c] + box->edge * place[c]));
    }
}

coulomb_system *workload_create(coulomb_connection *connection, const workload *load,
                                int32_t array_type, const coulomb_options *options) {
    const size_t atoms = workload_atoms(load);
    double cell[9], *positions = resize(NULL, 3 * atoms, sizeof *positions);
    workload_fill(load, 0, 1, array_type, cell, positions);
    coulomb_system *system = NULL;
    succeeded(water_create(connection, atoms, cell, positions, array_type, options, &system));
    free(positions);
    return system;
}
