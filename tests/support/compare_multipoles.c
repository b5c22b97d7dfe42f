#include "tests/support/compare_multipoles.h"

#include <math.h>

/* An output's limit, in tolerances. Its floor is 0.1 k q^charge_power / spacing^length_power, for
 * the RMS source q; a solved source is relative to q itself. */
static const struct {
    double limit;
    int charge_power, length_power;
} measures[STEP_ARRAYS] = {
    [ARRAY_FORCES] = {1, 2, 2},
    [ARRAY_POTENTIALS] = {5, 1, 1},
    [ARRAY_FIELDS] = {2, 1, 2},
    [ARRAY_FIELD_GRADIENTS] = {10, 1, 3},
    [ARRAY_WIDTH_DERIVATIVES] = {10, 2, 2},
    [ARRAY_ATOM_ENERGIES] = {5, 2, 1},
    [ARRAY_ATOM_VIRIALS] = {30, 2, 1},
    [ARRAY_SOLVED_CHARGES] = {5, 1, 0},
    [ARRAY_SOLVED_DIPOLES] = {5, 1, -1},
};

static float floats[STEP_ARRAYS][9 * MOST_ATOMS];

array_set output_arrays(void) {
    array_set set = 0;
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        set |= array_kinds[name].is_output ? ARRAY_BIT(name) : 0;
    return set;
}

/* NULL if the sample has no such output. */
static double *output_of(const multipole_sample *system, const multipole_outputs *in,
                         array_name name) {
    const uint32_t asked = system->outputs;
    const double *const all[STEP_ARRAYS] = {
        [ARRAY_FORCES] = in->base.forces,
        [ARRAY_POTENTIALS] = in->base.potentials,
        [ARRAY_FIELDS] = asked & COULOMB_OUTPUT_FIELDS ? in->atoms.fields : NULL,
        [ARRAY_FIELD_GRADIENTS] =
            asked & COULOMB_OUTPUT_FIELD_GRADIENTS ? in->field_gradients : NULL,
        [ARRAY_WIDTH_DERIVATIVES] =
            asked & COULOMB_OUTPUT_WIDTH_DERIVATIVES ? in->width_derivatives : NULL,
        [ARRAY_ATOM_ENERGIES] = asked & COULOMB_OUTPUT_ATOM_ENERGIES ? in->atoms.energies : NULL,
        [ARRAY_ATOM_VIRIALS] = asked & COULOMB_OUTPUT_ATOM_VIRIALS ? in->atoms.virials : NULL,
        [ARRAY_SOLVED_CHARGES] = system->has & HAS_HARDNESSES ? in->charges : NULL,
        [ARRAY_SOLVED_DIPOLES] = system->has & HAS_POLARIZABILITIES ? in->dipoles : NULL,
    };
    return (double *)all[name];
}

static int length_of(const multipole_sample *system, array_name name) {
    return system->base.atoms * array_kinds[name].width;
}

/* The values themselves, or a copy in floats if the sample hands that array over so. */
static const void *as_given(const multipole_sample *system, array_name name, const void *values) {
    if (!values || system->array_type != COULOMB_FLOAT32 ||
        array_kinds[name].element != OF_ARRAY_TYPE)
        return values;
    for (int k = 0; k < length_of(system, name); k++)
        floats[name][k] = (float)((const double *)values)[k];
    return floats[name];
}

coulomb_status try_create_multipoles(multipole_sample *system, const coulomb_options *options,
                                     coulomb_system **out) {
    multipoles_round(system);
    coulomb_description description = multipoles_description(system);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        array_put_in(IN_DESCRIPTION, &description, name,
                     as_given(system, name, array_in(IN_DESCRIPTION, &description, name)));
    coulomb_system *resident = NULL;
    const coulomb_status status =
        coulomb_create(world.connection, &description, options, &resident);
    assert_true((status == COULOMB_OK) == (resident != NULL));
    if (out)
        *out = resident;
    else
        coulomb_destroy(resident);
    return status;
}

