#include "kernels/batch/part.h"

#include "kernels/engine/demand.h"

#include <string.h>

/* What the stages look up. It is written in the mail, and copied to the start of their memory. */
typedef struct tables {
    int32_t *first_tile[TILINGS];
    batch_outline *outlines;
    batch_plan *plans;
    batch_window *windows; /* of those plans that have one */
} tables;

static tables take_tables(const batch_part *part, arena *memory) {
    const size_t systems = (size_t)part->systems;
    tables out;
    for (int tiling = 0; tiling < TILINGS; tiling++)
        out.first_tile[tiling] = arena_take(memory, systems * sizeof(int32_t));
    out.outlines = arena_take(memory, systems * sizeof *out.outlines);
    out.plans = part->plans ? arena_take(memory, systems * sizeof *out.plans) : NULL;
    size_t windows = 0;
    for (size_t s = 0; s < systems && part->plans; s++)
        windows += part->plans[s].own_window != NULL;
    out.windows = arena_take(memory, windows * sizeof *out.windows);
    return out;
}

/* Returns the rows of all systems. */
static size_t count_tiles(const batch_part *part, const tables *posted, batch_work *work) {
    int rows = 0;
    for (int s = 0; s < part->systems; s++) {
        batch_outline *system = &part->outlines[s];
        int32_t tiles[TILINGS] = {[ATOM_TILES] = system->atoms / SURVEYED_ATOMS + 1};
        tiles[FOLD_TILES] = tiles_for(tiles[ATOM_TILES], FOLDED_ROWS);
        system->first_row = rows;
        system->rows = part->plans ? plan_count_tiles(&part->plans[s], system->atoms, tiles)
                                   : tiles[ATOM_TILES];
        rows += system->rows;
        for (int tiling = 0; tiling < TILINGS; tiling++) {
            posted->first_tile[tiling][s] = work->tiles[tiling];
            work->tiles[tiling] += tiles[tiling];
        }
        if (system->rows > work->most_rows)
            work->most_rows = system->rows;
        if (part->plans && part->plans[s].passes > work->most_passes)
            work->most_passes = part->plans[s].passes;
    }
    return (size_t)rows;
}

static void take_memory(const batch_part *part, size_t row_bytes, arena *zeroed, arena *rest,
                        batch_work *work) {
    const tables placed = take_tables(part, rest);
    for (int tiling = 0; tiling < TILINGS; tiling++)
        work->first_tile[tiling] = placed.first_tile[tiling];
    work->outlines = placed.outlines;
    work->plans = placed.plans;
    work->rows = arena_take(rest, row_bytes);
    for (int s = 0, windows = 0; s < part->systems && part->plans; s++) {
        batch_plan *plan = &part->plans[s];
        plan_take_memory(work, part->outlines[s].atoms, zeroed, rest, plan);
        plan->memory.window =
            plan->own_window && placed.windows ? placed.windows + windows++ : NULL;
    }
}

static coulomb_status take_turn(const batch_part *part, double nanoseconds,
                                const batch_copies *copies, const batch_work *work, fault *why) {
    engine *owner = part->space->owner;
    batch_lane *lane = part->space->lane;
    if (*part->space->client.cancelled)
        return FAIL_CANCELLED_BATCH(why);
    gate_enter(part->space->client.turns, demand_of_batch_part(nanoseconds, &owner->calls->cost));
    coulomb_status status = owner->calls->start_copies(lane, copies, why);
    if (status == COULOMB_OK && work)
        status = owner->calls->start_work(lane, work, why);
    fault secondary;
    const coulomb_status ending =
        backend_await_lane(owner, lane, status == COULOMB_OK ? why : &secondary);
    gate_leave(part->space->client.turns);
    TRY(status);
    TRY(ending);
    return *part->space->client.cancelled ? FAIL_CANCELLED_BATCH(why)
                                          : COULOMB_OK; /* stages may have stopped */
}

coulomb_status part_copy(const batch_part *part, const batch_copies *copies, fault *why) {
    double words = 0;
    for (int k = 0; k < copies->count; k++)
        words += (double)copies->each[k].words;
    const double per_word = part->space->owner->calls->cost.atom / 6;
    return copies->count ? take_turn(part, words * per_word, copies, NULL, why) : COULOMB_OK;
}

coulomb_status part_run(const batch_part *part, const double **readings, fault *why) {
    const size_t row_bytes = (part->plans ? SUMMED_READINGS : SURVEY_READINGS) * sizeof(double);
    const size_t systems = (size_t)part->systems;
    batch_work work = {
        .arrays = *part->arrays, .systems = part->systems, .is_double = part->is_double};
    arena mail = {0}, zeroed = {0}, rest = {0};
    take_tables(part, &mail);
    const size_t table_bytes = mail.bytes;
    mail.bytes = 0;
    TRY(workspace_reserve(part->space, BLOCK_OF_MAIL, table_bytes + systems * row_bytes, &mail.base,
                          why));
    const tables posted = take_tables(part, &mail);
    *readings = work.readings = arena_take(&mail, systems * row_bytes);
    memset(work.readings, 0, systems * row_bytes); /* or an earlier part's could pass for these */
    const size_t rows = count_tiles(part, &posted, &work);

    take_memory(part, rows * row_bytes, &zeroed, &rest, &work);
    TRY(workspace_reserve(part->space, BLOCK_OF_SUMS, rest.bytes + zeroed.bytes, &rest.base, why));
    zeroed = (arena){rest.base + rest.bytes, 0};
    rest.bytes = 0;
    take_memory(part, rows * row_bytes, &zeroed, &rest, &work);
    memcpy(posted.outlines, part->outlines, systems * sizeof *posted.outlines);
    for (size_t s = 0, windows = 0; s < systems && part->plans; s++) {
        posted.plans[s] = part->plans[s];
        if (part->plans[s].own_window)
            posted.windows[windows++] = *part->plans[s].own_window;
    }

    batch_copies copies = {0};
    add_copy(&copies, rest.base, mail.base, table_bytes);
    add_copy(&copies, zeroed.base, NULL, zeroed.bytes);
    return take_turn(part, part->nanoseconds, &copies, &work, why);
}
