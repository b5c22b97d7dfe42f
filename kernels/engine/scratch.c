#include "kernels/engine/scratch.h"

/* The result comes first, and then the arrays. */
coulomb_status scratch_open(const topology *fixed, int32_t array_type, array_set optional,
                            scratch *out, fault *why) {
    const array_shape shape = {
        .atoms = (uint64_t)fixed->atoms, .array_type = array_type, .optional = optional};
    const size_t head = array_padded(sizeof(coulomb_result));
    step_arrays arrays;
    const size_t bytes = head + arrays_lay_out(&shape, NULL, &arrays);
    *out = (scratch){.column_bytes = array_bytes(ARRAY_CHARGES, &shape), .fixed = fixed};
    TRY(fixed->pinned_quota->take(fixed->pinned_quota, bytes, why));
    out->charged_bytes = bytes;
    void *memory = NULL;
    TRY(engine_take_pinned(fixed->owner, bytes, &memory, why));
    arrays_lay_out(&shape, (char *)memory + head, &arrays);
    out->io = job_io_of(&shape, &arrays, memory);
    return COULOMB_OK;
}

void scratch_close(scratch *self) {
    if (!self->charged_bytes)
        return;
    engine_give_pinned(self->fixed->owner, self->io.result, self->charged_bytes);
    self->fixed->pinned_quota->give_back(self->fixed->pinned_quota, self->charged_bytes);
}
