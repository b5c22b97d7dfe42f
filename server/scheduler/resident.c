#include "server/scheduler/resident.h"

#include "server/admin/counters.h"
#include "server/transport/shared_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static uint64_t lasting_bytes(const resident *system) {
    return (system->has_seat ? region_bytes(system->place.team->patch_shape) : 0) +
           (system->led ? assembly_bytes(system->shape) : 0) +
           (resident_is_guest(system) ? 0 : region_bytes(system->shape));
}

static coulomb_status charge(resident *system, fault *why) {
    /* The request counts until it is planned, or requests could pile up without bound. */
    uint64_t bytes = lasting_bytes(system);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        bytes += system->request.array[name].size;
    TRY(account_take(system->payer, RESOURCE_PINNED_MEMORY, bytes, why));
    system->charged_bytes = bytes;
    return COULOMB_OK;
}

static void lower_charge(resident *system, uint64_t bytes) {
    account_give_back(system->payer, RESOURCE_PINNED_MEMORY, system->charged_bytes - bytes);
    system->charged_bytes = bytes;
}

static coulomb_status allocate(const message *request, account *payer, resident **out, fault *why) {
    static uint64_t created;
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        return FAIL(why, COULOMB_E_SYSTEM, "getrandom: %s", strerror(errno));
    TRY(account_take(payer, RESOURCE_SYSTEMS, 1, why));
    resident *system = malloc(sizeof *system);
    if (!system) {
        account_give_back(payer, RESOURCE_SYSTEMS, 1);
        return FAIL_MEMORY(why);
    }
    *system = (resident){
        .token = token >> 1 | 1, /* fits a signed integer, and is never the default */
        .number = ++created,
        .is_shared = request->shared,
        .payer = payer,
        .summary_lock = PTHREAD_MUTEX_INITIALIZER,
        .request_id = request->id,
        .region_fd = -1,
        .request = *request,
        .turns = turns_new_taker(),
    };
    *out = system;
    return COULOMB_OK;
}

static coulomb_status keep_if_well(resident *system, coulomb_status status, resident **out) {
    if (status == COULOMB_OK)
        *out = system;
    else
        resident_free(system);
    return status;
}

static coulomb_status found_team(resident *system, fault *why) {
    const message *request = &system->request;
    const double patience = request->member_timeout;
    system->led = team_create((uint32_t)request->members, message_patch_shape(request),
                              patience != 0 ? patience : DEFAULT_MEMBER_TIMEOUT);
    if (!system->led)
        return FAIL_MEMORY(why);
    system->has_seat = true;
    system->place.team = system->led;
    if (request->earlier_token)
        system->token = request->earlier_token;
    return COULOMB_OK;
}

coulomb_status resident_create(const message *request, account *payer, resident **out, fault *why) {
    resident *system = NULL;
    TRY(allocate(request, payer, &system, why));
    system->shape = message_shape(request);
    const coulomb_status founded = request->members ? found_team(system, why) : COULOMB_OK;
    return keep_if_well(system, founded != COULOMB_OK ? founded : charge(system, why), out);
}

static coulomb_status map_door(resident *system, region_shape shape, region *out, fault *why) {
    if (system->is_shared)
        TRY(shared_file_make(region_bytes(shape), &system->region_fd, why));
    return region_map(system->region_fd, shape, out, why);
}

static coulomb_status make_patch_region(resident *system, fault *why) {
    return map_door(system, system->place.team->patch_shape, &system->place.memory, why);
}

coulomb_status resident_join(const message *request, const resident *host, account *payer,
                             resident **out, fault *why) {
    resident *guest = NULL;
    TRY(allocate(request, payer, &guest, why));
    guest->shape = host->shape;
    guest->has_seat = true;
    guest->place = (seat){.member = (uint32_t)request->member, .team = host->led};
    const coulomb_status charged = charge(guest, why);
    return keep_if_well(guest, charged != COULOMB_OK ? charged : make_patch_region(guest, why),
                        out);
}

