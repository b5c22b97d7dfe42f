/* Times whole calls of a batch of different periodic cells, and measures their error. */
#ifndef BENCH_BATCH_H
#define BENCH_BATCH_H

#include "client/cli/report.h"

#include <jansson.h>

#define BATCH_TOLERANCE 1e-4

/* One line of the benchmark's output, or NULL after saying why. */
json_t *measure_batch(coulomb_connection *connection, double tolerance, double seconds);

/* The median of a few such calls. Says why it fails. */
bool time_batches(coulomb_connection *connection, double *milliseconds);

#endif
