#include "tests/support/direct_solvers.h"

#include "tests/support/harness.h"
#include "tests/support/images.h"

#include <math.h>
#include <string.h>

enum { MOST_UNKNOWNS = 256, UNBOUND = -1 };

/* One coefficient of a site's source. Of those that keep a total, the first is the balance: it
 * gives up whatever the others gain. */
typedef struct unknown {
    int site, term, balance;
    double slope, curvature; /* of the site's own terms */
} unknown;

typedef struct problem {
    int count;
    unknown of[MOST_UNKNOWNS];
    double hessian[MOST_UNKNOWNS][MOST_UNKNOWNS];

    int free_count, free[MOST_UNKNOWNS]; /* the unknowns that are no balance */
    long double factor[MOST_UNKNOWNS][MOST_UNKNOWNS];
} problem;

static problem the_problem;

static bool is_free(const multipole_sample *system, int i) {
    return system->has & HAS_HARDNESSES &&
           !(system->has & HAS_GROUPS && system->groups[i] == COULOMB_FIXED_CHARGE);
}

static double electronegativity(const multipole_sample *system, int i) {
    return system->electronegativities[i] -
           (system->has & HAS_GROUP_POTENTIALS ? system->group_potentials[system->groups[i]] : 0);
}

double solver_energy(const multipole_sample *system, int i, const double *source) {
    if (is_free(system, i))
        return source[0] * (electronegativity(system, i) + system->hardnesses[i] * source[0] / 2);
    double energy = 0;
    for (int a = 0; a < 3 && system->polarizabilities[i] > 0; a++)
        energy += system->base.coulomb_constant / (2 * system->polarizabilities[i]) *
                  pow(source[1 + a] - system->dipoles[3 * i + a], 2);
    return energy;
}

static void add_unknown(problem *p, unknown next) {
    assert_true(p->count < MOST_UNKNOWNS);
    if (next.balance != p->count)
        p->free[p->free_count++] = p->count;
    p->of[p->count++] = next;
}

/* Also sets the free charges to values that meet the totals. */
static void list_charges(const multipole_sample *system, jet_sum *sum, problem *p) {
    static int balances[MOST_ATOMS + 1]; /* by group; the last is of the whole system */
    const bool has_total = system->has & HAS_TOTAL_CHARGE && !isnan(system->total_charge);
    for (int g = 0; g <= MOST_ATOMS; g++)
        balances[g] = UNBOUND;
    double net = 0;
    for (int i = 0; i < system->base.atoms; i++) {
        if (is_free(system, i)) {
            const bool is_bound =
                system->has & HAS_GROUP_CHARGES && !isnan(system->group_charges[system->groups[i]]);
            const int set = is_bound ? system->groups[i] : MOST_ATOMS;
            const bool is_first = balances[set] == UNBOUND && (is_bound || has_total);
            sum->sources[i][0] = is_first && is_bound ? system->group_charges[set] : 0;
            balances[set] = is_first ? p->count : balances[set];
            add_unknown(p,
                        (unknown){i, 0, balances[set],
                                  electronegativity(system, i) -
                                      inner(system->external_field, system->base.positions + 3 * i),
                                  system->hardnesses[i]});
        }
        net += sum->sources[i][0];
    }
    if (balances[MOST_ATOMS] != UNBOUND)
        sum->sources[p->of[balances[MOST_ATOMS]].site][0] = system->total_charge - net;
}

static void list_dipoles(const multipole_sample *system, problem *p) {
    for (int i = 0; i < system->base.atoms; i++)
        for (int a = 0; a < 3 && system->polarizabilities[i] > 0; a++) {
            const double stiffness = system->base.coulomb_constant / system->polarizabilities[i];
            add_unknown(
                p, (unknown){i, 1 + a, UNBOUND,
                             -system->external_field[a] - stiffness * system->dipoles[3 * i + a],
                             stiffness});
        }
}

/* Each column of the Hessian is the potential of one unit source. */
static problem *pose(const multipole_sample *system, jet_sum *sum) {
    static jet_sum unit;
    problem *p = &the_problem;
    p->count = p->free_count = 0;
    if (system->has & HAS_HARDNESSES)
        list_charges(system, sum, p);
    else
        list_dipoles(system, p);
    sum->order = system->has & HAS_HARDNESSES ? 0 : 1;
    unit = *sum;
    memset(unit.sources, 0, sizeof unit.sources);
    for (int u = 0; u < p->count; u++) {
        unit.sources[p->of[u].site][p->of[u].term] = 1;
        sum_jets(&unit);
        unit.sources[p->of[u].site][p->of[u].term] = 0;
        for (int v = 0; v < p->count; v++)
            p->hessian[u][v] =
                system->base.coulomb_constant * unit.potentials[p->of[v].site][p->of[v].term];
        p->hessian[u][u] += p->of[u].curvature;
    }
    return p;
}

static long double shifted(const problem *p, int u, int v, double shift) {
    return u == UNBOUND || v == UNBOUND ? 0 : p->hessian[u][v] - (u == v ? shift : 0);
}

/* Cholesky's, of the Hessian less the shift, for moves that keep the totals. False if indefinite.
 */
static bool factorise(problem *p, double shift) {
    for (int r = 0; r < p->free_count; r++)
        for (int c = 0; c <= r; c++) {
            const int u = p->free[r], v = p->free[c];
            const int from_u = p->of[u].balance, from_v = p->of[v].balance;
            long double rest = shifted(p, u, v, shift) - shifted(p, from_u, v, shift) -
                               shifted(p, u, from_v, shift) + shifted(p, from_u, from_v, shift);
            for (int k = 0; k < c; k++)
                rest -= p->factor[r][k] * p->factor[c][k];
            if (r == c && !(rest > 0))
                return false;
            p->factor[r][c] = r == c ? sqrtl(rest) : rest / p->factor[c][c];
        }
    return true;
}

static double slope_of(const problem *p, const jet_sum *sum, int u) {
    if (u == UNBOUND)
        return 0;
    const unknown *it = &p->of[u];
    return sum->geometry->coulomb_constant * sum->potentials[it->site][it->term] + it->slope +
           it->curvature * sum->sources[it->site][it->term];
}

/* One of Newton's steps, since the energy is quadratic. */
void solve_sources(const multipole_sample *system, jet_sum *sum) {
    problem *p = pose(system, sum);
    long double move[MOST_UNKNOWNS] = {0};
    assert_true(factorise(p, 0));
    sum_jets(sum);
    for (int r = 0; r < p->free_count; r++) {
        move[r] = slope_of(p, sum, p->of[p->free[r]].balance) - slope_of(p, sum, p->free[r]);
        for (int k = 0; k < r; k++)
            move[r] -= p->factor[r][k] * move[k];
        move[r] /= p->factor[r][r];
    }
    for (int r = p->free_count - 1; r >= 0; r--) {
        for (int k = r + 1; k < p->free_count; k++)
            move[r] -= p->factor[k][r] * move[k];
        move[r] /= p->factor[r][r];
        const unknown *it = &p->of[p->free[r]];
        sum->sources[it->site][it->term] += (double)move[r];
        if (it->balance != UNBOUND)
            sum->sources[p->of[it->balance].site][0] -= (double)move[r];
    }
}

double least_curvature(const multipole_sample *system, jet_sum *sum) {
    problem *p = pose(system, sum);
    double low = -1e4, high = 1e4;
    while (high - low > 1e-9) {
        const double middle = (low + high) / 2;
        *(factorise(p, middle) ? &low : &high) = middle;
    }
    return low;
}
