#include "kernels/engine/scratch.h"

coulomb_status scratch_open(const topology *fixed, int32_t array_type, scratch *out, fault *why) {
    const region_shape shape = {.atoms = (uint64_t)fixed->atoms, .array_type = array_type};
    *out = (scratch){.payer = fixed->pinned_quota};
    TRY(out->payer->take(out->payer, region_bytes(shape), why));
    out->charged_bytes = region_bytes(shape);
    TRY(region_map(-1, shape, &out->memory, why));
    TRY(engine_pin(out->memory.header, out->memory.bytes, why));
    out->is_pinned = true;
    return COULOMB_OK;
}

void scratch_close(scratch *self) {
    if (self->is_pinned)
        engine_unpin(self->memory.header, self->memory.bytes);
    region_unmap(&self->memory);
    if (self->charged_bytes)
        self->payer->give_back(self->payer, self->charged_bytes);
}
