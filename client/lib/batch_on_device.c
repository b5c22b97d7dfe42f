#include "client/lib/batch_on_device.h"

#include "client/lib/installation.h"
#include "protocol/model/module.h"

#include <stdlib.h>

static const array_set lists = ARRAY_BIT(ARRAY_ATOM_COUNTS) | ARRAY_BIT(ARRAY_BOUNDARIES) |
                               ARRAY_BIT(ARRAY_PAIRS) | ARRAY_BIT(ARRAY_COULOMB_SCALES);

/* Those that it points at, and that hold anything. */
static array_set arrays_of(const coulomb_batch *batch, const array_shape *shape, array_set among) {
    array_set present = 0;
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        if (among & ARRAY_BIT(name) && array_in(IN_BATCH, batch, name) && array_bytes(name, shape))
            present |= ARRAY_BIT(name);
    return present;
}

static coulomb_status check(const batch_visit *self, const coulomb_batch *batch, array_name name,
                            const array_shape *shape, fault *why) {
    const void *array = array_in(IN_BATCH, batch, name);
    const size_t bytes = array_bytes(name, shape);
    if ((uintptr_t)array % (bytes / array_rows(name, shape) / (size_t)array_kinds[name].width))
        return FAIL(why, COULOMB_E_INVALID, "'%s' is not aligned as its elements are",
                    array_kinds[name].name);
    return self->calls->check_array(self->context, array_kinds[name].name, array, bytes, why);
}

static coulomb_status make_twin(batch_visit *self, coulomb_batch *batch, array_name name,
                                const array_shape *shape, fault *why) {
    const size_t bytes = array_bytes(name, shape);
    self->twins[name] = malloc(bytes);
    if (!self->twins[name])
        return FAIL_MEMORY(why);
    if (!array_kinds[name].is_output)
        TRY(self->calls->copy_after(self->context, batch->stream, self->twins[name],
                                    array_in(IN_BATCH, batch, name), bytes, why));
    array_put_in(IN_BATCH, batch, name, self->twins[name]);
    return COULOMB_OK;
}

coulomb_status batch_visit_begin(batch_visit *self, void *context, coulomb_batch *batch,
                                 fault *why) {
    if (!self->calls) {
        char folder[PATH_MAX];
        const void *calls = NULL;
        TRY(find_modules(folder, why));
        TRY(module_load(folder, "gpu_arrays", "module", GPU_ARRAYS_SYMBOL, &calls, why));
        self->calls = calls;
    }
    if (!self->context)
        TRY(self->calls->open(context, batch->positions ? batch->positions : batch->energies,
                              &self->context, why));
    TRY(self->calls->check_stream(self->context, batch->stream, why));
    const array_shape shape = shape_of_batch(batch);
    for (array_set rest = arrays_of(batch, &shape, lists); rest;) {
        const array_name name = array_set_take(&rest);
        if (!self->calls->is_on_device(self->context, array_in(IN_BATCH, batch, name)))
            continue;
        TRY(check(self, batch, name, &shape, why));
        TRY(make_twin(self, batch, name, &shape, why));
    }
    return COULOMB_OK;
}

void batch_visit_end(batch_visit *self, bool keeps_context) {
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        free(self->twins[name]);
        self->twins[name] = NULL;
    }
    if (keeps_context || !self->context)
        return;
    self->calls->close(self->context);
    self->context = NULL;
}

coulomb_status batch_visit_check(const batch_visit *self, const coulomb_batch *batch, fault *why) {
    const array_shape shape = shape_of_batch(batch);
    for (array_set rest = arrays_of(batch, &shape, ~lists); rest;)
        TRY(check(self, batch, array_set_take(&rest), &shape, why));
    return COULOMB_OK;
}

coulomb_status batch_visit_download(batch_visit *self, coulomb_batch *batch, fault *why) {
    const array_shape shape = shape_of_batch(batch);
    for (array_set rest = arrays_of(batch, &shape, ~lists); rest;)
        TRY(make_twin(self, batch, array_set_take(&rest), &shape, why));
    batch->flags &= ~(uint32_t)COULOMB_BATCH_ON_DEVICE;
    return COULOMB_OK;
}

coulomb_status batch_visit_upload(const batch_visit *self, const coulomb_batch *on_device,
                                  fault *why) {
    const array_shape shape = shape_of_batch(on_device);
    for (array_set rest = arrays_among(arrays_of(on_device, &shape, ~lists), true); rest;) {
        const array_name name = array_set_take(&rest);
        TRY(self->calls->copy_after(self->context, on_device->stream,
                                    array_in(IN_BATCH, on_device, name), self->twins[name],
                                    array_bytes(name, &shape), why));
    }
    return COULOMB_OK;
}
