/* `coulomb eval` with --units and --coulomb-constant. */
#include "tests/support/command.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PQR "CRYST1 5 5 5 90 90 90\nATOM 1 NA NA 1 0 0 0 0.5 2\nATOM 2 CL CL 2 1 2 0.5 -0.5 2\n"

/* Each unit of energy in eV, and of length in angstrom. */
static const struct {
    const char *name, *short_form, *force;
    double energy, length;
} systems[] = {
    {"eV-angstrom", "Metal", " eV/Å\n", 1, 1},
    {"kcal/mol-angstrom", "real", " kcal/mol/Å\n", 1 / 23.060547831, 1},
    {"kJ/mol-nm", "KJ/MOL-NM", " kJ/mol/nm\n", 1 / 96.485332123, 10},
    {"hartree-bohr", "atomic", " hartree/bohr\n", 27.211386246, 0.5291772109},
};
enum { SYSTEMS = sizeof systems / sizeof *systems };

static void run_in_units(const char *words, const char *units) {
    char command[256];
    snprintf(command, sizeof command, "bin/coulomb eval %s --tolerance 1e-9 --units %s", words,
             units);
    name_case("%s", command);
    assert_int_equal(run(command), 0);
}

static void assert_near(const char *key, double value, double share) {
    const char *text = read_file("out");
    assert_contains(text, key);
    assert_at_most(fabs(strtod(strstr(text, key) + strlen(key), NULL) / value - 1), share);
}

TEST(numbers_in_xyz_are_in_the_chosen_units) {
    make_clean_sample();
    direct_sum(&ions, &exact);
    write_file("in.xyz", CLEAN);
    for (int s = 0; s < SYSTEMS; s++) {
        run_in_units("in.xyz -o -", systems[s].short_form);
        assert_near(" energy=", exact.totals.energy / systems[s].length / systems[s].energy, 1e-8);
        assert_contains(read_file("out"), systems[s].name);
        assert_contains(read_file("out"), "\nCl 1 2 0.5 -0.5 ");
    }
}

TEST(pqr_is_the_same_system_in_any_units) {
    make_clean_sample();
    direct_sum(&ions, &exact);
    const double *f = exact.forces, force = sqrt(f[0] * f[0] + f[1] * f[1] + f[2] * f[2]);
    write_file("in.pqr", PQR);
    for (int s = 0; s < SYSTEMS; s++) {
        const double energy = exact.totals.energy / systems[s].energy;
        run_in_units("in.pqr", systems[s].name);
        assert_near("\nenergy", energy, 1e-8);
        assert_near("RMS force", force * systems[s].length / systems[s].energy, 1e-5);
        assert_near("pressure", exact.totals.energy / (3 * 125) * 1.602176634e6, 1e-5);
        assert_contains(read_file("out"), systems[s].force);

        run_in_units("in.pqr -o result.xyz", systems[s].name);
        run_in_units("result.xyz -o -", systems[s].name);
        assert_near(" energy=", energy, 1e-8);
        assert_near("Lattice=\"", 5 / systems[s].length, 1e-10);
    }
}

TEST(a_cutoff_is_in_the_chosen_length) {
    make_clean_sample();
    direct_answer(&ions, OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 3), &exact);
    write_file("in.pqr", PQR);
    run_in_units("in.pqr --method cutoff --cutoff 0.3 --precision double", "gromacs");
    assert_near("\nenergy", exact.totals.energy / systems[2].energy, 1e-8);
    assert_contains(read_file("out"), "at 0.3 nm");
}

TEST(a_constant_serves_other_units) {
    make_clean_sample();
    ions.coulomb_constant = 2;
    write_file("in.xyz", CLEAN CLEAN);
    assert_int_equal(run("bin/coulomb eval in.xyz -o - --tolerance 1e-9 --coulomb-constant 2"), 0);
    assert_contains(assert_energy(read_file("out")), " coulomb_constant=2 ");
    assert_null(strstr(read_file("out"), "coulomb_units"));
    assert_int_equal(run("bin/coulomb eval in.xyz --coulomb-constant 2"), 0);
    assert_contains(read_file("out"), " energy ");
    assert_null(strstr(read_file("out"), "(eV"));
    assert_null(strstr(read_file("out"), "Å"));
    run_in_units("in.xyz -o - --coulomb-constant 2", "real");
    assert_contains(assert_energy(read_file("out")), "kcal/mol-angstrom coulomb_constant=2 ");
}

TEST(units_that_are_unknown_or_not_the_frames_are_refused) {
    const char *in_nm = "2\n" CELL COLUMNS " coulomb_units=kJ/mol-nm\n" ATOMS;
    const char *in_ev = "1\n" COLUMNS ":sigma:R:1:epsilon:R:1 coulomb_units=eV-angstrom\n"
                        "Ar 0 0 0 0 3.4 0.01\n";
    assert_refused(CLEAN, "--units kJ/mol", "kJ/mol-nm or hartree-bohr, not 'kJ/mol'");
    assert_refused(CLEAN, "--coulomb-constant 0", "positive");
    assert_refused(in_nm, "", "give --units kJ/mol-nm");
    assert_refused("0\ncoulomb_units=furlong\n", "", "furlong");
    assert_refused(in_ev, "--units real --vdw cutoff --vdw-cutoff 9", "give --units eV-angstrom");
    run_in_units("in.xyz -o -", "real");
    assert_null(strstr(read_file("out"), "eV-angstrom"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_in_xyz_are_in_the_chosen_units),
        cmocka_unit_test(pqr_is_the_same_system_in_any_units),
        cmocka_unit_test(a_cutoff_is_in_the_chosen_length),
        cmocka_unit_test(a_constant_serves_other_units),
        cmocka_unit_test(units_that_are_unknown_or_not_the_frames_are_refused),
    };
    return RUN_SUITE(tests);
}
