/* Twins of a system's arrays on the caller's GPU. Views there are imported into the twins, and
 * exported from them. Of each input, either the twin or the host's array may be the newer. */
#ifndef CLIENT_DEVICE_ARRAYS_H
#define CLIENT_DEVICE_ARRAYS_H

#include "client/lib/views.h"
#include "kernels/engine/gpu_arrays.h"

/* How a step's arrays reach the engine. */
typedef enum array_route {
    ROUTE_HOST,   /* it has none on a GPU */
    ROUTE_COPIED, /* the twins are copied to the host and back */
    ROUTE_SHARED, /* the daemon maps the twins too */
    ROUTE_DIRECT, /* the embedded engine imports and exports within its step */
} array_route;

/* Starts zeroed. */
typedef struct device_arrays {
    const gpu_array_calls *calls;
    cuda_context *context;
    array_shape shape, step_shape;
    step_arrays on_host, twins;
    void *own;           /* holds the twins unless they are shared, and the map */
    shared_block shared; /* empty unless they are */
    int32_t *kept_map;
    array_set kept; /* the inputs that a step may repeat */
    array_set newer_on_device, newer_on_host;
    array_set spoiled; /* by an index map that may have been bad */
    device_views step;
} device_arrays;

static inline bool device_arrays_are_open(const device_arrays *self) {
    return self->own != NULL;
}

/* In that CUcontext; or with NULL, in the one that suits the views. On failure it is not open. */
coulomb_status device_arrays_open(device_arrays *self, void *context, const array_views *views,
                                  const array_shape *shape, const step_arrays *on_host, fault *why);
void device_arrays_close(device_arrays *self);

/* Each moves the twins: into a daemon's memory, and back. Unsharing twice is harmless. */
coulomb_status device_arrays_share(device_arrays *self, int fd, size_t bytes, fault *why);
coulomb_status device_arrays_unshare(device_arrays *self, fault *why);

/* Refuses a step that would repeat a spoiled array, and otherwise forgets the last one's probes.
 * The inputs in_place are in the host's arrays already. */
coulomb_status device_arrays_begin(device_arrays *self, array_set brought, array_set in_place,
                                   const array_shape *shape, fault *why);

/* Checks a step's views, and imports them as the route has it. */
coulomb_status device_arrays_take(device_arrays *self, const array_views *views, array_route route,
                                  fault *why);

/* Once those inputs have come to the host's arrays: brings up to date the side that the route uses.
 */
coulomb_status device_arrays_settle(device_arrays *self, array_set stored, array_route route,
                                    fault *why);

/* After a step that has succeeded: exports the views, and downloads these further outputs. */
coulomb_status device_arrays_give(device_arrays *self, const array_views *views, array_set for_host,
                                  array_route route, fault *why);

/* After a step whose index map may have been refused. */
void device_arrays_distrust(device_arrays *self, const array_views *views);

#endif
