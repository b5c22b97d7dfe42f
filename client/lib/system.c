/* Creates, joins and destroys systems. */
#include "client/lib/recovery.h"
#include "protocol/wire/validate.h"

#include <stdlib.h>
#include <unistd.h>

/* Destroying cannot fail, so it does not wait long for a daemon that is stuck. */
static const double destroy_timeout = 1;

static coulomb_status make_request(const coulomb_connection *connection,
                                   const coulomb_description *description,
                                   const coulomb_options *options, message *out, fault *why) {
    coulomb_description given;
    TRY(struct_import(description, &given, sizeof given, "coulomb_description", why));
    TRY(validate_counts(given.atoms, connection->daemon.server.max_atoms, given.pair_count, why));
    if (given.pair_count && !given.pairs)
        return FAIL(why, COULOMB_E_INVALID, "the array 'pairs' is missing");
    const size_t column = given.atoms * array_element_bytes(given.array_type);
    *out = (message){
        .type = MESSAGE_CREATE,
        .atoms = given.atoms,
        .type_count = given.type_count,
        .max_probes = given.max_probes,
        .array_type = given.array_type,
        .boundary = given.boundary,
        .coulomb_constant = given.coulomb_constant,
        .shared = connection->daemon.shares_regions,
        .members = given.members,
        .max_patch_atoms = given.max_patch_atoms,
        .member_timeout = given.member_timeout,
    };
    const size_t per_atom = given.atoms * sizeof(double),
                 per_pair = given.pair_count * sizeof(double);
    const span arrays[] = {
        [ARRAY_CELL] = {given.cell, 9 * sizeof(double)},
        [ARRAY_POSITIONS] = {given.positions, 3 * column},
        [ARRAY_CHARGES] = {given.charges, column},
        [ARRAY_CHARGES_B] = {given.charges_b, column},
        [ARRAY_PAIRS] = {given.pairs, 2 * given.pair_count * sizeof(int32_t)},
        [ARRAY_COULOMB_SCALES] = {given.coulomb_scales, per_pair},
        [ARRAY_SIGMAS] = {given.sigmas, per_atom},
        [ARRAY_EPSILONS] = {given.epsilons, per_atom},
        [ARRAY_TYPES] = {given.types, given.atoms * sizeof(int32_t)},
        [ARRAY_TYPE_TABLE] = {given.type_table,
                              2 * given.type_count * given.type_count * sizeof(double)},
        [ARRAY_VDW_SCALES] = {given.vdw_scales, per_pair},
        [ARRAY_VDW_PARAMETERS] = {given.vdw_parameters, 2 * per_pair},
    };
    for (size_t name = 0; name < sizeof arrays / sizeof *arrays; name++)
        if (arrays[name].data)
            out->array[name] = span_of(arrays[name].data, arrays[name].size);
    TRY(struct_import(options, &out->options, sizeof out->options, "coulomb_options", why));
    return validate_create(out, connection->daemon.server.max_atoms, why);
}

coulomb_status system_settle(coulomb_system *system, const message *reply, int fd, fault *why) {
    const bool is_shared = system->connection->daemon.shares_regions;
    if (is_shared && fd < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "the shared region did not arrive; out of descriptors?");
    region fresh;
    TRY(region_map(is_shared ? fd : -1, system->memory.shape, &fresh, why));
    if (system->memory.header)
        TRY(region_replace(&system->memory, &fresh, why));
    else
        system->memory = fresh;
    system->ticket = system->phase != STEP_NONE;
    system->token = reply->system;
    system->plan = reply->plan;
    system->generation = system->connection->generation;
    return COULOMB_OK;
}

/* What a new system is made from: a description, or else the token and number to join by. */
typedef struct creation {
    const coulomb_description *description;
    const coulomb_options *options;
    uint64_t token;
    uint32_t member;
    coulomb_system *system;
} creation;

static coulomb_status take_shape(coulomb_system *self, const message *source, fault *why) {
    self->atoms = source->atoms;
    self->members = source->members;
    self->memory.shape = source->members ? message_patch_shape(source) : message_shape(source);
    return validate_counts(source->atoms, MAX_ATOMS, 0, why);
}

