/* Works out the constants of a job's multipole stages. */
#ifndef KERNELS_ENGINE_MULTIPOLE_RULES_H
#define KERNELS_ENGINE_MULTIPOLE_RULES_H

#include "kernels/engine/setup.h"

/* Once Coulomb's channel and the job's constants have been described. It takes the self and
 * background terms over from those. Does nothing for point charges. */
void describe_multipoles(const setup_request *request, setup *made);

#endif
