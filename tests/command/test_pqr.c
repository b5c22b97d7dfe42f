/* `coulomb eval` on PQR. */
#include "tests/support/command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define SODIUM "ATOM      1  NA  NA      1       0.000   0.000   0.000  0.5000 1.8680\n"
#define CHLORIDE "ATOM      2  CL  CL      2       1.000   2.000   0.500 -0.5000 2.4700\n"
#define CUBE "CRYST1    5.000    5.000    5.000  90.00  90.00  90.00 P 1           1\n"
#define EVAL "bin/coulomb eval in.pqr -o - --tolerance 1e-9"

static void make_open_sample(void) {
    make_clean_sample();
    ions.boundary = COULOMB_BOUNDARY_OPEN;
}

/* The output's line for a file of this one atom. */
static const char *row_of(const char *line) {
    name_case("%s", line);
    write_file("in.pqr", line);
    assert_int_equal(run(EVAL), 0);
    return strstr(read_file("out"), "pbc=");
}

TEST(each_writers_line_gives_the_same_atom) {
    const char *lines[] = {
        "ATOM      1  N   LEU    12     -45.751-100.4061004.160 -0.2500 1.8000\n",
        "ATOM      1  N   LEU A  12     -45.751-100.4061004.160 -0.2500 1.8000\nTER\nEND",
        "ATOM      1  N   LEU A1012B    -45.751-100.4061004.160 -0.2500 1.8000\n",
        "ATOM      1  N   LEU 2 -12     -45.751-100.4061004.160 -0.2500  1.8000       N  \n",
        "HETATM10001  N  NLEU    12     -45.751-100.4061004.160-0.25000 1.8000   SEG1 N1+\n",
        "ATOM  *****  N   LEU  ****     -45.751-100.4061004.160 -0.25  1.80\n",
        "ATOM       1  N    LEU    12     -45.751 -100.406 1004.160 -0.2500 1.8000\n",
        "ATOM      1 N    LEUA1012  -45.751 -100.406 1004.160  -0.25   1.80\n",
        "# typed\r\n  atom\t1 N LEU A 12 -4.5751e+1 -1.00406D2 +1004.16 -.25 1.8 # note\r\n",
    };
    for (size_t l = 0; l < sizeof lines / sizeof *lines; l++)
        assert_contains(row_of(lines[l]), "\nN -45.751 -100.406 1004.16 -0.25 1.8 N ");
    assert_contains(row_of("ATOM 1 I ION 1 0 0 0 1 3"), "\nI 0 0 0 1 3 I ");
    assert_contains(row_of("ATOM 1 C BIG 1 1.0 2.0 3.0  0.500110.0000"), " 3 0.5001 10 C ");
    assert_contains(row_of("ATOM      1  I   ION     1       0.000   0.000   0.000  1.00  3.00"),
                    " 0 1 3 I ");
}

TEST(names_give_species) {
    const char *atoms[][3] = {{"CA ALA", "", "C"},   {"CA CA", "", "Ca"},    {"CA LIG", "CA", "Ca"},
                              {"NA HEM", "", "N"},   {"Na+ Na+", "", "Na"},  {"ZN ZN2", "", "Zn"},
                              {"SOD SOD", "", "Na"}, {"CAL LIG", "", "C"},   {"1HG2 THR", "", "H"},
                              {"HG SER", "", "H"},   {"FE HEM", "", "Fe"},   {"CL1 LIG", "", "Cl"},
                              {"MW SOL", "", "X"},   {"EPW WAT", "EP", "X"}, {"O5' DA", "", "O"},
                              {"HD11NLEU", "", "H"}, {"CD CDL", "", "C"},    {"NA NAD", "N", "N"}};
    enum { COUNT = sizeof atoms / sizeof *atoms };
    char text[COUNT * 64], *end = text, row[32];
    for (int i = 0; i < COUNT; i++)
        end += sprintf(end, "ATOM 1 %s 1 %d.5 0 0 0.1 1 %s\n", atoms[i][0], i, atoms[i][1]);
    write_file("in.pqr", text);
    assert_int_equal(run(EVAL), 0);
    for (int i = 0; i < COUNT; i++) {
        snprintf(row, sizeof row, "\n%s %d.5 ", atoms[i][2], i);
        assert_contains(read_file("out"), row);
    }
}

TEST(only_a_real_cell_makes_it_periodic) {
    const char *open[] = {SODIUM CHLORIDE,
                          "CRYST1 1.000 1.000 1.000 90 90 90 P 1\n" SODIUM CHLORIDE,
                          "REMARK \xc5ngstr\xf6m\nCRYST1 0 0 0 0 0 0\n" SODIUM "TER\n" CHLORIDE};
    make_open_sample();
    for (size_t f = 0; f < sizeof open / sizeof *open; f++) {
        write_file("in.pqr", open[f]);
        assert_int_equal(run(EVAL), 0);
        assert_contains(assert_energy(read_file("out")), "pbc=\"F F F\"");
    }
    make_clean_sample();
    write_file("in.pqr", CUBE SODIUM CHLORIDE);
    assert_int_equal(run(EVAL), 0);
    assert_contains(assert_energy(read_file("out")), "pbc=\"T T T\"");
    assert_null(strstr(read_file("err"), "space group"));
    assert_int_equal(rename("out", "again.xyz"), 0);
    assert_int_equal(run("bin/coulomb eval again.xyz -o - --tolerance 1e-9"), 0);
    assert_energy(read_file("out"));
}

