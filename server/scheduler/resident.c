#include "server/scheduler/resident.h"

#include "server/admin/counters.h"
#include "server/daemon.h"
#include "server/transport/shared_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static uint64_t lasting_bytes(const resident *system) {
    return (system->has_seat ? region_bytes(system->place.shape) : 0) +
           (resident_is_guest(system) ? 0 : region_bytes(system->shape));
}

static coulomb_status charge(resident *system, fault *why) {
    /* The request counts until it is planned, or requests could pile up without bound. */
    uint64_t bytes = lasting_bytes(system);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        bytes += system->work.request.array[name].size;
    TRY(account_take(system->payer, RESOURCE_PINNED_MEMORY, bytes, why));
    system->work.charged_bytes = bytes;
    return COULOMB_OK;
}

static void lower_charge(resident *system, uint64_t bytes) {
    account_give_back(system->payer, RESOURCE_PINNED_MEMORY, system->work.charged_bytes - bytes);
    system->work.charged_bytes = bytes;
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
        .front = {.request_id = request->id, .region_fd = -1},
        .work = {.request = *request, .turns = turns_new_taker()},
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
    const message *request = &system->work.request;
    const double patience = request->member_timeout;
    system->led =
        team_create((uint32_t)request->members, patience != 0 ? patience : DEFAULT_MEMBER_TIMEOUT);
    if (!system->led)
        return FAIL_MEMORY(why);
    system->has_seat = true;
    system->place.shape = message_patch_shape(request);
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

static coulomb_status map_door(resident *system, array_shape shape, region *out, fault *why) {
    if (system->is_shared)
        TRY(shared_file_make(region_bytes(shape), &system->front.region_fd, why));
    return region_map(system->front.region_fd, shape, out, why);
}

static coulomb_status make_patch_region(resident *system, fault *why) {
    region *memory = &system->place.memory;
    TRY(map_door(system, system->place.shape, memory, why));
    TRY(engine_pin(the_daemon.engine, memory->header, memory->bytes, why));
    system->work.is_patch_pinned = true;
    return COULOMB_OK;
}

coulomb_status resident_join(const message *request, const resident *host, account *payer,
                             resident **out, fault *why) {
    resident *guest = NULL;
    TRY(allocate(request, payer, &guest, why));
    guest->shape = host->shape;
    guest->has_seat = true;
    guest->place = (seat){
        .member = (uint32_t)request->member, .host = host->number, .shape = host->place.shape};
    return keep_if_well(guest, charge(guest, why), out);
}

static void publish_plan(resident *system) {
    const summary now = {engine_summarise(system->work.engine), system->latest.edition + 1};
    system->memory.header->plan = now.planned.plan;
    system->memory.header->narrow_unit = now.planned.narrow_unit;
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
    if (system->work.frames.contents)
        system->work.frames.release(system->work.frames.contents);
    system->work.frames.contents = NULL;
}

static coulomb_status make_region(resident *system, fault *why) {
    const step_inputs first = message_inputs(&system->work.request);
    TRY(system->led ? region_map(-1, system->shape, &system->memory, why)
                    : map_door(system, system->shape, &system->memory, why));
    region_store_inputs(&system->memory, &first);
    if (system->led) {
        TRY(make_patch_region(system, why));
        region_store_common(&system->place.memory, &first);
    }
    TRY(engine_pin(the_daemon.engine, system->memory.header, system->memory.bytes, why));
    system->work.is_pinned = true;
    return COULOMB_OK;
}

/* The caller frees the aligned copies whatever the outcome. */
static coulomb_status plan(resident *system, void *aligned[ARRAY_NAMES], fault *why) {
    const message *asked = &system->work.request;
    if (system->is_cancelled)
        return FAIL(why, COULOMB_E_STATE, "the creation was cancelled");
    if (resident_is_guest(system))
        return make_patch_region(system, why);
    TRY(make_region(system, why));
    system_request request = {
        .description = message_description(asked),
        .options = asked->options,
        .shape = system->shape,
        .io = job_io_of(&system->shape, &system->memory.arrays, &system->memory.header->result),
        .earlier_alpha = asked->earlier_alpha,
        .earlier_cutoff = asked->earlier_cutoff,
        .cancelled = &system->is_cancelled,
        .device_quota = &system->payer->device_quota,
        .pinned_quota = &system->payer->pinned_quota,
        .turns = &system->work.turns.entrance,
    };
    request.io.done = (uint32_t *)&system->memory.header->succeeded;
    memcpy(request.cell, system->memory.header->cell, sizeof request.cell);
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++) {
        const span array = asked->array[name];
        if (array.size && !(aligned[name] = malloc(array.size)))
            return FAIL_MEMORY(why);
        array_copy(name, &system->shape, aligned[name], array.data);
        array_put_in(IN_DESCRIPTION, &request.description, name, aligned[name]);
    }
    drop_frames(system);
    TRY(engine_create(the_daemon.engine, &request, &system->work.engine, why));
    if (!system->led)
        return COULOMB_OK;
    const assembly_request patches = {&system->shape, &system->memory.arrays,
                                      &system->place.memory.arrays, request.device_quota};
    return engine_open_assembly(the_daemon.engine, &patches, &system->led->assembler, why);
}

