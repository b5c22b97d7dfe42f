#include "client/lib/own_arrays.h"

#include "client/lib/copy.h"
#include "client/lib/fixed_point.h"

static bool stays_on_device(const submitted_step *step) {
    return step->route == ROUTE_SHARED || step->route == ROUTE_DIRECT;
}

/* Whether a GPU reads and writes the region itself. */
static bool meets_gpu(const coulomb_system *system) {
    return system->connection->meets_gpu && !stays_on_device(&system->step);
}

/* Members are ranks of a parallel program, which has its own use for the cores. */
static copy_team *team_of(const coulomb_system *system) {
    return meets_gpu(system) && !system->members ? system->connection->copiers : NULL;
}

/* The inputs or the outputs that came by pointers. */
static array_set pointed_at(const submitted_step *step, bool are_outputs) {
    return arrays_among(step->pointed, are_outputs);
}

/* The inputs that the caller has written to the system's own buffers. */
static array_set written_in_place(const coulomb_system *system) {
    array_set found = 0;
    for (array_set rest = pointed_at(&system->step, false); rest;) {
        const array_name name = array_set_take(&rest);
        if (system->step.inputs.arrays.of[name] == system->memory.arrays.of[name])
            found |= ARRAY_BIT(name);
    }
    return found;
}

/* Rows would be overwritten before they are read. */
static coulomb_status check_apart(const array_views *views, const region *memory, fault *why) {
    const array_set used = views_with_rows(views, false) | views_with_rows(views, true);
    const uintptr_t start = (uintptr_t)memory->header;
    for (array_set rest = used; rest;) {
        const array_name name = array_set_take(&rest);
        const span extent = views_extent(views, name);
        const uintptr_t first = (uintptr_t)extent.data;
        if (first < start + memory->bytes && first + extent.size > start)
            return FAIL(why, COULOMB_E_INVALID,
                        "the view of '%s' lies in the system's own buffers: pass those by pointer",
                        array_kinds[name].name);
    }
    return COULOMB_OK;
}

coulomb_status own_arrays_take_views(coulomb_system *system, fault *why) {
    submitted_step *step = &system->step;
    const array_views *views = &step->views;
    const region *memory = &system->memory;
    device_arrays *twins = &system->on_device;
    step->route = ROUTE_HOST;
    fixed_point_note_inputs(system);
    if (device_arrays_are_open(twins))
        TRY(device_arrays_begin(twins, step->pointed | views->named, written_in_place(system),
                                &step->shape, why));
    if (!views->named)
        return COULOMB_OK;
    if (views_want_fixed_point(views) && system->members)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "a member's forces cannot be in fixed point");
    if (views->memory == COULOMB_MEMORY_HOST) {
        TRY(check_apart(views, memory, why));
        return host_views_import(team_of(system), &system->on_host, views, &memory->arrays, why);
    }
    if (!device_arrays_are_open(twins))
        TRY(device_arrays_open(twins, system->connection->gpu_context, views, &memory->shape,
                               &memory->arrays, why));
    TRY(system->connection->calls->choose_route(system, &step->route, why));
    if (views_want_fixed_point(views) && !fixed_point_is_known_to_suit(system))
        step->route = ROUTE_COPIED;
    return device_arrays_take(twins, views, step->route, why);
}

static void note_stored(void *listener, size_t bytes) {
    coulomb_system *system = listener;
    system->connection->calls->note_stored(system, bytes);
}

/* The engine sends each piece of a whole system's positions on while the next is stored. */
static void store_for_gpu(coulomb_system *system, array_set copied) {
    const submitted_step *step = &system->step;
    const region *memory = &system->memory;
    for (array_set rest = copied & ~written_in_place(system); rest;) {
        const array_name name = array_set_take(&rest);
        if (!memory->arrays.of[name])
            continue;
        const copy_progress pieces = {note_stored, system, position_piece_bytes(&memory->shape)};
        copy_to_device(team_of(system), memory->arrays.of[name], step->inputs.arrays.of[name],
                       array_bytes(name, &step->shape),
                       name == ARRAY_POSITIONS && !system->members ? &pieces : NULL);
    }
}

