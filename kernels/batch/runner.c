/* Takes a batch from its survey to its outputs. Systems go through the stages in parts, and one
 * whose readings fall short of the tolerance goes again. */
#include "kernels/batch/intake.h"
#include "kernels/batch/part.h"
#include "kernels/batch/verdict.h"
#include "kernels/model/listing.h"
#include "protocol/model/validate.h"

#include <stdlib.h>

/* A part ends at so many terms or bytes, unless it has only one system. The first of each is for a
 * device that others want too. */
static const double most_part_terms[2] = {1e8, 2e9};
static const size_t most_part_bytes[2] = {40 << 20, 512 << 20};

typedef struct pending_system {
    batch_subject subject;
    batch_aim aim;
    batch_choice choice;
    bool is_done;
} pending_system;

/* Its lists have room for so many systems, or a part's. */
struct batch_runner {
    workspace space;
    size_t room;
    batch_outline *outlines, *part_outlines;
    pending_system *systems;
    batch_plan *part_plans;
};

batch_runner *engine_new_batch_runner(engine *self) {
    batch_runner *runner = calloc(1, sizeof *runner);
    if (runner)
        runner->space.owner = self;
    return runner;
}

static void free_lists(batch_runner *runner) {
    free(runner->outlines);
    free(runner->part_outlines);
    free(runner->systems);
    free(runner->part_plans);
    *runner = (batch_runner){.space = runner->space};
}

void engine_free_batch_runner(batch_runner *runner) {
    if (!runner)
        return;
    workspace_free(&runner->space);
    free_lists(runner);
    free(runner);
}

static coulomb_status make_lists(batch_runner *runner, size_t systems, fault *why) {
    if (systems <= runner->room)
        return COULOMB_OK;
    const size_t in_part = systems < PART_SYSTEMS ? systems : PART_SYSTEMS;
    free_lists(runner);
    runner->outlines = malloc(systems * sizeof *runner->outlines);
    runner->systems = malloc(systems * sizeof *runner->systems);
    runner->part_outlines = malloc(in_part * sizeof *runner->part_outlines);
    runner->part_plans = malloc(in_part * sizeof *runner->part_plans);
    if (!runner->outlines || !runner->systems || !runner->part_outlines || !runner->part_plans)
        return FAIL_MEMORY(why);
    runner->room = systems;
    return COULOMB_OK;
}

static coulomb_status survey(batch_runner *runner, const batch_terms *terms,
                             const listed_pairs *listed, batch_part part, fault *why) {
    const int systems = terms->arrays->systems;
    for (int first = 0; first < systems; first += PART_SYSTEMS) {
        const double *readings = NULL;
        part.systems = systems - first < PART_SYSTEMS ? systems - first : PART_SYSTEMS;
        part.outlines = runner->outlines + first;
        TRY(part_run(&part, &readings, why));
        for (int s = 0; s < part.systems; s++, readings += SURVEY_READINGS) {
            const batch_outline *outline = &part.outlines[s];
            pending_system *system = &runner->systems[first + s];
            if (subject_read(terms->arrays, outline, readings, &system->subject, why) != COULOMB_OK)
                return batch_blame_system(first + s, why);
            if (listed->start)
                system->subject.listed_entries =
                    listed->start[outline->first_atom + outline->atoms] -
                    listed->start[outline->first_atom];
            system->aim = first_aim(terms, &system->subject);
            system->is_done = false;
        }
    }
    return COULOMB_OK;
}

/* For all that are not done, before any is summed. */
static coulomb_status choose_sums(batch_runner *runner, const batch_terms *terms, fault *why) {
    double all_terms = 0;
    for (int number = 0; number < terms->arrays->systems; number++) {
        pending_system *system = &runner->systems[number];
        if (system->is_done)
            continue;
        if (choose_sum(terms, &system->subject, &system->aim, &system->choice, why) != COULOMB_OK)
            return batch_blame_system(number, why);
        all_terms += system->choice.terms;
        if (all_terms > MAX_BATCH_TERMS)
            return FAIL(why, COULOMB_E_LIMIT,
                        "system %d: it takes the batch past the limit of %.3g terms; split the "
                        "batch before it",
                        number, MAX_BATCH_TERMS);
    }
    return COULOMB_OK;
}

