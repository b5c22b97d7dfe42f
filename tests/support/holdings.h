/* What a daemon holds of the machine, as seen from outside. */
#ifndef TESTS_HOLDINGS_H
#define TESTS_HOLDINGS_H

#include "tests/support/harness.h"

typedef struct holdings {
    int descriptors, regions;
    double host_mib;
    double gpu_mib; /* of the whole GPU, so nothing else should be using it */
} holdings;

holdings holdings_of(pid_t daemon);

/* Once the watcher is its only client, and it has had the time to hand back what it keeps at hand.
 */
holdings holdings_at_rest(pid_t daemon, coulomb_connection *watcher);

void holdings_print(const char *moment, holdings held);
void assert_holds_no_more(holdings later, holdings earlier);

#endif
