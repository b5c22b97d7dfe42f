/* Which sources, further outputs and solvers go together, and with which options. */
#include "protocol/model/schema.h"
#include "protocol/model/validate.h"

#include <inttypes.h>

/* These take the window's derivatives beyond the first, which every force does. */
static const array_set second_derivatives =
    ARRAY_BIT(ARRAY_DIPOLES) | ARRAY_BIT(ARRAY_FIELD_GRADIENTS) | ARRAY_BIT(ARRAY_POLARIZABILITIES);
static const array_set third_derivatives = ARRAY_BIT(ARRAY_QUADRUPOLES);

/* Of a set that is not empty. */
static const char *first_name(array_set arrays) {
    return array_kinds[array_set_first(arrays)].name;
}

static coulomb_status check_needs(const array_shape *shape, array_set arrays, array_name needed,
                                  fault *why) {
    if ((shape->optional & arrays) && !shape_has(shape, needed))
        return FAIL(why, COULOMB_E_INVALID, "'%s' needs the array '%s'",
                    first_name(shape->optional & arrays), array_kinds[needed].name);
    return COULOMB_OK;
}

static coulomb_status check_groups(const array_shape *shape, fault *why) {
    TRY(check_needs(shape, ARRAY_RANGE(ARRAY_GROUP_CHARGES, ARRAY_GROUP_POTENTIALS), ARRAY_GROUPS,
                    why));
    if (shape_has(shape, ARRAY_GROUPS) && !shape->groups)
        return FAIL(why, COULOMB_E_INVALID, "'groups' needs a group_count");
    if (shape->groups && !shape_has(shape, ARRAY_GROUPS))
        return FAIL(why, COULOMB_E_INVALID, "group_count needs the array 'groups'");
    if (shape->groups > shape->atoms)
        return FAIL(why, COULOMB_E_LIMIT,
                    "a group_count of %" PRIu64 " is past the limit of %" PRIu64
                    ", which is one for each atom",
                    shape->groups, shape->atoms);
    return COULOMB_OK;
}

static coulomb_status check_solver(const array_shape *shape, const coulomb_options *options,
                                   fault *why) {
    const bool equilibrates = shape_has(shape, ARRAY_HARDNESSES),
               polarises = shape_has(shape, ARRAY_POLARIZABILITIES);
    if (equilibrates && polarises)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "a system has one solver, so it takes 'hardnesses' or 'polarizabilities' but "
                    "not both");
    TRY(check_needs(shape, ARRAY_BIT(ARRAY_HARDNESSES), ARRAY_ELECTRONEGATIVITIES, why));
    TRY(check_needs(shape, ARRAY_RANGE(ARRAY_ELECTRONEGATIVITIES, ARRAY_TOTAL_CHARGE),
                    ARRAY_HARDNESSES, why));
    const bool has_field = shape_has(shape, ARRAY_EXTERNAL_FIELD);
    if (!equilibrates && !polarises && (has_field || options->max_iterations))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "%s needs a solver: the array 'hardnesses' or 'polarizabilities'",
                    has_field ? "'external_field'" : "max_iterations");
    return check_groups(shape, why);
}

static coulomb_status check_terms(array_set arrays, uint32_t terms, fault *why) {
    const uint32_t coulomb_terms =
        COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED;
    if (terms == COULOMB_TERMS_ALL || (terms & coulomb_terms) == coulomb_terms)
        return COULOMB_OK;
    const array_set of_solver =
                        arrays & ARRAY_RANGE(ARRAY_ELECTRONEGATIVITIES, ARRAY_SOLVED_DIPOLES),
                    sources = arrays & ~FURTHER_OUTPUTS;
    if (of_solver)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "'%s' needs all of the terms mesh, self, pairs and listed",
                    first_name(of_solver));
    if (sources && !(terms & coulomb_terms))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "'%s' needs one of the terms mesh, self, pairs and listed",
                    first_name(sources));
    return COULOMB_OK;
}

static coulomb_status check_method(array_set arrays, int32_t method, fault *why) {
    const array_set when_cut_off =
        ARRAY_BIT(ARRAY_FIELDS) | ARRAY_BIT(ARRAY_ATOM_ENERGIES) | ARRAY_BIT(ARRAY_ATOM_VIRIALS);
    const array_set refused =
        method == COULOMB_METHOD_CUTOFF || method == COULOMB_METHOD_REACTION_FIELD
            ? arrays & ~when_cut_off
        : method == COULOMB_METHOD_ESP ? arrays & (second_derivatives | third_derivatives)
                                       : 0;
    if (refused)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "method '%s' is not supported with '%s'",
                    word_name(method_words, method), first_name(refused));
    return COULOMB_OK;
}

/* A window of order n has n - 2 continuous derivatives. */
static coulomb_status check_window(array_set arrays, const coulomb_options *options, fault *why) {
    const array_set third = arrays & third_derivatives, second = arrays & second_derivatives;
    const int least_order = 2 + (third ? 3 : second ? 2 : 1);
    if (options->differentiation == COULOMB_DIFFERENTIATION_IK)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "differentiation 'ik' is not supported with '%s'",
                    first_name(arrays));
    if (options->order && options->order < least_order)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "'%s' needs an order of at least %d, not %d",
                    first_name(third    ? third
                               : second ? second
                                        : arrays),
                    least_order, options->order);
    return COULOMB_OK;
}

coulomb_status validate_multipoles(const array_shape *shape, const coulomb_options *options,
                                   fault *why) {
    TRY(check_solver(shape, options, why));
    const array_set arrays = shape->optional & MULTIPOLE_ARRAYS;
    if (!arrays)
        return COULOMB_OK;
    TRY(check_needs(shape, ARRAY_BIT(ARRAY_WIDTH_DERIVATIVES), ARRAY_WIDTHS, why));
    const char *other = shape_has(shape, ARRAY_CHARGES_B) ? "charges_b"
                        : shape->probes                   ? "probes"
                                                          : NULL;
    if (other)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "a system with '%s' takes no %s",
                    first_name(arrays), other);
    TRY(check_terms(arrays, options->terms, why));
    TRY(check_method(arrays, options->method, why));
    return check_window(arrays, options, why);
}
