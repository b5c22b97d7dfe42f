/* `coulomb eval` with further sources, further outputs and solvers. */
#include "protocol/model/arrays.h"
#include "tests/support/command.h"
#include "tests/support/full_sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SITES = 12 };

#define TOLERANCE 1e-6
#define EVAL "bin/coulomb eval in.xyz -o result.xyz --tolerance 1e-6 "
#define OUTPUTS " --outputs fields,field-gradients,atom-energies,atom-virials"

static multipole_sample sites;

static void write_numbers(FILE *out, const double *numbers, int count) {
    for (int k = 0; k < count; k++)
        fprintf(out, " %.17g", numbers[k]);
}

static void write_frame(const char *mode) {
    const struct {
        const char *name;
        const double *values;
        unsigned needs;
        int width;
    } columns[] = {{"quadrupole", sites.quadrupoles, HAS_QUADRUPOLES, 9},
                   {"pos", sites.base.positions, 0, 3},
                   {"Width", sites.widths, HAS_WIDTHS, 1},
                   {"charge", sites.base.charges, 0, 1},
                   {"dipole", sites.dipoles, HAS_DIPOLES, 3},
                   {"hardness", sites.hardnesses, HAS_HARDNESSES, 1},
                   {"electronegativity", sites.electronegativities, HAS_HARDNESSES, 1},
                   {"polarizability", sites.polarizabilities, HAS_POLARIZABILITIES, 1}};
    const size_t count = sizeof columns / sizeof *columns;
    const int32_t open = sites.base.boundary;
    FILE *out = fopen("in.xyz", mode);
    assert_non_null(out);
    fprintf(out, "%d\nLattice=\"", sites.base.atoms);
    write_numbers(out, sites.base.cell, 9);
    fprintf(out, "\" pbc=\"%d %d %d\" Properties=species:S:1%s", !(open & 1), !(open & 2),
            !(open & 4), sites.has & HAS_GROUPS ? ":group:I:1" : "");
    for (size_t c = 0; c < count; c++)
        if (!(columns[c].needs & ~sites.has))
            fprintf(out, ":%s:R:%d", columns[c].name, columns[c].width);
    for (int i = 0; i < sites.base.atoms; i++) {
        fputs("\nX", out);
        if (sites.has & HAS_GROUPS)
            fprintf(out, " %d", sites.groups[i]);
        for (size_t c = 0; c < count; c++)
            if (!(columns[c].needs & ~sites.has))
                write_numbers(out, columns[c].values + i * columns[c].width, columns[c].width);
    }
    fputc('\n', out);
    assert_int_equal(fclose(out), 0);
}

static double *target_of(const char *column, multipole_outputs *got) {
    const struct {
        const char *name;
        double *values;
    } targets[] = {{"forces", got->base.forces},
                   {"potential", got->base.potentials},
                   {"field", got->atoms.fields},
                   {"field_gradient", got->field_gradients},
                   {"width_derivative", got->width_derivatives},
                   {"energies", got->atoms.energies},
                   {"virials", got->atoms.virials},
                   {"solved_charge", got->charges},
                   {"solved_dipole", got->dipoles}};
    for (size_t t = 0; t < sizeof targets / sizeof *targets; t++)
        if (strcmp(column, targets[t].name) == 0)
            return targets[t].values;
    return NULL;
}

/* Zeros if the line lacks the key. */
static void read_key(const char *line, const char *key, double *out, int count) {
    char *rest = strstr(line, key);
    if (rest)
        rest += strlen(key);
    for (int k = 0; k < count; k++)
        out[k] = rest ? strtod(rest, &rest) : 0;
}

static void read_row(const char *properties, char *row, int atom, multipole_outputs *got) {
    char name[32], *state = NULL;
    int used = 0;
    for (; sscanf(properties, "%31[^:]:%*c:%n", name, &used) == 1; properties++) {
        double *target = target_of(name, got);
        const int width = (int)strtol(properties + used, (char **)&properties, 10);
        for (int k = 0; k < width; k++, row = NULL) {
            const char *word = strtok_r(row, " \n", &state);
            assert_non_null(word);
            if (target)
                target[atom * width + k] = strtod(word, NULL);
        }
        if (*properties != ':')
            break;
    }
    assert_null(strtok_r(row, " \n", &state));
}

