/* Holds every step of a plan to the tolerance. Each step reads gauges, which cost next to nothing.
 * One whose readings are unlike the last measured step's is measured before it is answered. */
#ifndef KERNELS_TUNE_MONITOR_H
#define KERNELS_TUNE_MONITOR_H

#include "kernels/engine/setup.h"
#include "kernels/tune/tune.h"

typedef struct monitor monitor;

/* Whether the choice has an error that another configuration may raise. */
bool monitor_is_needed(const topology *fixed, const choice *chosen);

/* Takes a snapshot for each channel, and the monitored setup, which outlives it and has just run
 * that configuration with STEP_ANCHOR and STEP_ENERGY. Call monitor_close whatever the outcome. */
coulomb_status monitor_open(const topology *fixed, const snapshot *planned, const choice *chosen,
                            const setup *watched, monitor **out, fault *why);

/* These two accept NULL. */
void monitor_close(monitor *self);
uint64_t monitor_bytes(const monitor *self);

/* These two are quick. The cell is the padded one. */
gauge_window monitor_window(const monitor *self, const double cell[9]);
void monitor_note_step(monitor *self, uint32_t flags); /* that has succeeded, with its flags */

/* Call when the topology's numbers have changed in place. */
void monitor_note_change(monitor *self, const changed_parts *changed);

/* Measures the step that has ended in PROBLEM_UNCHECKED. If the plan holds, it notes the errors in
 * the choice, and the step is to be repeated with STEP_ANCHOR. */
coulomb_status monitor_check(monitor *self, const double cell[9], uint32_t flags, choice *chosen,
                             bool *still_holds, fault *why);

#endif
