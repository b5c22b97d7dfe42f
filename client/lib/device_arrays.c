#include "client/lib/device_arrays.h"

#include "client/lib/installation.h"
#include "protocol/model/module.h"

static void place_twins(device_arrays *self, void *base) {
    arrays_lay_out(&self->shape, base, &self->twins);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        self->kept |= array_is_kept(name) && self->twins.of[name] ? ARRAY_BIT(name) : 0;
    self->newer_on_host = self->kept;
}

static coulomb_status check_views(const device_arrays *self, const array_views *views, fault *why) {
    const array_set used = views_with_rows(views, false) | views_with_rows(views, true);
    for (array_set rest = used; rest;) {
        const array_name name = array_set_take(&rest);
        const span extent = views_extent(views, name);
        TRY(self->calls->check_array(self->context, array_kinds[name].name, extent.data,
                                     extent.size, why));
    }
    if (views->index_map && views->shape.atoms)
        TRY(self->calls->check_array(self->context, "index_map", views->index_map,
                                     views->shape.atoms * sizeof *views->index_map, why));
    return self->calls->check_stream(self->context, views->stream, why);
}

static coulomb_status allocate(device_arrays *self, void *context, const array_views *views,
                               fault *why) {
    char folder[PATH_MAX];
    const void *calls = NULL;
    TRY(find_modules(folder, why));
    TRY(module_load(folder, "gpu_arrays", "module", GPU_ARRAYS_SYMBOL, &calls, why));
    self->calls = calls;
    TRY(self->calls->open(context, views->of[array_set_first(views->named)].data, &self->context,
                          why));
    TRY(check_views(self, views, why));

    const size_t twins = arrays_lay_out(&self->shape, NULL, &self->twins);
    const size_t column = array_padded(self->shape.atoms * sizeof(int32_t));
    TRY(self->calls->allocate(self->context, twins + 2 * column + sizeof(step_problem), &self->own,
                              why));
    char *rest = (char *)self->own + twins;
    self->kept_map = (int32_t *)rest;
    self->step.map.seen = (uint32_t *)(rest + column);
    self->step.refusal = (step_problem *)(rest + 2 * column);
    place_twins(self, self->own);
    return COULOMB_OK;
}

/* Views that are refused do not tie the system to their context. */
coulomb_status device_arrays_open(device_arrays *self, void *context, const array_views *views,
                                  const array_shape *shape, const step_arrays *on_host,
                                  fault *why) {
    *self = (device_arrays){.shape = *shape, .step_shape = views->shape, .on_host = *on_host};
    const coulomb_status status = allocate(self, context, views, why);
    if (status != COULOMB_OK)
        device_arrays_close(self);
    return status;
}

void device_arrays_close(device_arrays *self) {
    if (self->shared.base)
        self->calls->unmap(self->context, &self->shared);
    if (self->own)
        self->calls->release(self->context, self->own);
    if (self->context)
        self->calls->close(self->context);
    *self = (device_arrays){0};
}

static coulomb_status copy(device_arrays *self, array_set arrays, bool is_upload, fault *why) {
    for (array_set rest = arrays; rest;) {
        const array_name name = array_set_take(&rest);
        const size_t bytes = array_bytes(name, &self->step_shape);
        if (bytes)
            TRY(self->calls->copy(self->context, self->twins.of[name], self->on_host.of[name],
                                  bytes, is_upload, why));
        self->newer_on_device &= ~ARRAY_BIT(name);
        self->newer_on_host &= ~ARRAY_BIT(name);
    }
    return COULOMB_OK;
}

coulomb_status device_arrays_share(device_arrays *self, int fd, size_t bytes, fault *why) {
    if (bytes < arrays_lay_out(&self->shape, NULL, &(step_arrays){0}))
        return FAIL(why, COULOMB_E_PROTOCOL, "the shared GPU memory is too small for its arrays");
    TRY(copy(self, self->newer_on_device, false, why));
    TRY(self->calls->map(self->context, fd, bytes, &self->shared, why));
    place_twins(self, self->shared.base);
    return COULOMB_OK;
}

