/* Molecular dynamics of rigid TIP3P water, with all forces from coulombd.
 * Units are angstrom, fs, u, e and eV. */
#ifndef RIGID_WATER_H
#define RIGID_WATER_H

#include <coulomb.h>
#include <stdbool.h>
#include <stddef.h>

#define WATER_STEP_FS 2.0

typedef struct water_site {
    double mass, charge, sigma, epsilon;
} water_site;

/* A molecule is O, H, H. */
extern const water_site water_sites[3];
extern const double water_bonds[3]; /* O-H, O-H, H-H */

/* Lennard-Jones as the model has it. */
coulomb_options water_options(void);

/* Makes whole molecules resident. positions is of array_type. */
coulomb_status water_create(coulomb_connection *connection, size_t atoms, const double cell[9],
                            const void *positions, int32_t array_type,
                            const coulomb_options *options, coulomb_system **out);

typedef struct water_run {
    size_t atoms;
    coulomb_system *system;
    double *positions, *forces; /* the system's own buffers */
    double *velocities;         /* half a step behind */
    double kinetic, potential;  /* at the start of the latest step; the second only if asked for */
} water_run;

/* Starts at 300 K in a cube. Call water_stop whatever the outcome. */
coulomb_status water_start(coulomb_connection *connection, size_t atoms, double edge,
                           const double *positions, const coulomb_options *options, water_run *out);
void water_stop(water_run *run);

/* One leapfrog step, at constant energy. */
coulomb_status water_step(water_run *run, bool wants_energy);

/* Nudges the temperature towards 300 K, after a step. */
void water_thermostat(water_run *run);

double water_kelvin(const water_run *run);

/* A normally distributed number, from a state of erand48. */
double random_normal(unsigned short state[3]);

#endif
