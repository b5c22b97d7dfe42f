/* The threads that run submitted steps. Short, middling and long steps each have one, so that a
 * small system does not wait out a large one. */
#ifndef KERNELS_CPU_QUEUES_H
#define KERNELS_CPU_QUEUES_H

#include "kernels/cpu/instance.h"

coulomb_status queues_start(void (*on_step_end)(void), fault *why);
void queues_stop(void);

/* Runs self->step in its turn, and then sets self->finished. */
void queues_add(instance *self);

#endif
