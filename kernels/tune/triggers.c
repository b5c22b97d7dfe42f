#include "kernels/tune/triggers.h"

#include "kernels/model/cell.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* For changes that no gauge shows. */
enum { MOST_STEPS_UNMEASURED = 4096 };

/* The error may grow until it uses this much of the tolerance, but only by a factor between the
 * other two: beyond that the gauges say too little. */
static const double most_excess = 0.98, least_leeway = 1.03, most_leeway = 1.6;

/* Energies and virials fall with Coulomb's force, whatever its own error allows. */
static const double most_force_fall = 2;

/* RMS moves, in spacings. A step that changes the mean square by this one's square is a jump. */
static const double jump = 0.1;

/* After a plan or a jump the limit on the move is the first. While the error stays as it was, it
 * grows by that factor to the last. */
static const double first_move_limit = 0.25, limit_growth = 4, last_move_limit = 2;

/* With fewer atoms the error scatters more from one arrangement to the next, so limits are less. */
static const double many_atoms = 8000;

/* Of the charges, scaled to unit norm. */
static const double most_charge_change = 0.05;

static double leeway_of(double excess) {
    return fmin(fmax(most_excess / excess, least_leeway), most_leeway);
}

double triggers_share_of_leeway(double excess) {
    return cbrt(leeway_of(excess));
}

static float squared(double root) {
    return (float)fmin(root * root, FLT_MAX);
}

/* The relative error of a force grows as the force falls. */
static float least_reading(const anchor_facts *facts, int gauge, double root) {
    const double share = triggers_share_of_leeway(facts->excess);
    double least = facts->error[gauge] * share * share / most_excess;
    if (gauge < GAUGE_TOTAL_FORCE && facts->error[gauge] > 0)
        least = fmax(least, root / most_force_fall);
    return least > facts->floor[gauge] ? squared(fmin(least, root / cbrt(least_leeway))) : 0;
}

static bool has_jumped(const triggers *self, float move) {
    return fabs((double)move - self->last_move) > pow(jump * self->move_unit, 2);
}

/* Half the way to where the error would reach the tolerance, were it to go on as it has. */
static double next_move_limit(const triggers *self, const anchor_facts *facts, float move) {
    const double longest = last_move_limit * cbrt(fmin(facts->atoms / many_atoms, 1));
    const double shortest = fmin(first_move_limit, longest / limit_growth);
    if (self->move_unit == 0 || has_jumped(self, move))
        return shortest;
    const double moved = sqrt((double)move) / self->move_unit, rise = facts->excess - self->excess;
    double limit = fmin(fmax(limit_growth * moved, self->move_limit), longest);
    if (rise > 0)
        limit = fmin(limit, moved * (1 - facts->excess) / rise / 2);
    return fmax(limit, shortest / limit_growth);
}

void triggers_arm(triggers *self, const anchor_facts *facts, const gauge_readings *readings,
                  const double cell[9]) {
    const double move_limit = next_move_limit(self, facts, readings->of[GAUGE_MOVE]);
    const double share = triggers_share_of_leeway(facts->excess);
    *self = (triggers){.stretch = facts->stretch,
                       .excess = facts->excess,
                       .move_limit = move_limit,
                       .move_unit = facts->spacing};
    memcpy(self->cell, cell, sizeof self->cell);
    gauge_window *window = &self->window;
    for (int gauge = 0; gauge < GAUGES; gauge++) {
        const double root = sqrt((double)readings->of[gauge]), slack = facts->slack[gauge];
        window->low[gauge] = least_reading(facts, gauge, root);
        window->high[gauge] = FLT_MAX;
        if (slack > 0) { /* a mesh's error goes with its force */
            window->low[gauge] = squared(fmax(root / share - slack, 0));
            window->high[gauge] = squared(root * share + slack);
        }
    }
    window->high[GAUGE_MOVE] = squared(move_limit * facts->spacing);
    window->high[GAUGE_CHARGE_CHANGE] = squared(most_charge_change);
}

static bool has_stretched(const triggers *self, const double cell[9]) {
    return !cell_equals(cell, self->cell) &&
           !cell_is_within(self->cell, cell, pow(self->stretch, -2), self->stretch);
}

gauge_window triggers_window(const triggers *self, const double cell[9]) {
    gauge_window window = self->window;
    const float step = squared(jump * self->move_unit);
    window.low[GAUGE_MOVE] = self->last_move - step;
    window.high[GAUGE_MOVE] = fminf(window.high[GAUGE_MOVE], self->last_move + step);
    if (self->steps >= MOST_STEPS_UNMEASURED || self->have_sites_drifted ||
        has_stretched(self, cell))
        window.high[GAUGE_MOVE] = -1;
    return window;
}

void triggers_note_sites(triggers *self, double changes, double squares) {
    self->have_sites_drifted = changes > most_charge_change * most_charge_change * squares;
}

void triggers_note_step(triggers *self, const gauge_readings *readings) {
    self->last_move = readings->of[GAUGE_MOVE];
    self->steps++;
}
