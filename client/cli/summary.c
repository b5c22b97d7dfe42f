#include "client/cli/summary.h"

#include "client/cli/result_columns.h"

#include <math.h>
#include <string.h>

static double rms_force(const xyz_frame *frame, const xyz_results *results) {
    const double *forces = results->arrays->forces;
    double squares = 0;
    for (size_t k = 0; k < 3 * frame->atoms; k++)
        squares += forces[k] * forces[k];
    return frame->atoms ? sqrt(squares / (double)frame->atoms) : 0;
}

static double pressure(const xyz_frame *frame, const xyz_results *results) {
    const double *c = frame->header.cell, *virial = results->totals->virial;
    const double volume = c[0] * (c[4] * c[8] - c[5] * c[7]) - c[1] * (c[3] * c[8] - c[5] * c[6]) +
                          c[2] * (c[3] * c[7] - c[4] * c[6]);
    return (virial[0] + virial[4] + virial[8]) / (3 * fabs(volume)) * results->units->bars;
}

static const char *boundary_name(int32_t boundary) {
    static const char *const by_open_axes[] = {"periodic", "slab", "wire", "open"};
    return by_open_axes[__builtin_popcount((unsigned)boundary)];
}

/* As in ", with widths and dipoles". It lasts until the next call. */
static const char *sources_text(uint32_t roles) {
    static char text[64];
    char *end = text;
    *end = '\0';
    roles &= XYZ_SOURCES;
    for (int role = XYZ_WIDTH; roles; role++)
        if (roles & XYZ_BIT(role)) {
            roles &= ~XYZ_BIT(role);
            end = stpcpy(end, end == text ? ", with " : roles ? ", " : " and ");
            end = stpcpy(stpcpy(end, xyz_roles[role].name), "s");
        }
    return text;
}

static double without_rounding(double charge) {
    return round(charge * 1e9) / 1e9 + 0.0;
}

/* An electrode's charge is what a capacitor is evaluated for. */
static void print_group_charges(const xyz_frame *frame, const double *solved) {
    enum { MOST_SHOWN = 8 };
    double totals[MOST_SHOWN] = {0};
    int count = 0;
    for (size_t i = 0; i < frame->atoms; i++) {
        const int group = (int)frame->values[XYZ_GROUP][i];
        count = group < count ? count : group + 1;
        if (group >= 0 && group < MOST_SHOWN)
            totals[group] += solved[i];
    }
    for (int group = 0; group < count && group < MOST_SHOWN; group++)
        printf("group %d          charge %.9g e\n", group, without_rounding(totals[group]));
    if (count > MOST_SHOWN)
        printf("groups %d to %d: see the column solved_charge, with -o\n", MOST_SHOWN, count - 1);
}

void summary_print_frame(const xyz_frame *frame, const xyz_results *results,
                         const coulomb_options *options) {
    const coulomb_result *totals = results->totals;
    const unit_system *units = results->units;
    const double *solved = results->arrays->solved_charges;
    const double *charges = solved ? solved : frame->values[XYZ_CHARGE];
    const bool has_solver = frame->results & (RESULT_SOLVED_CHARGES | RESULT_SOLVED_DIPOLES);
    double net_charge = 0;
    for (size_t i = 0; i < frame->atoms; i++) {
        net_charge += (1 - results->lambda) * charges[i];
        if (results->lambda != 0)
            net_charge += results->lambda * frame->values[XYZ_CHARGE_B][i];
    }
    printf("system           %zu atoms, net charge %.6g e, %s%s\n", frame->atoms,
           without_rounding(net_charge), boundary_name(frame->boundary),
           sources_text(frame->roles));
    printf("energy           %#17.12g%s\n", totals->energy, units->energy);
    printf("  reciprocal     %#17.12g\n", totals->energy_mesh);
    printf("  real pairs     %#17.12g\n", totals->energy_pairs);
    printf("  listed pairs   %#17.12g\n", totals->energy_listed);
    printf("  self           %#17.12g\n", totals->energy_self);
    printf("  background     %#17.12g\n", totals->energy_background);
    if (options->vdw) {
        printf("  LJ pairs       %#17.12g\n", totals->energy_vdw_pairs);
        printf("  LJ listed      %#17.12g\n", totals->energy_vdw_listed);
    }
    if (options->vdw == COULOMB_VDW_PME)
        printf("  LJ mesh        %#17.12g\n", totals->energy_vdw_mesh);
    if (options->tail_correction == COULOMB_ON)
        printf("  LJ tail        %#17.12g\n", totals->energy_vdw_tail);
    if (has_solver) {
        printf("  solver         %#17.12g\n", totals->energy_solver);
        printf("  external field %#17.12g\n", totals->energy_external);
    }
    if (solved && frame->column[XYZ_GROUP] >= 0)
        print_group_charges(frame, solved);
    if (frame->column[XYZ_CHARGE_B] >= 0) {
        printf("state A          %#17.12g%s\n", totals->energy_a, units->energy);
        printf("state B          %#17.12g%s\n", totals->energy_b, units->energy);
        printf("dE/dlambda       %#17.12g%s\n", totals->dedl, units->energy);
    }
    printf("RMS force        %.6g%s\n", rms_force(frame, results), units->force);
    if (frame->boundary == COULOMB_BOUNDARY_PERIODIC)
        printf("virial pressure  %.6g%s\n", pressure(frame, results), units->pressure);
}