coulomb_status device_arrays_unshare(device_arrays *self, fault *why) {
    if (!self->shared.base)
        return COULOMB_OK;
    TRY(copy(self, self->newer_on_device, false, why));
    self->calls->unmap(self->context, &self->shared);
    place_twins(self, self->own);
    return COULOMB_OK;
}

static void note_inputs(device_arrays *self, array_set brought, bool are_on_device) {
    self->spoiled &= ~brought;
    self->newer_on_device = (self->newer_on_device & ~brought) | (are_on_device ? brought : 0);
    self->newer_on_host = (self->newer_on_host & ~brought) | (are_on_device ? 0 : brought);
}

coulomb_status device_arrays_begin(device_arrays *self, array_set brought, array_set in_place,
                                   const array_shape *shape, fault *why) {
    const array_set stale = self->spoiled & ~brought;
    if (stale)
        return FAIL(why, COULOMB_E_STATE,
                    "a step with an index map was refused, so this one must bring '%s' again",
                    array_kinds[array_set_first(stale)].name);
    note_inputs(self, in_place, false); /* or moving the twins would overwrite them */
    self->newer_on_device &= self->kept;
    self->newer_on_host &= self->kept;
    self->step_shape = *shape;
    return COULOMB_OK;
}

void device_arrays_distrust(device_arrays *self, const array_views *views) {
    if (views->index_map && !shape_is_patch(&self->shape)) /* a patch repeats nothing */
        self->spoiled |= views->named & self->kept;
}

static void prepare_step(device_arrays *self, const array_views *views) {
    device_views *step = &self->step;
    const bool has_map = views->index_map && views->shape.atoms;
    step->stream = views->stream;
    step->map.given = has_map ? views->index_map : NULL;
    step->map.kept = has_map ? self->kept_map : NULL;
    step->map.rows = has_map ? (int)views->shape.atoms : 0;
    step->map.stamp += has_map;
    step->in = views_moves(views, false, &self->twins);
    step->out = views_moves(views, true, &self->twins);
}

coulomb_status device_arrays_take(device_arrays *self, const array_views *views, array_route route,
                                  fault *why) {
    const array_set brought = views_with_rows(views, false);
    TRY(check_views(self, views, why));
    prepare_step(self, views);
    note_inputs(self, brought, true);
    if (route == ROUTE_DIRECT)
        return COULOMB_OK;
    const coulomb_status status = self->calls->import_views(self->context, &self->step, why);
    if (status != COULOMB_OK) {
        device_arrays_distrust(self, views);
        self->newer_on_device &= ~brought;
    }
    TRY(status);
    return route == ROUTE_COPIED ? copy(self, brought, false, why) : COULOMB_OK;
}

coulomb_status device_arrays_settle(device_arrays *self, array_set stored, array_route route,
                                    fault *why) {
    const bool is_upload = route == ROUTE_SHARED || route == ROUTE_DIRECT;
    note_inputs(self, stored & ~(ARRAY_BIT(ARRAY_CELL) | ARRAY_BIT(ARRAY_INDICES)), false);
    return copy(self, is_upload ? self->newer_on_host : self->newer_on_device, is_upload, why);
}

coulomb_status device_arrays_give(device_arrays *self, const array_views *views, array_set for_host,
                                  array_route route, fault *why) {
    const bool is_copied = route == ROUTE_COPIED;
    TRY(copy(self, is_copied ? views_with_rows(views, true) : for_host, is_copied, why));
    if (route == ROUTE_DIRECT)
        return COULOMB_OK;
    self->step.out = views_moves(views, true, &self->twins); /* a recovery may have moved them */
    return self->calls->export_views(self->context, &self->step, why);
}
