/* A batch's arrays: their sizes, and their places in a connection's batch region.
 * A local client maps that region too, so the daemon reads each value once and trusts none. */
#ifndef PROTOCOL_WIRE_BATCH_H
#define PROTOCOL_WIRE_BATCH_H

#include "protocol/wire/message.h"

/* A region always has room for the first few of each. */
enum { BATCH_INPUTS = 16, PLAIN_INPUTS = 5, BATCH_OUTPUTS = 7, PLAIN_OUTPUTS = 4 };

/* A request has the bit 1 << n for output n, and likewise for an input that is not plain. */
extern const array_name batch_inputs[BATCH_INPUTS], batch_outputs[BATCH_OUTPUTS];

typedef struct batch_region {
    char *base; /* NULL until it is mapped */
    size_t bytes;
} batch_region;

/* Checks all but the arrays. The functions below take only a request that has passed. */
coulomb_status batch_check_header(const message *request, uint64_t max_atoms, fault *why);

array_shape batch_shape(const message *request);

/* Checks that the request holds the inputs that it needs, at their right lengths. */
coulomb_status batch_check_inputs(const message *request, fault *why);

size_t batch_region_bytes(const message *request);

/* What the largest batch needs. */
size_t batch_region_most_bytes(void);

/* The size of a new region for that many bytes: larger, so that growing is rare. */
size_t batch_region_roomy_bytes(size_t needed);

/* Maps the file, or with fd -1 private memory. */
coulomb_status batch_region_map(int fd, size_t bytes, batch_region *out, fault *why);
void batch_region_unmap(batch_region *mapped);

/* These three need a region of batch_region_bytes at least. A plain input that is absent becomes
 * zeros. */
void *batch_region_array(const batch_region *mapped, const message *request, array_name name);
void batch_region_store(const batch_region *mapped, const message *request);
coulomb_batch batch_in_region(const batch_region *mapped, const message *request);

#endif
