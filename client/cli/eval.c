/* `coulomb eval`: takes each frame of a file through a daemon. */
#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/output_file.h"
#include "client/cli/pair_list.h"
#include "client/cli/pqr.h"
#include "client/cli/summary.h"
#include "client/cli/type_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct evaluation {
    const char *output_path, *pairs_path, *types_path, *check_once, *lambda_text;
    const char *units_name, *constant_text, *first_molecule_text;
    double lambda, first_molecule;
    xyz_wishes wishes;
    coulomb_options options;
    command_line line;

    text_file input;
    bool is_pqr;
    pqr_state pqr;
    pair_file pairs;
    type_file types;
    FILE *output;
    coulomb_connection *connection;
    coulomb_system *system;
    xyz_frame frames[2]; /* the current one, and by turns the one before and the one after */
    bool has_named_charges;
    run_facts facts;
} evaluation;

static bool read_frame(evaluation *run, xyz_frame *frame) {
    if (run->is_pqr)
        return pqr_read(&run->input, &run->pqr, &run->wishes, frame);
    if (!xyz_read(&run->input, &run->wishes, frame))
        return false;
    if (run->first_molecule_text)
        molecules_start_at(frame, run->first_molecule);
    if (frame->rival_charge_column >= 0 && !run->has_named_charges)
        say("using the column '%s', not '%s'; --charge-column chooses",
            frame->header.column[frame->column[XYZ_CHARGE]].name,
            frame->header.column[frame->rival_charge_column].name);
    run->has_named_charges |= frame->rival_charge_column >= 0;
    return true;
}

static bool is_same_system(const xyz_frame *a, const xyz_frame *b) {
    bool is_same = a->atoms == b->atoms && a->boundary == b->boundary;
    for (int role = XYZ_MOLECULE; role < XYZ_ROLES && is_same; role++)
        is_same = (a->column[role] < 0) == (b->column[role] < 0) &&
                  (a->column[role] < 0 ||
                   memcmp(a->values[role], b->values[role], a->atoms * sizeof(double)) == 0);
    return is_same;
}

static bool frame_succeeded(const evaluation *run, coulomb_status status) {
    return status == COULOMB_OK ||
           COMPLAIN("%s, frame %ld: %s", run->input.path, run->facts.frames, coulomb_last_error());
}

static bool create_system(evaluation *run, const xyz_frame *frame) {
    if (!run->first_molecule_text &&
        !molecules_are_plain(run->input.path, frame, &run->facts.units))
        return false;
    pair_list listed;
    type_table table = {0};
    bool is_created = pair_list_make(&run->pairs, frame, &listed) &&
                      (!run->types_path || type_table_make(&run->types, frame, &table));
    const coulomb_description description = {
        .size = sizeof description,
        .atoms = frame->atoms,
        .coulomb_constant = run->facts.units.coulomb_constant,
        .cell = frame->header.cell,
        .positions = frame->values[XYZ_POSITION],
        .charges = frame->values[XYZ_CHARGE],
        .charges_b = run->lambda_text ? frame->values[XYZ_CHARGE_B] : NULL,
        .boundary = frame->boundary,
        .pair_count = listed.count,
        .pairs = listed.atoms,
        .coulomb_scales = listed.coulomb_scales,
        .sigmas = run->wishes.needs_sites ? frame->values[XYZ_SIGMA] : NULL,
        .epsilons = run->wishes.needs_sites ? frame->values[XYZ_EPSILON] : NULL,
        .type_count = table.count,
        .types = table.types,
        .type_table = table.parameters,
        .vdw_scales = run->options.vdw ? listed.vdw_scales : NULL,
        .vdw_parameters = run->options.vdw ? listed.vdw_parameters : NULL,
    };
    const double started = seconds_now();
    if (is_created)
        is_created = frame_succeeded(
            run, coulomb_create(run->connection, &description, &run->options, &run->system));
    run->facts.planning_seconds += seconds_now() - started;
    pair_list_free(&listed);
    type_table_free(&table);
    return is_created;
}

static void present(evaluation *run, const xyz_frame *frame, const xyz_results *results,
                    bool is_one_of_many) {
    if (run->output)
        xyz_write(run->output, frame, results);
    else if (is_one_of_many)
        summary_print_row(run->facts.frames, frame, results, &run->facts.plan);
    else
        summary_print_frame(frame, results, &run->options);
}

