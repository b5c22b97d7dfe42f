/* Runs the build's programs as a user does, against the suite's daemon. */
#ifndef TESTS_COMMAND_H
#define TESTS_COMMAND_H

#include "tests/support/compare.h"

#define CELL "Lattice=\"5 0 0 0 5 0 0 0 5\" "
#define COLUMNS "Properties=species:S:1:pos:R:3:charge:R:1"
#define ATOMS "Na 0 0 0 0.5\nCl 1 2 0.5 -0.5\n"
#define CLEAN "2\n" CELL COLUMNS " pbc=\"T T T\"\n" ATOMS

/* What the input is meant to hold, and the direct sum's latest answer for it. */
extern sample ions;
extern outputs exact;

/* Makes ions what CLEAN holds. */
void make_clean_sample(void);

/* These take a program and its arguments as words. Its output goes to the file out. */
pid_t launch(const char *words);
int run(const char *words);

/* Their files: at first none, and err. */
extern const char *input_stream, *error_stream;

/* These check the next energy in an output against the ions', and return what follows it. */
const char *assert_energy(const char *text);
const char *assert_energy_with(const coulomb_options *options, const char *text);

/* Checks the number that follows the key in the file out. */
void assert_key(const char *key, double value);

/* Evaluating in.xyz must fail by this cause, and leave the output alone. Unless file is NULL, it is
 * first written there. */
void assert_refused(const char *file, const char *words, const char *cause);

#endif