coulomb_status own_arrays_store(coulomb_system *system, fault *why) {
    submitted_step *step = &system->step;
    const region *memory = &system->memory;
    const array_set copied = pointed_at(step, false);
    const array_set streamed = meets_gpu(system) ? copied & ~ARRAY_BIT(ARRAY_CELL) : 0;
    store_for_gpu(system, streamed);
    copy_team_pause(team_of(system), GAP_STEP);
    region_store(memory, &step->inputs, &step->shape, copied & ~streamed);
    step->flags |= region_flags(step->pointed | step->views.named, &step->shape);
    if (!device_arrays_are_open(&system->on_device))
        return COULOMB_OK;
    const array_set stored = pointed_at(step, false) |
                             (step->route == ROUTE_HOST ? views_with_rows(&step->views, false) : 0);
    const coulomb_status status =
        device_arrays_settle(&system->on_device, stored, step->route, why);
    system->owes_inputs |= status != COULOMB_OK;
    return status;
}

uint32_t own_arrays_flags(coulomb_system *system, bool brings_all) {
    submitted_step *step = &system->step;
    const void *forces = step->inputs.arrays.of[ARRAY_FORCES];
    step->flags &= ~(uint32_t)(WANTS_NARROW_FORCES | WANTS_FIXED_POINT);
    /* Release 1.0's daemon refuses the flag in a patch, and never tells a member a unit. */
    const bool may_narrow = !system->members || system->memory.header->narrow_unit != 0;
    if (meets_gpu(system) && may_narrow && forces &&
        forces != system->memory.arrays.of[ARRAY_FORCES])
        step->flags |= WANTS_NARROW_FORCES;
    if (stays_on_device(step) && views_want_fixed_point(&step->views))
        step->flags |= WANTS_FIXED_POINT;
    if (brings_all)
        step->flags |= BRINGS_POSITIONS | BRINGS_CHARGES;
    return step->flags;
}

void own_arrays_offer(const coulomb_system *system) {
    const region *memory = &system->memory;
    void *positions = memory->arrays.of[ARRAY_POSITIONS];
    if (meets_gpu(system) && system->step.inputs.arrays.of[ARRAY_POSITIONS] == positions)
        offer_to_device(positions, array_bytes(ARRAY_POSITIONS, &system->step.shape));
}

static coulomb_status export_views(coulomb_system *system, fault *why) {
    const submitted_step *step = &system->step;
    if (views_want_fixed_point(&step->views) && !stays_on_device(step))
        TRY(fixed_point_check(system, why));
    if (step->route != ROUTE_HOST)
        return device_arrays_give(&system->on_device, &step->views, pointed_at(step, true),
                                  step->route, why);
    host_views_export(team_of(system), &system->on_host, &step->views, &system->memory.arrays);
    return COULOMB_OK;
}

coulomb_status own_arrays_fetch(coulomb_system *system, fault *why) {
    const submitted_step *step = &system->step;
    const region *memory = &system->memory;
    if (step->views.named)
        TRY(export_views(system, why));
    const double narrow_unit = step->flags & WANTS_NARROW_FORCES ? memory->header->narrow_unit : 0;
    for (array_set rest = pointed_at(step, true); rest;) {
        const array_name name = array_set_take(&rest);
        void *theirs = step->inputs.arrays.of[name];
        const void *ours = memory->arrays.of[name];
        if (name == ARRAY_FORCES && narrow_unit != 0)
            copy_widening(team_of(system), theirs, ours, 3 * step->shape.atoms, narrow_unit);
        else if (ours && theirs != ours)
            copy_from_device(team_of(system), theirs, ours, array_bytes(name, &step->shape));
    }
    copy_team_end_step(team_of(system), system);
    return COULOMB_OK;
}