static bool evaluate_frame(evaluation *run, const xyz_frame *frame, bool is_one_of_many) {
    run_facts *facts = &run->facts;
    const bool is_new = !run->system;
    coulomb_buffers buffers = COULOMB_INIT(coulomb_buffers);
    facts->frames++;
    facts->has_mixed_boundaries |= facts->frames > 1 && facts->boundary != frame->boundary;
    facts->boundary = frame->boundary;
    if ((is_new && !create_system(run, frame)) ||
        !succeeded(coulomb_get_buffers(run->system, &buffers)))
        return false;
    /* The frames of a file may have nothing to do with each other. */
    const coulomb_step step = {
        .size = sizeof step,
        .cell = frame->header.cell,
        .positions = frame->values[XYZ_POSITION],
        .charges = frame->values[XYZ_CHARGE],
        .charges_b = run->lambda_text ? frame->values[XYZ_CHARGE_B] : NULL,
        .lambda = run->lambda,
        .forces = buffers.forces,
        .potentials = buffers.potentials,
        .flags = COULOMB_STEP_ENERGY | (is_new || run->check_once ? 0 : COULOMB_STEP_CHECK),
    };
    coulomb_result totals = COULOMB_INIT(coulomb_result);
    const double started = seconds_now();
    if (!frame_succeeded(run, coulomb_evaluate(run->system, &step, &totals)) ||
        !succeeded(coulomb_get_plan(run->system, &facts->plan)))
        return false;
    facts->step_seconds += seconds_now() - started;
    facts->worst_error = fmax(facts->worst_error, facts->plan.measured_error);
    facts->worst_vdw_error = fmax(facts->worst_vdw_error, facts->plan.vdw_measured_error);

    const xyz_results results = {
        .totals = &totals,
        .split = run->options.terms ? &facts->plan : NULL,
        .forces = buffers.forces,
        .potentials = buffers.potentials,
        .lambda = run->lambda,
        .units = &facts->units,
    };
    present(run, frame, &results, is_one_of_many);
    return !run->output || !ferror(run->output);
}

/* Reads one frame ahead, to know whether there are many. */
static bool evaluate_frames(evaluation *run) {
    for (int turn = 0;; turn = !turn) {
        const xyz_frame *frame = &run->frames[turn];
        const double share = source_share_read(run->input.source);
        const bool has_next = read_frame(run, &run->frames[!turn]);
        const bool is_one_of_many = has_next || run->facts.frames > 0;
        if (run->input.has_failed || !evaluate_frame(run, frame, is_one_of_many))
            return false;
        if (is_one_of_many)
            progress_show(share, run->facts.frames);
        if (!has_next)
            return true;
        /* A system of some terms keeps its split for life, and that may not suit the next frame. */
        if ((run->options.terms && !run->check_once) ||
            !is_same_system(frame, &run->frames[!turn])) {
            coulomb_destroy(run->system);
            run->system = NULL;
        }
    }
}

static bool ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), wanted = strlen(ending);
    return length >= wanted && strcasecmp(text + length - wanted, ending) == 0;
}

static bool check_arguments(evaluation *run) {
    const char *output = run->output_path ? run->output_path : "";
    const double constant =
        run->constant_text ? flag_number("coulomb-constant", run->constant_text) : 0;
    run->lambda = run->lambda_text ? flag_fraction("lambda", run->lambda_text) : 0;
    if (run->first_molecule_text)
        run->first_molecule = flag_signed("first-molecule", run->first_molecule_text);
    if (run->types_path && !run->options.vdw)
        return COMPLAIN("--type-table needs --vdw");
    if (ends_with(output, ".pqr") || ends_with(output, ".pdb") || ends_with(output, ".gz"))
        return COMPLAIN("the output is plain extended XYZ, so the name '%s' would mislead", output);
    const char *const inputs[] = {run->line.operands[0], run->pairs_path, run->types_path};
    int piped = 0;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        piped += inputs[i] && strcmp(inputs[i], "-") == 0;
    if (piped > 1)
        return COMPLAIN("only one file can be standard input");
    return units_choose(run->units_name, constant, &run->facts.units);
}

static bool has_charges(const xyz_frame *frame) {
    for (size_t i = 0; i < frame->atoms; i++)
        if (frame->values[XYZ_CHARGE][i] != 0)
            return true;
    return false;
}