coulomb_system *create_multipoles(multipole_sample *system, const coulomb_options *options) {
    coulomb_system *resident = NULL;
    assert_ok(try_create_multipoles(system, options, &resident));
    return resident;
}

coulomb_status step_some(coulomb_system *resident, multipole_sample *system, array_set arrays,
                         uint32_t flags, multipole_outputs *out) {
    multipoles_round(system);
    const coulomb_description inputs = multipoles_description(system);
    coulomb_step step = *STEP(.flags = flags);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        double *output = output_of(system, out, name);
        for (int k = 0; output && k < length_of(system, name); k++)
            output[k] = NAN;
        if (arrays & ARRAY_BIT(name))
            array_put_in(
                IN_STEP, &step, name,
                as_given(system, name, output ? output : array_in(IN_DESCRIPTION, &inputs, name)));
    }
    out->base.totals = (coulomb_result)COULOMB_INIT(coulomb_result);
    const coulomb_status status = coulomb_evaluate(resident, &step, &out->base.totals);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        double *output = output_of(system, out, name);
        if (output && array_in(IN_STEP, &step, name) == floats[name])
            for (int k = 0; k < length_of(system, name); k++)
                output[k] = floats[name][k];
    }
    return status;
}

coulomb_status step_multipoles(coulomb_system *resident, multipole_sample *system,
                               multipole_outputs *out) {
    return step_some(resident, system, EVERY_ARRAY, COULOMB_STEP_ENERGY, out);
}

/* As a norm over the atoms. A moment counts as the charge that it is at the mean spacing. */
static double floor_of(const multipole_sample *system, const multipole_outputs *exact,
                       array_name name) {
    const int atoms = system->base.atoms;
    const double spacing = cbrt(sample_volume(&system->base) / atoms);
    const double by_rank[3] = {norm_of(exact->charges, NULL, atoms),
                               norm_of(exact->dipoles, NULL, 3 * atoms) / spacing,
                               norm_of(system->quadrupoles, NULL, 9 * atoms) / (spacing * spacing)};
    const double source = norm_of(by_rank, NULL, 3) / sqrt(atoms);
    return (name >= ARRAY_SOLVED_CHARGES ? 1 : 0.1 * system->base.coulomb_constant) * sqrt(atoms) *
           pow(source, measures[name].charge_power) / pow(spacing, measures[name].length_power);
}

double output_error(const multipole_sample *system, array_name name, const multipole_outputs *got,
                    const multipole_outputs *exact) {
    return relative_error(output_of(system, got, name), output_of(system, exact, name),
                          length_of(system, name), floor_of(system, exact, name));
}

/* The reference's sum over waves shares a moment's virial in another way than by halves. */
static bool has_atom_virials(const multipole_sample *system) {
    return !(system->has & (HAS_DIPOLES | HAS_QUADRUPOLES | HAS_POLARIZABILITIES)) ||
           __builtin_popcount((unsigned)system->base.boundary) >= 2;
}

void assert_arrays_agree(const multipole_sample *system, array_set arrays,
                         const multipole_outputs *got, const multipole_outputs *exact,
                         double tolerance) {
    if (!has_atom_virials(system))
        arrays &= ~ARRAY_BIT(ARRAY_ATOM_VIRIALS);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (arrays & ARRAY_BIT(name) && output_of(system, got, name))
            check_at_most(output_error(system, name, got, exact), measures[name].limit * tolerance,
                          array_kinds[name].name, __FILE__, __LINE__);
}

static double asymmetry(const double *tensors, int count) {
    double sum = 0;
    for (int k = 0; k < 9 * count; k++)
        sum += pow(tensors[k] - tensors[k - k % 9 + k % 3 * 3 + k % 9 / 3], 2);
    return sum == 0 ? 0 : sqrt(sum) / norm_of(tensors, NULL, 9 * count);
}

/* Relative to the shares' own sizes, since it is they that are rounded. */
static double error_of_sum(const double *shares, int atoms, int width, const double *total,
                           double floor) {
    double sum[9] = {0};
    for (int k = 0; k < atoms * width; k++)
        sum[k % width] += shares[k];
    return relative_error(sum, total, width,
                          fmax(floor, sqrt(atoms) * norm_of(shares, NULL, atoms * width)));
}

