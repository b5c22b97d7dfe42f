#include "kernels/engine/problem.h"

#include "protocol/model/bounds.h"
#include "protocol/model/views.h"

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
        return FAIL(why, COULOMB_E_LIMIT,
                    "the neighbours of atom %d are past the limit of %d: the atoms form a clump, "
                    "or the cutoff is too long",
                    atom, MAX_CANDIDATES);
    case PROBLEM_LIST_FULL:
        return FAIL(why, COULOMB_E_MEMORY, "there is no room for the pair list");
    case PROBLEM_VDW_OVERLAP:
        return FAIL(why, COULOMB_E_INVALID,
                    "atoms %d and %d have Lennard-Jones and coincide, but are not an excluded pair",
                    atom, PROBLEM_OTHER(problem));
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
        return COULOMB_OK;
    }
}
