#include "tests/support/multipole_sample.h"

#include <math.h>
#include <string.h>

void multipoles_start(multipole_sample *out, int atoms, int32_t boundary) {
    const int edge = (int)ceil(cbrt(atoms) - 1e-9), places = edge * edge * edge;
    sample *base = &out->base;
    memset(out, 0, sizeof *out);
    sample_cube(base, edge);
    for (int k = 0; k < places; k++) {
        const int place[3] = {k / edge / edge, k / edge % edge, k % edge};
        if (uniform(0, places - k) < atoms - base->atoms)
            sample_add(base, place[0], place[1], place[2],
                       uniform(0.3, 1) * (base->atoms % 2 ? -1 : 1));
    }
    sample_shake(base, 0.22);
    sample_scale(base, SITE_SPACING);
    sample_skew(base);
    base->coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM;
    base->boundary = boundary;
}

static double size_or_zero(double most) {
    return uniform(0, 4) < 1 ? 0 : most;
}

void multipoles_give_widths(multipole_sample *system, double most) {
    system->has |= HAS_WIDTHS;
    for (int i = 0; i < system->base.atoms; i++)
        system->widths[i] = size_or_zero(most) * uniform(0.2, 1);
}

void multipoles_give_dipoles(multipole_sample *system, double most) {
    system->has |= HAS_DIPOLES;
    for (int i = 0; i < system->base.atoms; i++) {
        const double size = size_or_zero(most);
        for (int c = 0; c < 3; c++)
            system->dipoles[3 * i + c] = size * uniform(-1, 1);
    }
}

void multipoles_give_quadrupoles(multipole_sample *system, double most) {
    system->has |= HAS_QUADRUPOLES;
    for (int i = 0; i < system->base.atoms; i++) {
        const double size = size_or_zero(most);
        double v[5];
        for (int c = 0; c < 5; c++) /* so few bits that the trace is 0 in floats too */
            v[c] = ldexp(round(ldexp(size * uniform(-1, 1), 16)), -16);
        const double moment[9] = {v[0], v[2], v[3], v[2], v[1], v[4], v[3], v[4], -v[0] - v[1]};
        memcpy(system->quadrupoles + 9 * i, moment, sizeof moment);
    }
}

void multipoles_give(multipole_sample *system, unsigned sources) {
    if (sources & HAS_WIDTHS)
        multipoles_give_widths(system, 0.8);
    if (sources & HAS_DIPOLES)
        multipoles_give_dipoles(system, 0.4);
    if (sources & HAS_QUADRUPOLES)
        multipoles_give_quadrupoles(system, 0.15);
    system->outputs =
        ALL_OUTPUTS & ~(system->has & HAS_WIDTHS ? 0 : COULOMB_OUTPUT_WIDTH_DERIVATIVES);
}

void multipoles_list_pairs(multipole_sample *system) {
    static const double scales[] = {0, 0.5, 0, 1, 0.8333, 1.25};
    sample *base = &system->base;
    for (int i = 0; i + 1 < base->atoms; i += 2) {
        const int other = i % 8 == 4 ? (int)uniform(i + 1, base->atoms) : i + 1;
        sample_list(base, i, other, scales[base->pair_count % 6]);
        if (i % 6 == 0 && i + 2 < base->atoms)
            sample_list(base, i + 2, i + 1, scales[base->pair_count % 6]);
    }
}

void multipoles_give_vdw(multipole_sample *system, bool has_types) {
    sample *base = &system->base;
    (has_types ? sample_give_types : sample_give_vdw)(base);
    for (int i = 0; i < base->atoms; i++)
        base->sigmas[i] *= 2.2 * SITE_SPACING;
    for (int k = 0; k < SAMPLE_TYPES * SAMPLE_TYPES; k++)
        base->type_table[k / SAMPLE_TYPES][k % SAMPLE_TYPES][0] *= 2.2 * SITE_SPACING;
    for (int p = 0; p < base->pair_count; p++) {
        base->vdw_scales[p] = 0.5 * (p % 3);
        if (p % 4 == 1)
            memcpy(base->vdw_parameters[p], (double[]){1.6, 0.3}, sizeof base->vdw_parameters[p]);
    }
}

static void round_values(double *values, int count) {
    for (int k = 0; k < count; k++)
        values[k] = (float)values[k];
}

void multipoles_round(multipole_sample *system) {
    const int atoms = system->array_type == COULOMB_FLOAT32 ? system->base.atoms : 0;
    round_values(system->base.positions, 3 * atoms);
    round_values(system->base.charges, atoms);
    round_values(system->widths, atoms);
    round_values(system->dipoles, 3 * atoms);
    round_values(system->quadrupoles, 9 * atoms);
    round_values(system->electronegativities, atoms);
    round_values(system->hardnesses, atoms);
    round_values(system->polarizabilities, atoms);
}

coulomb_description multipoles_description(const multipole_sample *system) {
    const unsigned has = system->has;
    coulomb_description out = sample_description(&system->base);
    out.array_type = system->array_type;
    out.outputs = system->outputs;
    out.widths = has & HAS_WIDTHS ? system->widths : NULL;
    out.dipoles = has & HAS_DIPOLES ? system->dipoles : NULL;
    out.quadrupoles = has & HAS_QUADRUPOLES ? system->quadrupoles : NULL;
    out.electronegativities = has & HAS_HARDNESSES ? system->electronegativities : NULL;
    out.hardnesses = has & HAS_HARDNESSES ? system->hardnesses : NULL;
    out.group_count = has & HAS_GROUPS ? (uint64_t)system->group_count : 0;
    out.groups = has & HAS_GROUPS ? system->groups : NULL;
    out.group_charges = has & HAS_GROUP_CHARGES ? system->group_charges : NULL;
    out.group_potentials = has & HAS_GROUP_POTENTIALS ? system->group_potentials : NULL;
    out.total_charge = has & HAS_TOTAL_CHARGE ? &system->total_charge : NULL;
    out.polarizabilities = has & HAS_POLARIZABILITIES ? system->polarizabilities : NULL;
    out.external_field = has & HAS_EXTERNAL_FIELD ? system->external_field : NULL;
    return out;
}
