#include "kernels/engine/problem.h"

#include "kernels/math/bins.h"
#include "protocol/model/bounds.h"
#include "protocol/model/views.h"

static coulomb_status explain_value(array_name name, int row, fault *why) {
    static const char *const of_one[STEP_ARRAYS] = {
        [ARRAY_WIDTHS] = "width of atom",
        [ARRAY_DIPOLES] = "dipole of atom",
        [ARRAY_QUADRUPOLES] = "quadrupole of atom",
        [ARRAY_ELECTRONEGATIVITIES] = "electronegativity of atom",
        [ARRAY_HARDNESSES] = "hardness of atom",
        [ARRAY_POLARIZABILITIES] = "polarizability of atom",
        [ARRAY_GROUP_CHARGES] = "charge of group",
        [ARRAY_GROUP_POTENTIALS] = "potential of group",
        [ARRAY_EXTERNAL_FIELD] = "external field's component"};
    if (name == ARRAY_GROUPS)
        return FAIL(why, COULOMB_E_INVALID,
                    "the group of atom %d is neither below group_count nor -1 for a fixed charge",
                    row);
    if (name == ARRAY_TOTAL_CHARGE)
        return FAIL(why, COULOMB_E_INVALID, "the total charge is not finite, or over %g in size",
                    MAX_MAGNITUDE);
    return FAIL(why, COULOMB_E_INVALID,
                "the %s %d is %snot finite (NaN or infinite), or over %g in size", of_one[name],
                row, name == ARRAY_WIDTHS || name == ARRAY_POLARIZABILITIES ? "negative, " : "",
                MAX_MAGNITUDE);
}

static coulomb_status explain_solver(step_problem problem, fault *why) {
    const int number = PROBLEM_ATOM(problem);
    switch (PROBLEM_KIND(problem)) {
    case PROBLEM_HARDNESS:
        return FAIL(
            why, COULOMB_E_SOLVER,
            "the hardness of atom %d is not positive, which makes the matrix indefinite; it "
            "must include the site's self-energy",
            number);
    case PROBLEM_TOTAL:
        return PROBLEM_OTHER(problem)
                   ? FAIL(why, COULOMB_E_INVALID,
                          "the total charge contradicts the fixed charges and the groups' totals, "
                          "and no other atom is free to make it up; give their sum, or no total")
                   : FAIL(why, COULOMB_E_INVALID, "group %d has a total charge, but no atoms",
                          number);
    case PROBLEM_INDEFINITE:
        return FAIL(why, COULOMB_E_SOLVER, "%s",
                    PROBLEM_OTHER(problem)
                        ? "polarisation catastrophe: the dipoles' energy has no minimum. Sites are "
                          "too close for their polarizabilities; widths would damp them"
                        : "the matrix is indefinite, so the charges' energy has no minimum. Free "
                          "atoms are too close for their hardnesses and widths");
    case PROBLEM_ITERATIONS:
        return FAIL(why, COULOMB_E_SOLVER,
                    "too many iterations: the solver has not converged in %d (max_iterations)",
                    number);
    case PROBLEM_STALLED:
    case PROBLEM_AMPLIFIED:
        return FAIL(why, COULOMB_E_SOLVER,
                    "further iterations cannot reach the tolerance: the matrix is too nearly "
                    "singular for this precision");
    default:
        return COULOMB_OK;
    }
}

coulomb_status problem_explain(step_problem problem, fault *why) {
    const int atom = PROBLEM_ATOM(problem);
    switch (PROBLEM_KIND(problem)) {
    case PROBLEM_INDEX_MAP:
        return FAIL_INDEX_MAP(why, atom);
    case PROBLEM_POSITION:
        return FAIL(
            why, COULOMB_E_INVALID,
            "the position of atom %d is not finite (NaN or infinite), or over %g cells away", atom,
            MAX_CELLS_AWAY);
    case PROBLEM_CHARGE:
        return FAIL(why, COULOMB_E_INVALID,
                    "the charge of atom %d%s is not finite (NaN or infinite), or over %g in size",
                    atom, PROBLEM_OTHER(problem) == STATE_B ? " in charges_b" : "", MAX_MAGNITUDE);
    case PROBLEM_VALUE:
        return explain_value((array_name)PROBLEM_OTHER(problem), atom, why);
    case PROBLEM_QUADRUPOLE:
        return FAIL(why, COULOMB_E_INVALID,
                    "the quadrupole of atom %d is not symmetric and traceless", atom);
    case PROBLEM_PROBE:
        return FAIL(
            why, COULOMB_E_INVALID,
            "the position of probe %d is not finite (NaN or infinite), or over %g cells away", atom,
            MAX_CELLS_AWAY);
    case PROBLEM_ESCAPED:
    case PROBLEM_CHARGES_DRIFTED:
    case PROBLEM_UNCHECKED:
    case PROBLEM_LIST_STALE:
        return FAIL(why, COULOMB_E_STATE, "the arrays changed while their step was in flight");
    case PROBLEM_CROWDED:
        return FAIL(
            why, COULOMB_E_LIMIT,
            "the neighbours of atom %d are past the limit of %d (%d with widths): the atoms "
            "form a clump, or the cutoff is too long",
            atom, MAX_CANDIDATES, WIDTHS_CROWDING * MAX_CANDIDATES);
    case PROBLEM_LIST_FULL:
        return FAIL(why, COULOMB_E_MEMORY, "there is no room for the pair list");
    case PROBLEM_VDW_OVERLAP:
        return FAIL(why, COULOMB_E_INVALID,
                    "atoms %d and %d have Lennard-Jones and coincide, but are not an excluded pair",
                    atom, PROBLEM_OTHER(problem));
    case PROBLEM_BELOW_TABLE:
        return FAIL(why, COULOMB_E_INVALID,
                    "atoms %d and %d are closer than the first distance of their pair table", atom,
                    PROBLEM_OTHER(problem));
    case PROBLEM_OVERLAP:
        return FAIL(why, COULOMB_E_INVALID,
                    "atoms %d and %d are charged and coincide, but are not an excluded pair", atom,
                    PROBLEM_OTHER(problem));
    case PROBLEM_OVERFLOW:
        return FAIL(why, COULOMB_E_LIMIT,
                    "the force or potential of atom %d overflows the arrays' or the precision's "
                    "number type",
                    atom);
    case PROBLEM_PROBE_OVERFLOW:
        return FAIL(why, COULOMB_E_LIMIT,
                    "the field or potential at probe %d overflows the arrays' or the precision's "
                    "number type",
                    atom);
    default:
        return explain_solver(problem, why);
    }
}
