#include "kernels/model/potentials.h"

#include <string.h>

enum { NODES = MOST_TERMS + 8 };

/* The Chebyshev series of dS/dr over r, in the variable 2 r^2 / cutoff^2 - 1. */
static void expand_slope(const curve_function *smooth, double cutoff, long double series[NODES]) {
    memset(series, 0, NODES * sizeof *series);
    for (int node = 0; node < NODES; node++) {
        const long double t = cosl(M_PIl * (node + 0.5L) / NODES);
        const long double share =
            4 * smooth->slope(&smooth->series, (t + 1) / 2 * cutoff * cutoff) / NODES;
        long double before = t, now = 1;
        for (int n = 0; n < NODES; n++) {
            series[n] += n ? share * now : share / 2;
            const long double next = 2 * t * now - before;
            before = now;
            now = next;
        }
    }
}

int potential_terms_needed(const split *parts, double cutoff, double error, int32_t precision) {
    static const int lengths[] = {POLYNOMIAL_LENGTHS};
    const int most = precision == COULOMB_PRECISION_MIXED ? MOST_FLOAT_TERMS : MOST_TERMS;
    long double series[NODES];
    expand_slope(&parts->smooth, cutoff, series);
    const int *terms = lengths;
    while (*terms < most && fabsl(series[*terms]) + fabsl(series[*terms + 1]) > error)
        terms++;
    return *terms;
}

/* S is the slope's exact integral, so that forces are the energy's derivatives. */
static void fit_polynomials(const curve_function *smooth, double cutoff,
                            pair_potential *potential) {
    long double series[NODES], power[MOST_TERMS] = {0};
    long double chebyshev[2][MOST_TERMS + 1] = {{1}, {0, 1}}; /* those of even and odd degree */
    expand_slope(smooth, cutoff, series);
    for (int n = 0; n < potential->terms; n++) {
        long double *own = chebyshev[n % 2];
        for (int p = 0; p <= n && n > 1; p++)
            own[p] = (p ? 2 * chebyshev[(n - 1) % 2][p - 1] : 0) - own[p];
        for (int p = 0; p <= n; p++)
            power[p] += series[n] * own[p];
    }
    potential->value[POTENTIAL_VALUE] = (double)smooth->value(&smooth->series, cutoff * cutoff / 2);
    for (int p = 0; p < potential->terms; p++) {
        potential->value[POTENTIAL_SLOPE + p] = (double)power[p];
        potential->value[POTENTIAL_VALUE + p + 1] =
            (double)(power[p] * cutoff * cutoff / 4 / (p + 1));
    }
}

/* From a polynomial in scale r^2 - 1 to one in r^2. */
static void make_plain(double *coefficient, int terms, double scale) {
    for (int done = 0; done < terms; done++) {
        for (int p = terms - 2; p >= done; p--)
            coefficient[p] -= coefficient[p + 1];
        coefficient[done] *= pow(scale, done);
    }
}

pair_potential potential_of_ewald(const split *parts, double cutoff, int terms) {
    pair_potential potential = {terms ? FORM_POLYNOMIAL : FORM_TABLE,
                                terms,
                                {[POTENTIAL_CUTOFF2] = cutoff * cutoff,
                                 [POTENTIAL_LISTED_SMOOTH2] = parts->smooth.range,
                                 [POTENTIAL_TO_VARIABLE] = 2 / (cutoff * cutoff)}};
    if (terms)
        fit_polynomials(&parts->smooth, cutoff, &potential);
    if (terms <= MOST_PLAIN_TERMS) {
        make_plain(potential.value + POTENTIAL_SLOPE, terms,
                   potential.value[POTENTIAL_TO_VARIABLE]);
        make_plain(potential.value + POTENTIAL_VALUE, terms + 1,
                   potential.value[POTENTIAL_TO_VARIABLE]);
    }
    return potential;
}

/* The reaction field (Tironi et al. 1995, with no ionic strength): S = 1 + k - k r^2. The plain
 * cutoff has k = 0. */
pair_potential potential_of_cutoff(const coulomb_options *options, double *self) {
    const bool has_field = options->method == COULOMB_METHOD_REACTION_FIELD;
    const double inverse_epsilon = options->rf_epsilon != 0 ? 1 / options->rf_epsilon : 0;
    const double k = has_field ? (1 - inverse_epsilon) / (2 + inverse_epsilon) : 0;
    *self = has_field ? 1 + k : 0;
    return (pair_potential){FORM_POLYNOMIAL,
                            2,
                            {[POTENTIAL_CUTOFF2] = 1,
                             [POTENTIAL_LISTED_SMOOTH2] = has_field,
                             [POTENTIAL_SLOPE] = -2 * k,
                             [POTENTIAL_VALUE] = 1 + k,
                             [POTENTIAL_VALUE + 1] = -k}};
}

static void switch_force(double start, double *potential) {
    const double width = 1 - start;
    for (int term = 0; term < 2; term++) {
        const double p = term ? 6 : 12;
        const double cubic = -p * (p + 4 - (p + 1) * start) / pow(width, 2);
        const double quartic = p * (p + 3 - (p + 1) * start) / pow(width, 3);
        potential[POTENTIAL_CUBIC + term] = cubic;
        potential[POTENTIAL_QUARTIC + term] = quartic;
        potential[POTENTIAL_SHIFT + term] =
            1 - cubic * pow(width, 3) / 3 - quartic * pow(width, 4) / 4;
    }
}

pair_potential potential_of_vdw(const coulomb_options *options, double beta, double reach) {
    static const int forms[] = {
        [COULOMB_VDW_CUTOFF] = FORM_SHIFT,
        [COULOMB_VDW_POTENTIAL_SHIFT] = FORM_SHIFT,
        [COULOMB_VDW_FORCE_SWITCH] = FORM_FORCE_SWITCH,
        [COULOMB_VDW_POTENTIAL_SWITCH] = FORM_POTENTIAL_SWITCH,
        [COULOMB_VDW_CHARMM_SWITCH] = FORM_CHARMM_SWITCH,
        [COULOMB_VDW_PME] = FORM_DISPERSION_MESH,
        [COULOMB_VDW_TABULATED] = FORM_PAIR_TABLES,
    };
    const int form = forms[options->vdw];
    const double start = options->vdw_switch / options->vdw_cutoff;
    const double shift = options->vdw != COULOMB_VDW_CUTOFF;
    pair_potential potential = {
        form,
        0,
        {[POTENTIAL_CUTOFF2] = reach * reach,
         [POTENTIAL_ARITHMETIC] = options->combination != COULOMB_COMBINATION_GEOMETRIC,
         [POTENTIAL_SWITCH] = start,
         [POTENTIAL_SWITCH_SCALE] = 1 / (1 - (form == FORM_CHARMM_SWITCH ? start * start : start)),
         [POTENTIAL_BETA2] = beta * beta,
         [POTENTIAL_SHIFT] = shift,
         [POTENTIAL_SHIFT + 1] = shift}};
    if (form == FORM_FORCE_SWITCH)
        switch_force(start, potential.value);
    return potential;
}
