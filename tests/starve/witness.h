/* Runs the starved daemon, with a second client that sees whether it still serves and what it
 * holds.
 */
#ifndef TESTS_STARVE_WITNESS_H
#define TESTS_STARVE_WITNESS_H

#include "tests/support/harness.h"

/* Returns whether it has come up. */
bool starved_daemon_start(void);

coulomb_status starved_daemon_connect(uint32_t flags, coulomb_connection **out);

/* Expects it to exit well, holding nothing. */
void starved_daemon_stop(void);

/* Connects, and notes how things stand with no other client. */
void witness_arrive(void);
void witness_leave(void);

/* Connects to a new daemon, and keeps its notes. */
void witness_return(void);

/* Expects a step of its own system to be right, and all other systems but so many to go. */
void witness_check_service(int other_systems);

/* Expects the report's figures, the descriptors and the client's holdings to be as it found them.
 */
void witness_check_all_returned(void);

#endif
