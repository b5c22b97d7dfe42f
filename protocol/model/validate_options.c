/* Which options go together. None is ever ignored. */
#include "protocol/model/schema.h"
#include "protocol/model/validate.h"

static coulomb_status check_tolerance(const coulomb_options *options, int32_t array_type,
                                      fault *why) {
    double least = MIN_TOLERANCE;
    const char *condition = "double precision";
    if (options->precision == COULOMB_PRECISION_MIXED) {
        least = MIN_TOLERANCE_MIXED;
        condition = "mixed precision";
    } else if (array_type == COULOMB_FLOAT32) {
        least = MIN_TOLERANCE_FLOAT32;
        condition = "float32 arrays";
    }
    if (options->tolerance > 0 && options->tolerance < least)
        return FAIL(why, COULOMB_E_TOLERANCE,
                    "tolerance %g is unreachable: the least with %s is %g", options->tolerance,
                    condition, least);
    return COULOMB_OK;
}

static coulomb_status check_order(const coulomb_options *options, fault *why) {
    const bool is_ik = options->differentiation == COULOMB_DIFFERENTIATION_IK;
    const int32_t method = options->method ? options->method : is_ik ? COULOMB_METHOD_P3M : 0;
    const int least = method == COULOMB_METHOD_P3M || !method ? MIN_P3M_ORDER : MIN_ORDER;
    const int most = method == COULOMB_METHOD_P3M ? MAX_P3M_ORDER : MAX_ORDER;
    if (is_ik && method != COULOMB_METHOD_P3M)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "differentiation 'ik' needs the method 'p3m'");
    if (options->order && (options->order < least || options->order > most))
        return FAIL(why, COULOMB_E_INVALID, "order must be from %d to %d for method '%s', not %d",
                    least, most, word_name(method_words, method), options->order);
    if (options->order == 1 && options->differentiation == COULOMB_DIFFERENTIATION_ANALYTIC)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "the window of order 1 is flat, so it has no analytic differentiation");
    return COULOMB_OK;
}

static const char *mesh_option_in(const coulomb_options *options) {
    return options->grid[0]           ? "grid"
           : options->order           ? "order"
           : options->differentiation ? "differentiation"
                                      : NULL;
}

static coulomb_status check_mesh_options(const coulomb_options *options, fault *why) {
    const int32_t *grid = options->grid;
    if (options->method == COULOMB_METHOD_EWALD && mesh_option_in(options))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "method 'ewald' has no mesh, so it takes no %s",
                    mesh_option_in(options));
    TRY(check_order(options, why));
    if ((int64_t)grid[0] * grid[1] * grid[2] > MAX_GRID_POINTS)
        return FAIL(why, COULOMB_E_LIMIT, "grid %d,%d,%d is past the limit of %d points", grid[0],
                    grid[1], grid[2], MAX_GRID_POINTS);
    for (int axis = 0; axis < 3; axis++)
        if (grid[axis] && grid[axis] < options->order)
            return FAIL(why, COULOMB_E_INVALID, "a grid of %d points is narrower than order %d",
                        grid[axis], options->order);
    return COULOMB_OK;
}

static coulomb_status check_method(const coulomb_options *options, fault *why) {
    const char *method = word_name(method_words, options->method);
    if (options->rf_epsilon != 0 && options->method != COULOMB_METHOD_REACTION_FIELD)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "rf_epsilon needs the method 'reaction-field'");
    const bool is_direct = options->method == COULOMB_METHOD_DIRECT;
    const bool has_field = options->method == COULOMB_METHOD_REACTION_FIELD;
    if (options->method != COULOMB_METHOD_CUTOFF && !has_field && !is_direct)
        return check_mesh_options(options, why);
    const uint32_t absent = COULOMB_TERM_MESH | (has_field ? 0 : COULOMB_TERM_SELF);
    const char *unused =
        options->alpha != 0                                     ? "alpha"
        : mesh_option_in(options)                               ? mesh_option_in(options)
        : is_direct && options->cutoff != 0                     ? "cutoff"
        : options->pair_kernel == COULOMB_PAIR_KERNEL_TABULATED ? "tabulated pair_kernel"
        : options->terms && !(options->terms & ~absent) ? "mesh or other term of those asked for"
                                                        : NULL;
    if (unused)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "method '%s' is no Ewald sum, so it has no %s",
                    method, unused);
    return options->cutoff != 0 || is_direct
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "method '%s' needs a cutoff", method);
}