static void publish_plan(resident *system) {
    const summary now = {engine_get_plan(system->engine), engine_system_bytes(system->engine),
                         system->latest.edition + 1};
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

static void drop_frames(resident *system) {
    if (system->frames.contents)
        system->frames.release(system->frames.contents);
    system->frames.contents = NULL;
}

static coulomb_status make_region(resident *system, fault *why) {
    const region_inputs first = message_inputs(&system->request);
    TRY(system->led ? region_map(-1, system->shape, &system->memory, why)
                    : map_door(system, system->shape, &system->memory, why));
    region_store_inputs(&system->memory, &first);
    if (system->led) {
        TRY(assembly_open(&system->led->whole, &system->memory, why));
        TRY(make_patch_region(system, why));
        region_store_inputs(&system->place.memory, &(region_inputs){.cell = first.cell});
    }
    TRY(engine_pin(system->memory.header, system->memory.bytes, why));
    system->is_pinned = true;
    return COULOMB_OK;
}

/* The caller frees the aligned copies whatever the outcome. */
static coulomb_status plan(resident *system, void *aligned[ARRAY_NAMES], fault *why) {
    const message *asked = &system->request;
    if (system->is_cancelled)
        return FAIL(why, COULOMB_E_STATE, "the creation was cancelled");
    TRY(make_region(system, why));
    for (array_name name = ARRAY_PAIRS; name < ARRAY_FORCES; name++) {
        const span array = asked->array[name];
        if (!array.size)
            continue;
        aligned[name] = malloc(array.size);
        if (!aligned[name])
            return FAIL_MEMORY(why);
        memcpy(aligned[name], array.data, array.size);
    }
    drop_frames(system);
    system_request request = {
        .atoms = (int)system->shape.atoms,
        .boundary = asked->boundary,
        .coulomb_constant = asked->coulomb_constant,
        .options = asked->options,
        .pair_count = asked->array[ARRAY_PAIRS].size / (2 * sizeof(int32_t)),
        .pairs = aligned[ARRAY_PAIRS],
        .coulomb_scales = aligned[ARRAY_COULOMB_SCALES],
        .type_count = (int)asked->type_count,
        .sigmas = aligned[ARRAY_SIGMAS],
        .epsilons = aligned[ARRAY_EPSILONS],
        .types = aligned[ARRAY_TYPES],
        .type_table = aligned[ARRAY_TYPE_TABLE],
        .vdw_scales = aligned[ARRAY_VDW_SCALES],
        .vdw_parameters = aligned[ARRAY_VDW_PARAMETERS],
        .io = engine_io_of(&system->memory),
        .cancelled = &system->is_cancelled,
        .device_quota = &system->payer->device_quota,
        .pinned_quota = &system->payer->pinned_quota,
        .turns = &system->turns.entrance,
        .earlier_alpha = asked->earlier_alpha,
        .earlier_cutoff = asked->earlier_cutoff,
    };
    memcpy(request.cell, system->memory.header->cell, sizeof request.cell);
    return engine_create(&request, &system->engine, why);
}

void resident_plan(resident *system) {
    void *aligned[ARRAY_NAMES] = {NULL};
    system->failure.status = plan(system, aligned, &system->failure);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        free(aligned[name]);
    if (system->failure.status != COULOMB_OK) {
        resident_release(system);
        return;
    }
    lower_charge(system, lasting_bytes(system));
    publish_plan(system);
    the_counters.plans++;
}

void resident_replan(resident *system) {
    uint32_t notes = 0;
    if (engine_replan(system->engine, &system->step, &notes, &system->failure) != COULOMB_OK)
        return;
    system->failure.status = COULOMB_OK;
    system->notes |= notes;
    system->replans += (notes & COULOMB_NOTE_RECHOSEN) != 0;
    the_counters.new_plans += (notes & COULOMB_NOTE_RECHOSEN) != 0;
    publish_plan(system);
}

void resident_prepare_timing(resident *system) {
    system->failure.status = engine_prepare_timing(system->engine, &system->failure);
}

void resident_release(resident *system) {
    turns_forget(&system->turns);
    engine_destroy(system->engine);
    system->engine = NULL;
    if (system->is_pinned)
        engine_unpin(system->memory.header, system->memory.bytes);
    system->is_pinned = false;
    if (system->destroyer && system->is_shared) /* others need the contents to recover from */
        shared_file_empty(resident_door(system)->header, resident_door(system)->bytes);
    region_unmap(&system->memory);
    region_unmap(&system->place.memory);
    if (system->led)
        assembly_close(&system->led->whole);
    drop_frames(system);
    lower_charge(system, 0);
}

void resident_free(resident *system) {
    resident_release(system);
    if (system->region_fd >= 0)
        close(system->region_fd);
    account_give_back(system->payer, RESOURCE_SYSTEMS, 1);
    team_free(system->led);
    json_decref(system->description);
    free(system);
}