TEST(a_skewed_cell_has_its_edges_and_angles) {
    const double degrees = 180 / M_PI, c = sqrt(41);
    char text[512];
    make_clean_sample();
    memcpy(ions.cell, (double[]){6, 0, 0, 3, 4, 0, -1, 2, 6}, sizeof ions.cell);
    snprintf(text, sizeof text, "CRYST1 6 5 %.12f %.12f %.12f %.12f\n" SODIUM CHLORIDE, c,
             degrees * acos(1 / c), degrees * acos(-1 / c), degrees * acos(0.6));
    write_file("in.pqr", text);
    assert_int_equal(run(EVAL), 0);
    assert_energy(read_file("out"));

    write_file("in.pqr",
               "CRYST1    5.000    5.000    5.000  90.00  90.00  90.00 P 21 21 21    4\n" SODIUM);
    assert_int_equal(run(EVAL), 0);
    assert_contains(read_file("err"), "space group, P 21 21 21, is not applied");
}

TEST(models_are_frames_and_keep_the_last_cell) {
    write_file("in.pqr", CUBE "MODEL        1\n" SODIUM CHLORIDE "TER\nENDMDL\nMODEL 2\n" SODIUM
                              "ENDMDL\nCRYST1 9 9 9 90 90 90\nMODEL 3\n" SODIUM "ENDMDL\nEND\n");
    assert_int_equal(run(EVAL), 0);
    assert_contains(read_file("err"), "3 frames");
    make_clean_sample();
    const char *rest = assert_energy(read_file("out"));
    ions.atoms = 1;
    rest = assert_energy(rest);
    ions.cell[0] = ions.cell[4] = ions.cell[8] = 9;
    assert_energy(rest);

    write_file("in.pqr", SODIUM "END\nMODEL 2\n" SODIUM CHLORIDE "END\nENDMDL\n");
    assert_int_equal(run(EVAL), 0);
    assert_contains(read_file("err"), "2 frames");
    make_open_sample();
    assert_energy(strstr(read_file("out"), "\n2\n"));
}

TEST(pairs_count_atoms_in_the_order_of_the_file) {
    make_open_sample();
    sample_list(&ions, 0, 1, 0.5);
    write_file("in.pqr", CHLORIDE SODIUM);
    write_file("pairs", "0 1 0.5 0\n");
    assert_int_equal(run(EVAL " --pairs pairs"), 0);
    assert_energy(read_file("out"));
}

TEST(what_could_be_misread_is_refused_by_cause) {
    const char *cases[][2] = {
        {"REMARK only\nEND\n", "no atom"},
        {SODIUM "ATOM      2  CL  CL      2       1.000   2.000   0.500  0.5", ":2: the atom's"},
        {"ATOM      2  CL  CL  A   2       1.000   2.000   0.500  0.5000\n", "too few"},
        {"ATOM      2  CL  CL  1   2       1.000   2.000   0.500  0.5000\n", "too few"},
        {"ATOM      2  OH2 TIP3    2       1.000   2.000   0.500  0.5000\n", "too few"},
        {"ATOM 2 CL CL 2 1.0 2.0 0.5 1.00 20.00 -0.5 2.4\n", "too many"},
        {"ATOM 2 CL CL 2 1.0 2.0 0.5 -0.5 2.4 17\n", "too many"},
        {"ATOM 2 CL CL 2 1.0 2.0 0.5 2.4 -0.5\n", "negative"},
        {"ATOM 2 CL CL 2 1,0 2,0 0,5 -0,5 2,4\n", "with a point"},
        {"ATOM 2 CL CL 2 1.0 2.0 0.5 nan 2.4\n", "the charge, 'nan'"},
        {"ATOM 2 CL CL 2 1.0 ******** 0.5 1 2.4\n", "the y, '********'"},
        {"ATOM 2 CL CL 2 -1000.121234.567 0.5 1 2.4\n", "not a finite number"},
        {"ATOM      1  N   LEU A  12      45.751 100.406   4.160  1.00 20.00           N\n", "PDB"},
        {SODIUM "ATM 2 CL CL 2 1.0 2.0 0.5 -0.5 2.4\n", "'ATM' is no record"},
        {SODIUM "END\n" CHLORIDE, "atoms follow END"},
        {"MODEL 1\n" SODIUM "MODEL 2\n" SODIUM, "no ENDMDL"},
        {"MODEL 1\n" SODIUM "ENDMDL\nMODEL 2\n" SODIUM, "truncated"},
        {SODIUM "END\nMODEL 2\n" SODIUM, "truncated"},
        {"MODEL 1\nENDMDL\n", "no atoms"},
        {CUBE SODIUM CUBE SODIUM, "twice"},
        {"CRYST1 5 5 5\n" SODIUM, "truncated"},
        {"CRYST1 5 5 5 120 120 120\n" SODIUM, "no cell"},
        {"CRYST1 5 5 0 90 90 90\n" SODIUM, "no cell"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        name_case("%s", cases[c][0]);
        assert_refused(cases[c][0], "", cases[c][1]);
    }
    assert_refused(SODIUM, "--vdw cutoff --vdw-cutoff 5", "--vdw needs columns");
    assert_refused(SODIUM, "--lambda 0", "--lambda needs columns");
    assert_refused(SODIUM, "--charge-column q", "--charge-column needs columns");
    assert_refused(SODIUM, "-o result.PQR", "extended XYZ");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_writers_line_gives_the_same_atom),
        cmocka_unit_test(names_give_species),
        cmocka_unit_test(only_a_real_cell_makes_it_periodic),
        cmocka_unit_test(a_skewed_cell_has_its_edges_and_angles),
        cmocka_unit_test(models_are_frames_and_keep_the_last_cell),
        cmocka_unit_test(pairs_count_atoms_in_the_order_of_the_file),
        cmocka_unit_test(what_could_be_misread_is_refused_by_cause),
    };
    return RUN_SUITE(tests);
}