static void assert_consistent(const multipole_sample *system, const multipole_outputs *got,
                              double tolerance, double floor) {
    const coulomb_result *t = &got->base.totals;
    const int atoms = system->base.atoms;
    const double rounding = fmin(tolerance, 1e-5);
    const double terms[] = {t->energy_mesh,       t->energy_self,     t->energy_background,
                            t->energy_pairs,      t->energy_listed,   t->energy_vdw_pairs,
                            t->energy_vdw_listed, t->energy_vdw_mesh, t->energy_vdw_tail,
                            t->energy_solver,     t->energy_external};
    assert_at_most(error_of_sum(terms, sizeof terms / sizeof *terms, 1, &t->energy, 0), 1e-12);
    assert_at_most(asymmetry(t->virial, 1), rounding);
    if (system->outputs & COULOMB_OUTPUT_FIELD_GRADIENTS)
        assert_at_most(asymmetry(got->field_gradients, atoms), rounding);
    if (system->outputs & COULOMB_OUTPUT_ATOM_ENERGIES)
        assert_at_most(error_of_sum(got->atoms.energies, atoms, 1, &t->energy, floor), rounding);
    if (system->outputs & COULOMB_OUTPUT_ATOM_VIRIALS) {
        assert_at_most(asymmetry(got->atoms.virials, atoms), rounding);
        assert_at_most(error_of_sum(got->atoms.virials, atoms, 9, t->virial, floor), 3 * rounding);
    }
}

void assert_multipoles_agree(const multipole_sample *system, const multipole_outputs *got,
                             const multipole_outputs *exact, double tolerance) {
    const coulomb_result *ours = &got->base.totals, *theirs = &exact->base.totals;
    /* The other two terms have an arbitrary zero, and may cancel that of the sum by chance. */
    const double of_sum = theirs->energy - theirs->energy_solver - theirs->energy_external;
    const double floor =
        fmax(fmax(fabs(theirs->energy), fabs(of_sum)),
             sqrt(system->base.atoms) * floor_of(system, exact, ARRAY_ATOM_ENERGIES));
    assert_arrays_agree(system, EVERY_ARRAY, got, exact, tolerance);
    assert_at_most(relative_error(&ours->energy, &theirs->energy, 1, floor), 3 * tolerance);
    assert_at_most(relative_error(ours->virial, theirs->virial, 9, floor), 30 * tolerance);
    /* Unlike the whole, these two change in first order with the solved sources. */
    assert_at_most(relative_error(&ours->energy_solver, &theirs->energy_solver, 1, floor),
                   30 * tolerance);
    assert_at_most(relative_error(&ours->energy_external, &theirs->energy_external, 1, floor),
                   30 * tolerance);
    assert_consistent(system, got, tolerance, floor);
}

const multipole_outputs *assert_step_right(coulomb_system *resident, multipole_sample *system,
                                           const coulomb_options *options, array_set inputs) {
    static multipole_outputs got, exact;
    assert_ok(step_some(resident, system, inputs | output_arrays(), COULOMB_STEP_ENERGY, &got));
    direct_multipoles(system, options, &exact);
    assert_multipoles_agree(system, &got, &exact, options->tolerance);
    return &got;
}

const multipole_outputs *assert_multipoles_right(multipole_sample *system,
                                                 const coulomb_options *options) {
    coulomb_system *resident = create_multipoles(system, options);
    const multipole_outputs *got = assert_step_right(resident, system, options, EVERY_ARRAY);
    coulomb_destroy(resident);
    return got;
}

void assert_step_fails(coulomb_system *resident, multipole_sample *system, coulomb_status status,
                       const char *words) {
    static multipole_outputs got;
    assert_fails(step_multipoles(resident, system, &got), status, words);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        const double *output = output_of(system, &got, name);
        for (int k = 0; output && k < length_of(system, name); k++)
            assert_true(isnan(output[k]));
    }
}
