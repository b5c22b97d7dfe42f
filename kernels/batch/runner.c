/* Cuts a batch into parts and passes them through the back end's lanes, so that one part is read
 * while others are summed, and the memory that a batch takes does not grow with it. */
#include "kernels/batch/intake.h"
#include "kernels/batch/request.h"
#include "kernels/engine/context.h"
#include "kernels/engine/demand.h"
#include "protocol/model/validate.h"

#include <stdlib.h>

enum { LANES = 4 };

typedef struct lane_state {
    batch_part *part;
    bool is_busy;
    batch_lane *lane;
    int first_system;
} lane_state;

struct batch_runner {
    engine *owner;
    lane_state lanes[LANES];
    int next_lane;
    bool has_turn;
    surveyed_system *systems;
    int room; /* for that many of them */
};

batch_runner *engine_new_batch_runner(engine *self) {
    batch_runner *runner = calloc(1, sizeof *runner);
    if (runner)
        runner->owner = self;
    return runner;
}

void engine_free_batch_runner(batch_runner *runner) {
    if (!runner)
        return;
    for (lane_state *each = runner->lanes; each < runner->lanes + LANES; each++) {
        if (each->lane)
            runner->owner->calls->close_lane(each->lane);
        engine_give_pinned(runner->owner, each->part, sizeof *each->part);
    }
    free(runner->systems);
    free(runner);
}

/* Makes whatever it still lacks. */
static coulomb_status equip(engine *owner, lane_state *self, fault *why) {
    void *memory = self->part;
    if (!memory)
        TRY(engine_take_pinned(owner, sizeof *self->part, &memory, why));
    self->part = memory;
    return self->lane ? COULOMB_OK : backend_open_lane(owner, &self->lane, why);
}

static coulomb_status explain(uint32_t flaw, int system, fault *why) {
    const int atom = (int)(flaw >> 16), partner = (int)(flaw & 0xffff);
    if (partner == RESULT_OVERFLOWS)
        fault_format(why, COULOMB_E_LIMIT,
                     "the force or potential of atom %d is too large for the array type", atom);
    else
        fault_format(why, COULOMB_E_INVALID, "atoms %d and %d are charged and coincide", atom,
                     partner);
    return batch_blame_system(system, why);
}

static coulomb_status drain(engine *owner, lane_state *self, fault *why) {
    if (!self->is_busy)
        return COULOMB_OK;
    self->is_busy = false;
    TRY(backend_await_part(owner, self->lane, why));
    for (int s = 0; s < self->part->systems; s++)
        if (self->part->flaw[s] != NO_FLAW)
            return explain(self->part->flaw[s], self->first_system + s, why);
    return COULOMB_OK;
}

static bool has_room(const batch_part *part, double terms, const surveyed_system *next) {
    return part->systems < PART_SYSTEMS && part->atoms + next->sum.atoms <= PART_ATOMS &&
           part->run_tiles + tiles_for(next->sum.runs) <= PART_RUN_TILES &&
           terms + next->terms <= MAX_BATCH_SYSTEM_TERMS;
}

/* Drains every lane, the oldest first, whatever the status so far. */
static coulomb_status end_turn(batch_runner *runner, gate *turns, coulomb_status status,
                               fault *why) {
    for (int later = 0; later < LANES; later++) {
        lane_state *lane = &runner->lanes[(runner->next_lane + later) % LANES];
        fault secondary;
        if (status == COULOMB_OK)
            status = drain(runner->owner, lane, why);
        else
            drain(runner->owner, lane, &secondary);
    }
    if (runner->has_turn)
        gate_leave(turns);
    runner->has_turn = false;
    return status;
}

/* Starts as many systems from *next on as one part holds, which is one at least. */
static coulomb_status start_part(batch_runner *runner, const batch_request *request, int *next,
                                 fault *why) {
    lane_state *self = &runner->lanes[runner->next_lane];
    const surveyed_system *systems = runner->systems;
    if (request->turns && !request->turns->is_alone(request->turns))
        TRY(end_turn(runner, request->turns, COULOMB_OK, why));
    runner->next_lane = (runner->next_lane + 1) % LANES;
    TRY(drain(runner->owner, self, why));
    if (batch_is_cancelled(request))
        return FAIL_CANCELLED_BATCH(why);
    TRY(equip(runner->owner, self, why));
    self->first_system = *next;
    intake_begin_part(request, &systems[*next], *next, self->part);
    double terms = 0;
    do {
        TRY(intake_load(request, &systems[*next], *next, self->part, why));
        terms += systems[(*next)++].terms;
    } while (*next < request->systems && has_room(self->part, terms, &systems[*next]));
    if (!runner->has_turn)
        gate_enter(request->turns, demand_of_batch_part(terms, &runner->owner->calls->cost));
    runner->has_turn = true;
    self->is_busy = true; /* even a start that fails may have begun something */
    return runner->owner->calls->start_part(self->lane, self->part, why);
}

static coulomb_status run(batch_runner *runner, const batch_request *request, fault *why) {
    if (request->systems > runner->room) {
        free(runner->systems);
        runner->systems = malloc((size_t)request->systems * sizeof *runner->systems);
        runner->room = runner->systems ? request->systems : 0;
        if (!runner->systems)
            return FAIL_MEMORY(why);
    }
    coulomb_status status = intake_survey(request, runner->systems, why);
    runner->next_lane = 0; /* so that small batches equip no other */
    for (int next = 0; next < request->systems && status == COULOMB_OK;)
        status = start_part(runner, request, &next, why);
    return end_turn(runner, request->turns, status, why);
}

coulomb_status engine_run_batch(batch_runner *runner, const coulomb_batch *batch,
                                const atomic_bool *cancelled, gate *turns, fault *why) {
    const batch_request request = {
        .systems = (int)batch->systems,
        .atoms = (int)batch->atoms,
        .array_type = batch->array_type,
        .coulomb_constant = batch->coulomb_constant,
        .tolerance = batch->tolerance > 0 ? batch->tolerance : DEFAULT_TOLERANCE,
        .atom_counts = batch->atom_counts,
        .boundaries = batch->boundaries,
        .cells = batch->cells,
        .positions = batch->positions,
        .charges = batch->charges,
        .forces = batch->forces,
        .potentials = batch->potentials,
        .energies = batch->energies,
        .virials = batch->virials,
        .cancelled = cancelled,
        .turns = turns,
    };
    return run(runner, &request, why);
}
