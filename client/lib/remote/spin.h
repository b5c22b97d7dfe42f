/* Waits for a GPU's step without sleeping, for as long as that does no harm. */
#ifndef CLIENT_REMOTE_SPIN_H
#define CLIENT_REMOTE_SPIN_H

#include "client/lib/remote/remote.h"

/* Returns once the step is done, or once the caller had better sleep. */
void spin_for_step(const coulomb_system *system);

#endif