static coulomb_status create(coulomb_connection *connection, void *subject, time_limit deadline,
                             fault *why) {
    const creation *task = subject;
    coulomb_system *self = task->system;
    message reply, request = {.type = MESSAGE_JOIN,
                              .system = task->token,
                              .member = task->member,
                              .shared = connection->daemon.shares_regions};
    int fd = -1;
    if (task->description)
        TRY(make_request(connection, task->description, task->options, &request, why));
    if (connection->recovers)
        TRY(recovery_keep_origin(self, &request, why));
    TRY(connection_call(connection, &request, &reply, &fd, deadline, why));
    self->token = reply.system; /* so that it is destroyed if the rest fails */
    self->generation = connection->generation;
    coulomb_status status = take_shape(self, task->description ? &request : &reply, why);
    if (status == COULOMB_OK)
        status = system_settle(self, &reply, fd, why);
    if (fd >= 0)
        close(fd);
    const region_inputs first = self->members
                                    ? (region_inputs){.cell = request.array[ARRAY_CELL].data}
                                    : message_inputs(&request);
    if (status == COULOMB_OK && !request.shared)
        region_store_inputs(&self->memory, &first);
    return status;
}

static coulomb_status add_system(coulomb_connection *connection, creation task,
                                 coulomb_system **out, fault *why) {
    coulomb_system *self = task.system = malloc(sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    *self = (coulomb_system){
        .connection = connection, .next = connection->systems, .member = task.member};
    connection->systems = self;
    const coulomb_status status = recovery_call(connection, create, &task, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        coulomb_destroy(self);
    return status;
}

coulomb_status coulomb_create(coulomb_connection *connection,
                              const coulomb_description *description,
                              const coulomb_options *options, coulomb_system **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(connection);
    REQUIRE(description);
    return add_system(connection, (creation){.description = description, .options = options}, out,
                      last_fault());
}

coulomb_status coulomb_join(coulomb_connection *connection, uint64_t token, uint32_t member,
                            coulomb_system **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(connection);
    return add_system(connection, (creation){.token = token, .member = member}, out, last_fault());
}

coulomb_status coulomb_get_token(const coulomb_system *system, uint64_t *token) {
    REQUIRE(system);
    REQUIRE(token);
    if (!system->members || system->member)
        return FAIL(last_fault(), COULOMB_E_STATE,
                    "only the creator of a system with members has its token");
    *token = system->token;
    return COULOMB_OK;
}

void system_free(coulomb_system *system) {
    coulomb_system **link = &system->connection->systems;
    while (*link != system)
        link = &(*link)->next;
    *link = system->next;
    region_unmap(&system->memory);
    free(system->origin_arrays);
    free(system);
}

void coulomb_destroy(coulomb_system *system) {
    if (!system)
        return;
    coulomb_connection *connection = system->connection;
    message reply, request = {.type = MESSAGE_DESTROY, .system = system->token};
    fault ignored;
    const bool is_resident = system_is_resident(system);
    system_free(system);
    if (is_resident && connection_check(connection, &ignored) == COULOMB_OK)
        connection_call(connection, &request, &reply, NULL,
                        time_limit_in(&connection->clock, destroy_timeout), &ignored);
}

coulomb_status coulomb_get_plan(const coulomb_system *system, coulomb_plan *plan) {
    REQUIRE(system);
    REQUIRE(plan);
    return struct_export(&system->plan, sizeof system->plan, plan, "coulomb_plan", last_fault());
}

coulomb_status coulomb_get_buffers(coulomb_system *system, coulomb_buffers *buffers) {
    REQUIRE(system);
    REQUIRE(buffers);
    const region *memory = &system->memory;
    const coulomb_buffers ours = {sizeof ours,
                                  memory->positions,
                                  memory->charges,
                                  memory->forces,
                                  memory->potentials,
                                  memory->charges_b,
                                  memory->probe_positions,
                                  memory->probe_fields,
                                  memory->probe_potentials,
                                  memory->indices};
    return struct_export(&ours, sizeof ours, buffers, "coulomb_buffers", last_fault());
}

coulomb_status coulomb_get_shape(const coulomb_system *system, coulomb_shape *shape) {
    REQUIRE(system);
    REQUIRE(shape);
    const region_shape *held = &system->memory.shape;
    const coulomb_shape ours = {.atoms = system->atoms,
                                .members = system->members,
                                .max_patch_atoms = system->members ? held->atoms : 0,
                                .member = system->member,
                                .max_probes = held->max_probes,
                                .array_type = held->array_type,
                                .charge_states = 1 + held->has_state_b};
    return struct_export(&ours, sizeof ours, shape, "coulomb_shape", last_fault());
}