static coulomb_status check_boundary(const coulomb_options *options, int32_t boundary, fault *why) {
    if (options->method == COULOMB_METHOD_DIRECT && boundary != COULOMB_BOUNDARY_OPEN)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "method 'direct' needs an open boundary");
    if (boundary != COULOMB_BOUNDARY_PERIODIC && options->grid[0])
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "a slab, a wire or an open system takes no grid: its mesh spans a padded cell "
                    "that follows the atoms");
    if (boundary != COULOMB_BOUNDARY_PERIODIC &&
        (options->vdw == COULOMB_VDW_PME || options->tail_correction == COULOMB_ON))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "%s needs a cell that is periodic in 3 directions",
                    options->vdw == COULOMB_VDW_PME ? "vdw 'pme'" : "tail_correction");
    return COULOMB_OK;
}

static coulomb_status check_no_vdw(const coulomb_options *options, fault *why) {
    const char *unused = options->vdw_cutoff != 0                 ? "vdw_cutoff"
                         : options->vdw_switch != 0               ? "vdw_switch"
                         : options->combination                   ? "combination"
                         : options->tail_correction == COULOMB_ON ? "tail_correction"
                         : options->terms == COULOMB_TERM_VDW     ? "the term 'vdw'"
                                                                  : NULL;
    return unused ? FAIL(why, COULOMB_E_UNSUPPORTED, "%s needs a vdw other than 'none'", unused)
                  : COULOMB_OK;
}

static coulomb_status check_tabulated(const coulomb_options *options, fault *why) {
    const char *unused = options->vdw_switch != 0                 ? "vdw_switch"
                         : options->combination                   ? "combination"
                         : options->tail_correction == COULOMB_ON ? "tail_correction"
                                                                  : NULL;
    return unused ? FAIL(why, COULOMB_E_UNSUPPORTED, "vdw 'tabulated' takes no %s", unused)
                  : COULOMB_OK;
}

static coulomb_status check_vdw(const coulomb_options *options, fault *why) {
    const char *form = word_name(vdw_words, options->vdw);
    const bool switches = options->vdw == COULOMB_VDW_FORCE_SWITCH ||
                          options->vdw == COULOMB_VDW_POTENTIAL_SWITCH ||
                          options->vdw == COULOMB_VDW_CHARMM_SWITCH;
    if (options->vdw == COULOMB_VDW_TABULATED)
        return check_tabulated(options, why);
    if (options->vdw_cutoff == 0 || (switches && options->vdw_switch == 0))
        return FAIL(why, COULOMB_E_INVALID, "vdw '%s' needs a %s", form,
                    options->vdw_cutoff == 0 ? "vdw_cutoff" : "vdw_switch");
    if (!switches && options->vdw_switch != 0)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "vdw '%s' takes no vdw_switch", form);
    if (options->vdw_switch > MAX_SWITCH_IN_CUTOFFS * options->vdw_cutoff)
        return FAIL(why, COULOMB_E_INVALID,
                    "vdw_switch %g must be below vdw_cutoff %g, by %g%% at least",
                    options->vdw_switch, options->vdw_cutoff, 100 * (1 - MAX_SWITCH_IN_CUTOFFS));
    if (options->vdw == COULOMB_VDW_PME && options->tail_correction == COULOMB_ON)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "vdw 'pme' sums the tail itself, so it takes no tail_correction");
    return COULOMB_OK;
}

coulomb_status validate_options(const coulomb_options *options, int32_t array_type,
                                int32_t boundary, fault *why) {
    TRY(check_tolerance(options, array_type, why));
    TRY(fields_check(option_fields, options, why));
    TRY(check_method(options, why));
    TRY(check_boundary(options, boundary, why));
    return options->vdw == COULOMB_VDW_NONE ? check_no_vdw(options, why) : check_vdw(options, why);
}