static void assert_next_frame_is_right(FILE *in) {
    static multipole_outputs got, wanted;
    char header[2048], row[2048];
    memset(&got, 0, sizeof got);
    assert_true(fgets(row, sizeof row, in) && fgets(header, sizeof header, in));
    coulomb_result *totals = &got.base.totals;
    read_key(header, " energy=", &totals->energy, 1);
    read_key(header, " virial=\"", totals->virial, 9);
    read_key(header, " energy_solver=", &totals->energy_solver, 1);
    read_key(header, " energy_external=", &totals->energy_external, 1);
    /* The file does not have the other terms apart. */
    totals->energy_mesh = totals->energy - totals->energy_solver - totals->energy_external;
    for (int i = 0; i < sites.base.atoms; i++) {
        assert_non_null(fgets(row, sizeof row, in));
        read_row(strstr(header, "Properties=") + strlen("Properties="), row, i, &got);
    }
    direct_multipoles(&sites, OPTIONS(), &wanted);
    assert_multipoles_agree(&sites, &got, &wanted, TOLERANCE);
}

static FILE *results_with(const char *flags) {
    char command[512];
    snprintf(command, sizeof command, EVAL "%s", flags);
    if (run(command) != 0)
        fail_msg("%s", read_file("err"));
    FILE *in = fopen("result.xyz", "r");
    assert_non_null(in);
    return in;
}

static void assert_evaluates_right(const char *flags) {
    FILE *in = results_with(flags);
    assert_next_frame_is_right(in);
    fclose(in);
}

static void make_frame(unsigned seed) {
    static const int32_t boundaries[] = {COULOMB_BOUNDARY_PERIODIC, COULOMB_BOUNDARY_WIRE_B,
                                         COULOMB_BOUNDARY_OPEN, COULOMB_BOUNDARY_SLAB_C};
    name_case("frame %u", seed);
    seed_random(seed);
    multipoles_start(&sites, SITES, boundaries[seed / 2 % 4]);
    multipoles_give(&sites, seed / 2); /* so that every second frame keeps its system */
    sites.outputs &= ~COULOMB_OUTPUT_WIDTH_DERIVATIVES;
}

TEST(each_frame_has_the_sources_and_the_boundary_of_its_own_lines) {
    enum { FRAMES = 2 * (HAS_ALL_SOURCES + 1) };
    for (unsigned f = 0; f < FRAMES; f++) {
        make_frame(f);
        write_frame(f ? "a" : "w");
    }
    FILE *in = results_with(OUTPUTS);
    assert_contains(read_file("err"), "mixed boundaries, with widths, dipoles and quadrupoles;");
    for (unsigned f = 0; f < FRAMES; f++) {
        make_frame(f);
        assert_next_frame_is_right(in);
    }
    fclose(in);
}

TEST(the_flag_chooses_among_the_sources) {
    make_full_sample(&sites, SITES, 0);
    write_frame("w");
    assert_evaluates_right(OUTPUTS ",width-derivatives");
    sites.outputs = 0;
    sites.has = HAS_WIDTHS | HAS_QUADRUPOLES;
    memset(sites.dipoles, 0, sizeof sites.dipoles);
    assert_evaluates_right("--sources quadrupole,width");

    make_clean_sample();
    write_file("in.xyz", "2\n" CELL COLUMNS ":width:S:2\nNa 0 0 0 0.5 a b\nCl 1 2 0.5 -0.5 c d\n");
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --tolerance 1e-9 --sources none"), 0);
    assert_contains(assert_energy(read_file("out")), "Cl 1 2 0.5 -0.5 c d ");
}

TEST(a_chain_of_ions_has_its_madelung_energy) {
    write_file("in.xyz", "2\nLattice=\"0 0 0 0 0 0 0 3 4\" " COLUMNS " pbc=\"F F T\"\n"
                         "Na 0 0 0 1\nCl 0 1.5 2 -1\n");
    assert_int_equal(run("bin/coulomb eval in.xyz --tolerance 1e-9"), 0);
    assert_key("energy ", -2 * log(2) * COULOMB_CONSTANT_EV_ANGSTROM / 2.5);
    assert_contains(read_file("out"), ", wire\n");
    assert_null(strstr(read_file("out"), "pressure"));
}

TEST(charges_are_equilibrated_at_a_total_or_none) {
    multipoles_start(&sites, SITES, COULOMB_BOUNDARY_OPEN);
    multipoles_give_widths(&sites, 0.8);
    give_solver(&sites, EQUILIBRATES);
    write_frame("w");
    assert_evaluates_right("--equilibrate --total-charge free");
    give_total(&sites, -1);
    assert_evaluates_right("--equilibrate --total-charge -1");
    give_total(&sites, 0);
    assert_evaluates_right("--equilibrate");
}

