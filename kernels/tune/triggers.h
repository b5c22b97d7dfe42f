/* Decides which steps are measured. A measured step is the anchor, and leaves some of the tolerance
 * unused. Later steps are answered unmeasured while their gauges say that they are like it. */
#ifndef KERNELS_TUNE_TRIGGERS_H
#define KERNELS_TUNE_TRIGGERS_H

#include "kernels/engine/step.h"

/* What the measurement of an anchor found. Forces are in units of their gauge's root. */
typedef struct anchor_facts {
    int atoms;
    double excess;
    double spacing;       /* between atoms, in the unit of GAUGE_MOVE's root */
    double stretch;       /* of the cell, that raises the error by triggers_share_of_leeway */
    double error[GAUGES]; /* over the tolerance; 0 unless a fall of that force counts */
    double floor[GAUGES]; /* below which the tolerance no longer follows it */
    double slack[GAUGES]; /* a change of a mesh's force that is too small to matter */
} anchor_facts;

typedef struct triggers {
    gauge_window window;
    double cell[9], stretch; /* the anchor's, and by how much it may grow */
    double excess;
    double move_limit, move_unit; /* the first is in spacings; the second turns it into the root */
    float last_move;              /* the reading of the latest step that was answered */
    bool have_sites_drifted;
    int steps; /* with new inputs, since the anchor */
} triggers;

/* By what factor each of three causes may raise an error that now has this excess. */
double triggers_share_of_leeway(double excess);

/* Takes the readings of the step that was measured, as they were before it became the anchor. The
 * first call takes triggers that are all zeros. */
void triggers_arm(triggers *self, const anchor_facts *facts, const gauge_readings *readings,
                  const double cell[9]);

/* For the next step. No readings fit it if a measurement is due anyway. */
gauge_window triggers_window(const triggers *self, const double cell[9]);

/* Call when the charges of the dispersion mesh have changed, which no gauge shows. Takes the sums
 * of the squares of their changes since the anchor, and of the anchor's own. */
void triggers_note_sites(triggers *self, double changes, double squares);

/* Call for each step with new inputs that was answered unmeasured. */
void triggers_note_step(triggers *self, const gauge_readings *readings);

#endif
