/* Loads the back end and passes on the calls that concern no system. */
#include "kernels/engine/backend.h"
#include "kernels/engine/waits.h"
#include "kernels/model/topology.h"
#include "kernels/tables/tables.h"
#include "kernels/tune/error_model.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const backend *active;

const backend *active_backend(void) {
    return active;
}

/* Modules stay loaded: OpenMP and CUDA keep threads that would outlive their code. */
static coulomb_status load(const char *folder, int32_t kind, int device, void (*on_step_end)(void),
                           engine_info *info, fault *why) {
    const char *name = kind == COULOMB_BACKEND_CUDA ? "cuda" : "cpu";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const backend *found = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
    if (!found)
        return FAIL(why, COULOMB_E_DEVICE, "the %s back end cannot be loaded: %s", name, dlerror());
    if (strcmp(found->version, COULOMB_VERSION) != 0)
        return FAIL(why, COULOMB_E_DEVICE, "%s is of version %s, not %s", path, found->version,
                    COULOMB_VERSION);
    TRY(found->open(device, on_step_end, info, why));
    info->backend = kind;
    active = found;
    return COULOMB_OK;
}

coulomb_status engine_open(const char *folder, int32_t kind, int device, void (*on_step_end)(void),
                           engine_info *info, fault *why) {
    *info = (engine_info){0};
    error_model_prepare();
    if (kind != COULOMB_BACKEND_AUTO)
        return load(folder, kind, device, on_step_end, info, why);
    if (load(folder, COULOMB_BACKEND_CUDA, device, on_step_end, info, &info->skipped) == COULOMB_OK)
        return COULOMB_OK;
    if (device != 0) { /* whoever names a GPU does not want the CPU in its place */
        *why = info->skipped;
        return why->status;
    }
    return load(folder, COULOMB_BACKEND_CPU, device, on_step_end, info, why);
}

void engine_close(void) {
    active->close();
    tables_clear();
    active = NULL;
}

engine_caches engine_count_caches(void) {
    return (engine_caches){active->count_fft_plans(), tables_count()};
}

void engine_rest(void) {
    if (active->rest)
        active->rest(topologies_alive() == 0);
}

static bool evict_after(coulomb_status status) {
    if (status != COULOMB_E_MEMORY)
        return false;
    active->evict();
    tables_clear();
    return true;
}

coulomb_status backend_create(const job *work, instance **out, fault *why) {
    wait_begin();
    coulomb_status status = active->create(work, out, why);
    if (evict_after(status))
        status = active->create(work, out, why);
    wait_end();
    return status;
}

coulomb_status backend_make_room(instance *self, fault *why) {
    const coulomb_status status = active->make_room(self, why);
    return evict_after(status) ? active->make_room(self, why) : status;
}

coulomb_status backend_open_lane(batch_lane **out, fault *why) {
    const coulomb_status status = active->open_lane(out, why);
    return evict_after(status) ? active->open_lane(out, why) : status;
}

coulomb_status backend_run(instance *self, const step_input *step, step_problem *problem,
                           fault *why) {
    wait_begin();
    const coulomb_status status = active->run(self, step, problem, why);
    wait_end();
    return status;
}

coulomb_status backend_await_part(batch_lane *lane, fault *why) {
    wait_begin();
    const coulomb_status status = active->await_part(lane, why);
    wait_end();
    return status;
}

bool engine_is_broken(void) {
    return active->is_broken();
}

job_io engine_io_of(const region *memory) {
    return (job_io){.array_type = memory->shape.array_type,
                    .max_probes = (int)memory->shape.max_probes,
                    .positions = memory->positions,
                    .charges = {memory->charges, memory->charges_b},
                    .forces = memory->forces,
                    .potentials = memory->potentials,
                    .probe_positions = memory->probe_positions,
                    .probe_fields = memory->probe_fields,
                    .probe_potentials = memory->probe_potentials,
                    .result = &memory->header->result,
                    .succeeded = (uint32_t *)&memory->header->succeeded};
}

coulomb_status engine_pin(void *memory, size_t bytes, fault *why) {
    return active->pin(memory, bytes, why);
}

void engine_unpin(void *memory, size_t bytes) {
    active->unpin(memory, bytes);
}