static void make_groups(unsigned frame) {
    seed_random(frame);
    make_full_sample(&sites, SITES, EQUILIBRATES);
    sites.group_charges[0] = 0.25;
    memcpy(sites.group_potentials, (double[]){1, -2, 3}, 3 * sizeof(double));
    memcpy(sites.external_field, (double[]){0.1, 0, -0.3}, 3 * sizeof(double));
    if (frame == 2)
        vary_inputs(&sites, ARRAY_BIT(ARRAY_GROUPS));
}

TEST(groups_have_their_totals_and_potentials_in_every_frame) {
    for (unsigned f = 0; f < 3; f++) {
        make_groups(f);
        write_frame(f ? "a" : "w");
    }
    FILE *in = results_with("--equilibrate --total-charge 0.5 --group-charges 0.25,free,free "
                            "--group-potentials 1,-2,3 --external-field 0.1,0,-0.3" OUTPUTS
                            ",width-derivatives");
    for (unsigned f = 0; f < 3; f++) {
        make_groups(f);
        assert_next_frame_is_right(in);
    }
    fclose(in);
}

TEST(dipoles_are_induced) {
    make_full_sample(&sites, SITES, POLARISES);
    memcpy(sites.external_field, (double[]){0, 0.2, 0}, 3 * sizeof(double));
    write_frame("w");
    assert_evaluates_right("--polarize --external-field 0,0.2,0" OUTPUTS ",width-derivatives");
    assert_refused(NULL, "--polarize --max-iterations 1", "too many iterations");
}

#define SITE_COLUMNS "2\nProperties=species:S:1:pos:R:3"
#define ELECTRODES(first, second)                                                                  \
    SITE_COLUMNS ":electronegativity:R:1:hardness:R:1:group:I:1\n"                                 \
                 "Pt 0 0 0 0 2 " first "\nPt 0 0 3 0 2 " second "\n"

/* With charges q and -q, the energy is q^2 (hardness - 1/3) - voltage q. */
TEST(a_capacitor_needs_no_charges_and_its_summary_has_the_electrodes) {
    write_file("in.xyz", "0\n\n" ELECTRODES("0", "1"));
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --coulomb-constant 1 --tolerance 1e-9 "
                         "--equilibrate --group-potentials 2,0"),
                     0);
    write_file("in.xyz", ELECTRODES("0", "1"));
    assert_int_equal(run("bin/coulomb eval in.xyz --coulomb-constant 1 --tolerance 1e-9 "
                         "--equilibrate --group-potentials 2,0"),
                     0);
    assert_contains(read_file("out"), "net charge 0 e");
    assert_key("energy ", -0.6);
    assert_key("  solver ", 2 * 0.36 - 1.2);
    assert_key("group 0          charge", 0.6);
    assert_key("group 1          charge", -0.6);
}

TEST(solved_charges_can_be_read_back_and_zeros_beside_them_are_not_taken) {
    write_file("in.xyz", SITE_COLUMNS ":initial_charges:R:1:electronegativity:R:1:hardness:R:1\n"
                                      "Na 0 0 0 0 -1 2\nCl 0 0 3 0 1 2\n");
    for (int pass = 0; pass < 2; pass++)
        assert_int_equal(run("bin/coulomb eval in.xyz -o in.xyz --coulomb-constant 1 --equilibrate "
                             "--tolerance 1e-9"),
                         0);
    assert_contains(read_file("in.xyz"),
                    "hardness:R:1:forces:R:3:potential:R:1:solved_charge:R:1 ");
    assert_refused(NULL, "", "--charge-column solved_charge,");
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --coulomb-constant 1 --tolerance 1e-9 "
                         "--charge-column solved_charge"),
                     0);
    assert_key(" energy=", -0.36 / 3);
    assert_null(strstr(read_file("out"), "energy_solver"));
}

TEST(dipoles_need_no_charges_beside_them) {
    write_file("in.xyz", SITE_COLUMNS ":charge:R:1:dipole:R:3:vx:R:1\n"
                                      "X 0 0 0 0 0 0 1 1\nX 0 0 2 0 0 0 1 -1\n");
    assert_int_equal(run("bin/coulomb eval in.xyz --coulomb-constant 1 --tolerance 1e-9"), 0);
    assert_contains(read_file("out"), "open, with dipoles\n");
    assert_key("energy ", -2.0 / 8);
}