static void print_title(const char *title, const char *unit, int width) {
    char text[64];
    snprintf(text, sizeof text, *unit ? "%s (%s)" : "%s%s", title, unit + (*unit == ' '));
    printf(" %*s", width + (strstr(text, "Å") != NULL), text); /* which takes two bytes */
}

static void print_heading(const unit_system *units, bool has_states) {
    printf("%6s %9s", "frame", "atoms");
    print_title("energy", units->energy, 19);
    print_title("RMS force", units->force, 24);
    print_title("pressure", units->pressure, 15);
    print_title("error", "", 9);
    if (has_states)
        print_title("dE/dlambda", units->energy, 21);
    putchar('\n');
}

void summary_print_row(long number, const xyz_frame *frame, const xyz_results *results,
                       const coulomb_plan *plan) {
    const bool has_states = frame->column[XYZ_CHARGE_B] >= 0;
    progress_erase();
    if (number == 1)
        print_heading(results->units, has_states);
    printf("%6ld %9zu %#19.12g %24.6g", number, frame->atoms, results->totals->energy,
           rms_force(frame, results));
    if (frame->boundary == COULOMB_BOUNDARY_PERIODIC)
        printf(" %15.6g", pressure(frame, results));
    else
        printf(" %15s", "-");
    if (isnan(plan->measured_error))
        printf(" %9s", "-");
    else
        printf(" %9.1e", plan->measured_error);
    if (has_states)
        printf(" %#21.12g", results->totals->dedl);
    putchar('\n');
}

static void print_long_range(const run_facts *facts) {
    const coulomb_plan *plan = &facts->plan;
    const unit_system *units = &facts->units;
    printf("method           %s, ", coulomb_value_name("method", plan->method));
    if (plan->order)
        printf("order %d%s, grid %dx%dx%d, ", plan->order,
               plan->differentiation == COULOMB_DIFFERENTIATION_IK ? " (ik)" : "", plan->grid[0],
               plan->grid[1], plan->grid[2]);
    if (plan->method == COULOMB_METHOD_EWALD)
        printf("%d wave vectors, ", plan->modes);
    if (plan->alpha != 0)
        printf("cutoff %.6g%s, alpha %.6g%s, ", plan->cutoff, units->length, plan->alpha,
               units->per_length);
    if (plan->bandwidth != 0)
        printf("cutoff %.6g%s, bandwidth %.4g, ", plan->cutoff, units->length, plan->bandwidth);
    printf("%s precision%s\n", coulomb_value_name("precision", plan->precision),
           facts->frames > 1 ? " (last frame)" : "");
    if (isnan(facts->worst_error))
        printf("measured error   none: a tighter sum is past the limits");
    else
        printf("measured error   %.2e of the RMS force%s", facts->worst_error,
               facts->frames > 1 ? " at worst" : "");
    if (plan->tolerance == 0)
        printf(" (no tolerance: alpha, grid and order were given)\n");
    else
        printf(" (tolerance %g)\n", plan->tolerance);
}

void summary_print_run(const run_facts *facts, const coulomb_connection *connection) {
    const coulomb_plan *plan = &facts->plan;
    const unit_system *units = &facts->units;
    const coulomb_server_info server = server_of(connection);
    const char *precision = coulomb_value_name("precision", plan->precision);
    if (plan->alpha != 0 || plan->bandwidth != 0 || plan->method == COULOMB_METHOD_DIRECT)
        print_long_range(facts);
    else if (plan->method)
        printf("method           %s at %.6g%s, %s precision\n",
               coulomb_value_name("method", plan->method), plan->cutoff, units->length, precision);
    else
        printf("method           Lennard-Jones alone, %s precision\n", precision);
    if (plan->vdw_order)
        printf("LJ mesh          order %d, grid %dx%dx%d, reach %.6g%s, alpha %.6g%s; measured "
               "error %.2e (tolerance %g)\n",
               plan->vdw_order, plan->vdw_grid[0], plan->vdw_grid[1], plan->vdw_grid[2],
               plan->vdw_reach, units->length, plan->vdw_alpha, units->per_length,
               facts->worst_vdw_error, plan->vdw_tolerance);
    printf("back end         %s (%s) at %s\n", coulomb_value_name("backend", server.backend),
           server.device, coulomb_endpoint(connection));
    printf("time             %.3f ms a frame, after %.1f ms to choose and check parameters\n",
           1e3 * facts->step_seconds / (double)facts->frames, 1e3 * facts->planning_seconds);
}

void summary_say_written(const run_facts *facts, const coulomb_connection *connection,
                         const char *path) {
    const coulomb_server_info server = server_of(connection);
    const double error =
        fmax(facts->worst_error, facts->plan.vdw_order ? facts->worst_vdw_error : NAN);
    char measured[40] = "";
    if (!isnan(error))
        snprintf(measured, sizeof measured, "; measured error %.1e", error);
    say("wrote %ld frame%s to %s; %s%s%s; back end %s (%s)", facts->frames,
        facts->frames == 1 ? "" : "s", path,
        facts->has_mixed_boundaries ? "mixed boundaries" : boundary_name(facts->boundary),
        sources_text(facts->sources), measured, coulomb_value_name("backend", server.backend),
        server.device);
}
