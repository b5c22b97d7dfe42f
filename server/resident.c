#include "server/resident.h"

#include "server/shared_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* Also aligns it. NULL if it is empty. */
static void *copy_of(span array, bool *all_well) {
    void *copy = array.size ? malloc(array.size) : NULL;
    *all_well &= copy || !array.size;
    return copy ? memcpy(copy, array.data, array.size) : NULL;
}

static void drop_request_arrays(resident *system) {
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        free(system->request_array[name]);
        system->request_array[name] = NULL;
    }
}

static coulomb_status fill(resident *system, const message *request, fault *why) {
    if (getrandom(&system->token, sizeof system->token, 0) != sizeof system->token)
        return FAIL(why, COULOMB_E_SYSTEM, "getrandom: %s", strerror(errno));
    system->token = system->token >> 1 | 1; /* fits a signed integer, and is never the default */
    const region_shape shape = message_shape(request);
    const region_inputs first = message_inputs(request);
    if (system->is_shared)
        TRY(shared_file_make(region_bytes(shape), &system->region_fd, why));
    TRY(region_map(system->region_fd, shape, &system->memory, why));
    region_store_inputs(&system->memory, &first);

    const region *memory = &system->memory;
    bool copied = true;
    void **array = system->request_array;
    for (array_name name = ARRAY_PAIRS; name < ARRAY_FORCES; name++)
        array[name] = copy_of(request->array[name], &copied);
    system->request = (system_request){
        .atoms = (int)shape.atoms,
        .boundary = request->boundary,
        .coulomb_constant = request->coulomb_constant,
        .options = request->options,
        .pair_count = request->array[ARRAY_PAIRS].size / (2 * sizeof(int32_t)),
        .pairs = array[ARRAY_PAIRS],
        .coulomb_scales = array[ARRAY_COULOMB_SCALES],
        .type_count = (int)request->type_count,
        .sigmas = array[ARRAY_SIGMAS],
        .epsilons = array[ARRAY_EPSILONS],
        .types = array[ARRAY_TYPES],
        .type_table = array[ARRAY_TYPE_TABLE],
        .vdw_scales = array[ARRAY_VDW_SCALES],
        .vdw_parameters = array[ARRAY_VDW_PARAMETERS],
        .io = engine_io_of(memory),
        .cancelled = &system->is_cancelled,
    };
    memcpy(system->request.cell, memory->header->cell, sizeof system->request.cell);
    return copied ? COULOMB_OK : FAIL_MEMORY(why);
}

coulomb_status resident_create(const message *request, resident **out, fault *why) {
    static uint64_t created;
    resident *system = malloc(sizeof *system);
    if (!system)
        return FAIL_MEMORY(why);
    *system = (resident){
        .number = ++created,
        .is_shared = request->shared,
        .summary_lock = PTHREAD_MUTEX_INITIALIZER,
        .request_id = request->id,
        .region_fd = -1,
    };
    const coulomb_status status = fill(system, request, why);
    if (status == COULOMB_OK)
        *out = system;
    else
        resident_destroy(system);
    return status;
}

static void publish_plan(resident *system) {
    const summary now = {engine_get_plan(system->engine), engine_system_bytes(system->engine)};
    system->memory.header->plan = now.plan;
    system->memory.header->narrow_unit = engine_narrow_unit(system->engine);
    pthread_mutex_lock(&system->summary_lock);
    system->latest = now;
    pthread_mutex_unlock(&system->summary_lock);
}

summary resident_summary(resident *system) {
    pthread_mutex_lock(&system->summary_lock);
    const summary now = system->latest;
    pthread_mutex_unlock(&system->summary_lock);
    return now;
}

void resident_plan(resident *system) {
    fault *why = &system->failure;
    system->is_pinned = engine_pin(system->memory.header, system->memory.bytes, why) == COULOMB_OK;
    if (system->is_pinned && engine_create(&system->request, &system->engine, why) == COULOMB_OK) {
        why->status = COULOMB_OK;
        publish_plan(system);
    }
    drop_request_arrays(system);
}

void resident_replan(resident *system) {
    uint32_t notes = 0;
    if (engine_replan(system->engine, &system->step, &notes, &system->failure) != COULOMB_OK)
        return;
    system->failure.status = COULOMB_OK;
    system->notes |= notes;
    system->replans += (notes & COULOMB_NOTE_RECHOSEN) != 0;
    publish_plan(system);
}

void resident_destroy(resident *system) {
    engine_destroy(system->engine);
    if (system->is_pinned)
        engine_unpin(system->memory.header);
    region_unmap(&system->memory);
    if (system->region_fd >= 0)
        close(system->region_fd);
    drop_request_arrays(system);
    free(system);
}
