#include "tests/support/solver_sample.h"

#include "tests/support/compare.h"

#include <math.h>

static const struct {
    int32_t boundary, method;
    double tolerance;
} settings[SOLVER_CASES] = {
    {COULOMB_BOUNDARY_PERIODIC, COULOMB_METHOD_PME, 1e-5},
    {COULOMB_BOUNDARY_OPEN, COULOMB_METHOD_DIRECT, 1e-9},
    {COULOMB_BOUNDARY_PERIODIC, COULOMB_METHOD_EWALD, 1e-7},
    {COULOMB_BOUNDARY_SLAB_C, COULOMB_METHOD_AUTO, 1e-4},
    {COULOMB_BOUNDARY_WIRE_B, COULOMB_METHOD_AUTO, 1e-5},
    {COULOMB_BOUNDARY_PERIODIC, COULOMB_METHOD_P3M, 1e-3},
    {COULOMB_BOUNDARY_OPEN, COULOMB_METHOD_PME, 1e-4},
};

void give_solver(multipole_sample *system, unsigned solver) {
    system->has |= solver;
    for (int i = 0; i < system->base.atoms; i++) {
        if (solver == POLARISES) {
            system->polarizabilities[i] = uniform(0.15, 0.7);
            continue;
        }
        system->electronegativities[i] = uniform(-6, 6);
        system->hardnesses[i] = uniform(21, 32);
    }
}

coulomb_options start_solver_case(multipole_sample *system, int index, int atoms, unsigned sources,
                                  unsigned solver) {
    const int k = index % SOLVER_CASES;
    name_case("case %d, %d atoms, sources %u, %s", index, atoms, sources,
              solver == POLARISES ? "polarising" : "equilibrating");
    seed_random((unsigned)index + solver);
    multipoles_start(system, atoms, settings[k].boundary);
    multipoles_give(system, sources);
    give_solver(system, solver);
    if (solver == EQUILIBRATES && settings[k].boundary == COULOMB_BOUNDARY_SLAB_C)
        give_total(system, 0.5); /* a thick slab would gain by any charge */
    return *OPTIONS(.method = settings[k].method, .tolerance = settings[k].tolerance);
}

void give_total(multipole_sample *system, double total) {
    system->has |= HAS_TOTAL_CHARGE;
    system->total_charge = total;
}

void give_field(multipole_sample *system, double most) {
    system->has |= HAS_EXTERNAL_FIELD;
    for (int c = 0; c < 3; c++)
        system->external_field[c] = uniform(-most, most);
}

void give_groups(multipole_sample *system, int count, int fixed_hands) {
    system->has |= HAS_GROUPS;
    system->group_count = count;
    for (int i = 0; i < system->base.atoms; i++) {
        const int hand = i % (count + fixed_hands);
        system->groups[i] = hand < count ? hand : COULOMB_FIXED_CHARGE;
    }
}

void give_group_charges(multipole_sample *system, int bound) {
    system->has |= HAS_GROUP_CHARGES;
    for (int g = 0; g < system->group_count; g++)
        system->group_charges[g] = g < bound ? uniform(-0.8, 0.8) : NAN;
}

void give_group_potentials(multipole_sample *system) {
    system->has |= HAS_GROUP_POTENTIALS;
    for (int g = 0; g < system->group_count; g++)
        system->group_potentials[g] = uniform(-4, 4);
}