TEST(dipoles_that_ase_has_moved_to_a_key_are_mentioned) {
    write_file("in.xyz", "2\n" CELL COLUMNS " dipole=\"_JSON [[0, 0, 1], [0, 1, 0]]\"\n" ATOMS);
    assert_int_equal(run("bin/coulomb eval in.xyz"), 0);
    assert_contains(read_file("err"), "the key 'dipole' is not used");
    write_file("in.xyz", "2\n" CELL COLUMNS " dipole=\"0 1 1\"\n" ATOMS);
    assert_int_equal(run("bin/coulomb eval in.xyz"), 0);
    assert_string_equal(read_file("err"), "");
}

TEST(the_users_own_columns_stay_and_earlier_results_go) {
    make_clean_sample();
    write_file("in.xyz", "2\n" CELL COLUMNS ":field:S:1:group:S:1:hardness:R:1:dipoles:R:1\n"
                         "Na 0 0 0 0.5 a b 1 2\nCl 1 2 0.5 -0.5 c d 3 4\n");
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --tolerance 1e-9"), 0);
    assert_contains(assert_energy(read_file("out")), "Cl 1 2 0.5 -0.5 c d 3 4 ");
    assert_contains(read_file("err"), "'hardness' is not used; that needs --equilibrate");
    assert_contains(read_file("err"), "'dipoles' is not used; that needs the name 'dipole'");

    assert_int_equal(run("bin/coulomb eval in.xyz -o in.xyz --outputs atom-virials,fields"), 0);
    assert_contains(read_file("in.xyz"), COLUMNS ":group:S:1:hardness:R:1:dipoles:R:1:forces:R:3:"
                                                 "potential:R:1:field:R:3:virials:R:9 ");
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --tolerance 1e-9"), 0);
    assert_contains(read_file("out"), ":dipoles:R:1:forces:R:3:potential:R:1 ");
    assert_null(strstr(assert_energy(read_file("out")), "coulomb_outputs"));
}

#define PQR "ATOM 1 NA NA 1 0 0 0 1.0 2\nATOM 2 CL CL 2 0 0 2 -1.0 2\n"

TEST(pqr_gets_further_outputs_too) {
    write_file("in.xyz", PQR);
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --coulomb-constant 1 --tolerance 1e-9 "
                         "--outputs atom-energies"),
                     0);
    assert_contains(read_file("out"), ":potential:R:1:energies:R:1 ");
    assert_at_most(fabs(strtod(strrchr(read_file("out"), ' '), NULL) + 0.25), 1e-8);
}

#define WITH(columns, first, second)                                                               \
    "2\n" CELL COLUMNS columns "\nNa 0 0 0 0.5 " first "\nCl 1 2 0.5 -0.5 " second "\n"
#define NO_MOMENT "0 0 0 0 0 0 0 0 0"