/* With the systems from *next on that have its precision and have made so many attempts. */
static void fill_part(batch_runner *runner, const batch_terms *terms, int attempts, int *next,
                      batch_part *part) {
    gate *turns = runner->space.client.turns;
    const bool is_alone = !turns || turns->is_alone(turns);
    const batch_work sizes = {.arrays = *terms->arrays, .is_double = part->is_double};
    arena memory = {0};
    double part_terms = 0;
    part->systems = 0;
    part->nanoseconds = 0;
    for (; *next < terms->arrays->systems && part->systems < PART_SYSTEMS; ++*next) {
        const pending_system *system = &runner->systems[*next];
        if (system->is_done || system->aim.attempts != attempts ||
            system->aim.is_double != part->is_double)
            continue;
        batch_plan *plan = &part->plans[part->systems];
        plan_make(terms, &system->subject, &system->choice, plan);
        plan_take_memory(&sizes, system->subject.atoms, &memory, &memory, plan);
        part_terms += system->choice.terms;
        if (part->systems > 0 &&
            (part_terms > most_part_terms[is_alone] || memory.bytes > most_part_bytes[!turns]))
            return;
        part->nanoseconds += system->choice.nanoseconds;
        part->outlines[part->systems++] = runner->outlines[*next];
    }
}

static coulomb_status sum_part(batch_runner *runner, const batch_terms *terms,
                               const batch_part *part, int *unfinished, fault *why) {
    const double *readings = NULL;
    TRY(part_run(part, &readings, why));
    for (int s = 0; s < part->systems; s++, readings += SUMMED_READINGS) {
        const int number = part->outlines[s].number;
        pending_system *system = &runner->systems[number];
        if (judge_sum(terms, &system->subject, &system->choice, readings, &system->aim,
                      &system->is_done, why) != COULOMB_OK)
            return batch_blame_system(number, why);
        *unfinished -= system->is_done;
    }
    return COULOMB_OK;
}

static coulomb_status sum(batch_runner *runner, const batch_terms *terms, batch_part part,
                          fault *why) {
    part.outlines = runner->part_outlines;
    part.plans = runner->part_plans;
    for (int attempts = 0, unfinished = terms->arrays->systems; unfinished > 0; attempts++) {
        TRY(choose_sums(runner, terms, why));
        for (int is_double = 0; is_double < 2; is_double++) {
            part.is_double = is_double;
            for (int next = 0; next < terms->arrays->systems;) {
                fill_part(runner, terms, attempts, &next, &part);
                if (part.systems > 0)
                    TRY(sum_part(runner, terms, &part, &unfinished, why));
            }
        }
    }
    return COULOMB_OK;
}

static coulomb_status run(batch_runner *runner, const coulomb_batch *batch,
                          const batch_client *client, listed_pairs *listed, fault *why) {
    workspace *space = &runner->space;
    TRY(workspace_begin(space, client,
                        batch->flags & COULOMB_BATCH_ON_DEVICE ? &batch->stream : NULL, why));
    TRY(make_lists(runner, batch->systems, why));
    TRY(intake_outlines(batch, runner->outlines, why));
    TRY(intake_pairs(batch, runner->outlines, listed, why));

    batch_arrays arrays;
    batch_traffic traffic;
    arena memory = {0}, mail = {0};
    intake_arrays(batch, listed, &memory, &mail, &arrays, &traffic);
    TRY(workspace_reserve(space, BLOCK_OF_ARRAYS, memory.bytes, &memory.base, why));
    TRY(workspace_reserve(space, BLOCK_OF_MAIL, mail.bytes, &mail.base, why));
    memory.bytes = mail.bytes = 0;
    intake_arrays(batch, listed, &memory, &mail, &arrays, &traffic);

    const batch_terms terms = {&arrays, &space->owner->calls->cost,
                               batch->tolerance > 0 ? batch->tolerance : DEFAULT_TOLERANCE,
                               batch->coulomb_constant};
    const batch_part part = {space, &arrays, .systems = 0};
    TRY(part_copy(&part, &traffic.inputs, why));
    TRY(part_copy(&part, &traffic.pairs, why));
    TRY(survey(runner, &terms, listed, part, why));
    TRY(sum(runner, &terms, part, why));
    return part_copy(&part, &traffic.outputs, why);
}

coulomb_status engine_run_batch(batch_runner *runner, const coulomb_batch *batch,
                                const batch_client *client, fault *why) {
    listed_pairs listed = {0};
    const coulomb_status status = run(runner, batch, client, &listed, why);
    listing_free(&listed);
    workspace_end(&runner->space);
    if (runner->room > PART_SYSTEMS)
        free_lists(runner);
    return status;
}