void resident_plan(resident *system) {
    void *aligned[ARRAY_NAMES] = {NULL};
    system->work.failure.status = plan(system, aligned, &system->work.failure);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        free(aligned[name]);
    if (system->work.failure.status != COULOMB_OK) {
        resident_release(system);
        return;
    }
    if (resident_is_guest(system))
        return;
    lower_charge(system, lasting_bytes(system));
    publish_plan(system);
    the_counters.plans++;
}

void resident_replan(resident *system) {
    resident_work *work = &system->work;
    const uint64_t rechosen = system->latest.planned.rechosen;
    work->failure.status = COULOMB_OK;
    work->after_plan = engine_replan(work->engine, &work->failure);
    publish_plan(system);
    the_counters.new_plans += system->latest.planned.rechosen - rechosen;
}

/* The caller frees the aligned copies whatever the outcome. */
static coulomb_status set_parameters(resident *system, void *aligned[ARRAY_NAMES], fault *why) {
    coulomb_parameters given = {.size = sizeof given};
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        span array = system->change.array[name];
        if (array.size && (uintptr_t)array.data % sizeof(double) != 0) {
            if (!(aligned[name] = malloc(array.size)))
                return FAIL_MEMORY(why);
            array.data = memcpy(aligned[name], array.data, array.size);
        }
        array_put_in(IN_PARAMETERS, &given, name, array.data);
    }
    return engine_set_parameters(system->work.engine, &given, why);
}

void resident_set_parameters(resident *system) {
    void *aligned[ARRAY_NAMES] = {NULL};
    system->change.outcome.status = set_parameters(system, aligned, &system->change.outcome);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        free(aligned[name]);
}

coulomb_status resident_share(resident *system, int *fd, fault *why) {
    resident_twins *twins = &system->twins;
    if (!system->is_shared || system->has_seat)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "only a shared system without members shares GPU memory");
    if (system->front.has_asked_to_share)
        return FAIL(why, COULOMB_E_STATE, "a system can ask to share GPU memory only once");
    system->front.has_asked_to_share = true;
    /* A client that keeps the descriptor keeps the memory, and that cannot be revoked. */
    if (accounts_limit(SCOPE_USER, RESOURCE_DEVICE_MEMORY) != UINT64_MAX)
        return FAIL(why, COULOMB_E_LIMIT, "no GPU memory is shared under %s",
                    config_limit_name(SCOPE_USER, RESOURCE_DEVICE_MEMORY));
    const size_t bytes = arrays_lay_out(&system->shape, NULL, &twins->arrays);
    TRY(engine_share(the_daemon.engine, bytes, &system->payer->device_quota, &twins->block, fd,
                     why));
    arrays_lay_out(&system->shape, twins->block.base, &twins->arrays);
    twins->are_there = true;
    return COULOMB_OK;
}

void resident_release(resident *system) {
    turns_forget(&system->work.turns);
    engine_destroy(system->work.engine);
    system->work.engine = NULL;
    engine_unshare(the_daemon.engine, &system->payer->device_quota, &system->twins.block);
    if (system->work.is_pinned)
        engine_unpin(the_daemon.engine, system->memory.header, system->memory.bytes);
    if (system->led) {
        engine_close_assembly(system->led->assembler);
        system->led->assembler = NULL;
    }
    if (system->work.is_patch_pinned)
        engine_unpin(the_daemon.engine, system->place.memory.header, system->place.memory.bytes);
    system->work.is_pinned = system->work.is_patch_pinned = false;
    if (system->front.destroyer && system->is_shared) /* others need the contents to recover from */
        shared_file_empty(resident_door(system)->header, resident_door(system)->bytes);
    region_unmap(&system->memory);
    region_unmap(&system->place.memory);
    drop_frames(system);
    lower_charge(system, 0);
}

void resident_free(resident *system) {
    resident_release(system);
    if (system->front.region_fd >= 0)
        close(system->front.region_fd);
    account_give_back(system->payer, RESOURCE_SYSTEMS, 1);
    team_free(system->led);
    json_decref(system->front.description);
    free(system);
}