TEST(bad_columns_are_refused_by_cause) {
    const char *cases[][3] = {
        {WITH(":width:R:1", "1", "-1"), "", "frame 1: the width of atom 1 is negative"},
        {WITH(":width:R:1", "1", "1") WITH(":width:R:1", "-1", "1"), "",
         "frame 2: the width of atom 0 is negative"},
        {WITH(":width:R:1", "1", "nan"), "", "the width of atom 1, 'nan', is not a finite"},
        {WITH(":quadrupole:R:9", NO_MOMENT, "1 0 0 0 1 0 0 0 1"), "",
         "quadrupole of atom 1 is not symmetric and traceless"},
        {WITH(":quadrupole:R:9", "0 1 0 0 0 0 0 0 0", NO_MOMENT), "",
         "quadrupole of atom 0 is not symmetric and traceless"},
        {WITH(":quadrupole:R:6", "", ""), "", "'quadrupole' must be 9 wide, not 6; --sources"},
        {WITH(":dipole:R:1", "1", "1"), "", "'dipole' must be 3 wide, not 1"},
        {WITH(":width:R:3", "", ""), "", "'width' must be 1 wide, not 3"},
        {WITH(":width:R:1:charge_b:R:1", "1 0", "1 0"), "--lambda 1", "takes no charges_b"},
        {WITH(":width:R:1", "1", "1"), "--method cutoff --cutoff 2", "'widths'"},
        {WITH(":polarizability:R:1", "1", "-1"), "--polarize", "polarizability of atom 1 is neg"},
        {WITH(":polarizability:R:1", "90", "90"), "--polarize", "polarisation catastrophe"},
        {WITH(":electronegativity:R:1", "1", "1"), "--equilibrate", "no column 'hardness'"},
        {CLEAN, "--polarize", "no column 'polarizability', which --polarize needs"},
        {CLEAN, "--sources dipole", "no column 'dipole', which --sources needs"},
        {CLEAN, "--outputs width-derivatives", "no column 'width'"},
        {ELECTRODES("0", "1"), "--equilibrate", "indefinite"},
        {ELECTRODES("0", "0.5"), "--equilibrate", "the group of atom 1 is 0.5"},
        {ELECTRODES("-2", "0"), "--equilibrate", "the group of atom 0 is -2"},
        {ELECTRODES("0", "1e12"), "--equilibrate", "from 0 to 1, or -1"},
        {ELECTRODES("0", "-1"), "--equilibrate", "atom 1 keeps its charge"},
        {ELECTRODES("0", "1"), "--equilibrate --group-potentials 1", "needs 2 values, not 1"},
        {ELECTRODES("0", "0"), "--equilibrate --group-charges 1,2", "needs 1 value, not 2"},
        {ELECTRODES("0", "1"), "--equilibrate --group-charges 1,2", "total charge contradicts"},
        {WITH(":electronegativity:R:1:hardness:R:1", "1 20", "1 20"),
         "--equilibrate --group-charges 1", "no column 'group'"},
        {WITH(":electronegativity:R:1:hardness:R:1 coulomb_units=real", "1 20", "1 20"),
         "--equilibrate", "give --units kcal/mol-angstrom"},
        {PQR, "--equilibrate", "--equilibrate needs columns of extended XYZ"},
        {PQR, "--polarize", "--polarize needs columns"},
        {PQR, "--sources width", "--sources needs columns"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        name_case("case %zu", c);
        assert_refused(cases[c][0], cases[c][1], cases[c][2]);
    }
}

TEST(bad_flags_are_refused_by_name) {
    const char *cases[][2] = {
        {"--equilibrate --polarize", "one solver"},
        {"--total-charge 1", "--total-charge needs --equilibrate"},
        {"--polarize --group-potentials 1", "--group-potentials needs --equilibrate"},
        {"--external-field 0,0,1", "--external-field needs --equilibrate or --polarize"},
        {"--max-iterations 5", "--max-iterations needs"},
        {"--polarize --external-field 0,1", "3 numbers"},
        {"--equilibrate --total-charge 0,5", "a number or 'free'"},
        {"--equilibrate --group-potentials 1,free", "a number for each group"},
        {"--equilibrate --group-charges 1,,2", "not '1,,2'"},
        {"--outputs fields,torques", "not 'fields,torques'"},
        {"--sources octupole", "not 'octupole'"},
        {"--sources none --outputs width-derivatives", "needs width among the --sources"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        assert_refused(CLEAN, cases[c][0], cases[c][1]);
    assert_int_equal(run("bin/coulomb eval in.xyz --outputs fields"), 2);
    assert_contains(read_file("err"), "--outputs needs -o");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_frame_has_the_sources_and_the_boundary_of_its_own_lines),
        cmocka_unit_test(the_flag_chooses_among_the_sources),
        cmocka_unit_test(a_chain_of_ions_has_its_madelung_energy),
        cmocka_unit_test(charges_are_equilibrated_at_a_total_or_none),
        cmocka_unit_test(groups_have_their_totals_and_potentials_in_every_frame),
        cmocka_unit_test(dipoles_are_induced),
        cmocka_unit_test(a_capacitor_needs_no_charges_and_its_summary_has_the_electrodes),
        cmocka_unit_test(solved_charges_can_be_read_back_and_zeros_beside_them_are_not_taken),
        cmocka_unit_test(dipoles_need_no_charges_beside_them),
        cmocka_unit_test(dipoles_that_ase_has_moved_to_a_key_are_mentioned),
        cmocka_unit_test(the_users_own_columns_stay_and_earlier_results_go),
        cmocka_unit_test(pqr_gets_further_outputs_too),
        cmocka_unit_test(bad_columns_are_refused_by_cause),
        cmocka_unit_test(bad_flags_are_refused_by_name),
    };
    return RUN_SUITE(tests);
}