static bool read_first_frame(evaluation *run) {
    run->wishes.needs_state_b = run->lambda_text != NULL;
    run->wishes.needs_types = run->types_path != NULL;
    run->wishes.needs_sites = run->options.vdw && !run->types_path;
    run->wishes.units = &run->facts.units;
    if (!text_open(run->line.operands[0], &run->input))
        return false;
    run->is_pqr = pqr_is_next(&run->input);
    if (!read_frame(run, &run->frames[0])) {
        if (!run->input.has_failed)
            say("%s is empty: it holds no %s", run->input.path, run->is_pqr ? "atom" : "frame");
        return false;
    }
    if (run->is_pqr && !has_charges(&run->frames[0]))
        say("every charge in %s is 0; PDB2PQR assigns charges", run->input.path);
    if (run->pqr.has_cell && *run->pqr.space_group)
        say("CRYST1 makes the system periodic, but its space group, %s, is not applied",
            run->pqr.space_group);
    return true;
}

/* What is quick to refuse comes before the daemon, which may have to start. */
static bool prepare(evaluation *run) {
    if (!read_first_frame(run))
        return false;
    if (run->pairs_path && !pair_file_read(run->pairs_path, &run->pairs))
        return false;
    if (run->pairs_path && run->pairs.count == 0)
        say("%s is empty: it lists no pair", run->pairs_path);
    if (*run->pairs.unused_column)
        say("%s: the column '%s' is not used", run->pairs_path, run->pairs.unused_column);
    if (run->types_path && !type_file_read(run->types_path, &run->types))
        return false;
    if (run->output_path && !(run->output = output_open(run->output_path)))
        return false;
    return connect_as_told(&run->line, true, &run->connection);
}

int command_eval(int argc, char **argv) {
    evaluation run = {.options = COULOMB_INIT(coulomb_options),
                      .facts = {.worst_error = NAN, .plan = COULOMB_INIT(coulomb_plan)}};
    const flag own[] = {
        {"output", 'o', "FILE",
         "write the frames with their results, as extended XYZ; - is standard output",
         &run.output_path},
        {"units", 0, "NAME",
         "eV-angstrom (the default), kcal/mol-angstrom, kJ/mol-nm or hartree-bohr: of the files, "
         "the options and the results. Only PQR is converted, from angstrom",
         &run.units_name},
        {"coulomb-constant", 0, "K", "1/(4 pi epsilon_0), for units that --units lacks",
         &run.constant_text},
        {"pairs", 0, "FILE",
         "pairs to scale or exclude: lines of 'i j coulomb_scale lj_scale [sigma epsilon]', with "
         "atoms counted "
         "from 0",
         &run.pairs_path},
        {"type-table", 0, "FILE",
         "with --vdw, parameters by the column 'type': lines of 'a b sigma epsilon'",
         &run.types_path},
        {"lambda", 0, "L", "mix in a second state, the column 'charge_b', by this much from 0 to 1",
         &run.lambda_text},
        {"charge-column", 0, "NAME",
         "the XYZ column that holds the charges (default: charge, initial_charges, charges, "
         "partial_charges or q)",
         &run.wishes.charge_name},
        {"first-molecule", 0, "N",
         "the lowest number in the column 'molecule' that is a molecule: 1 if 0 means none, as in "
         "LAMMPS, or 0",
         &run.first_molecule_text},
        {"check-once", 0, NULL,
         "take the frames as one trajectory, and check only the first in full", &run.check_once},
        {0},
    };
    run.line = (command_line){
        .usage =
            "usage: coulomb eval FILE [OPTION]...\n"
            "Computes the energy, forces and potentials of each frame of an extended XYZ or PQR\n"
            "file, which may be gzipped; - is standard input. Without -o, prints a summary.",
        .own = own,
        .options = &run.options,
        .wanted_operands = 1,
    };
    flags_parse(argc, argv, &run.line);
    if (!check_arguments(&run))
        return EXIT_USAGE;

    bool is_done = prepare(&run) && evaluate_frames(&run);
    progress_erase();
    if (run.output)
        is_done = output_close(run.output, is_done);
    if (is_done && run.output)
        summary_say_written(&run.facts, run.connection, run.output_path);
    else if (is_done)
        summary_print_run(&run.facts, run.connection);

    coulomb_disconnect(run.connection);
    pair_file_free(&run.pairs);
    type_file_free(&run.types);
    xyz_free(&run.frames[0]);
    xyz_free(&run.frames[1]);
    text_close(&run.input);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
