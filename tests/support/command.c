#include "tests/support/command.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sample ions;
outputs exact;
const char *input_stream, *error_stream = "err";

pid_t launch(const char *words) {
    char line[sizeof world.build + 512], *arguments[32], *state = NULL;
    const int skipped = snprintf(line, sizeof line, "%s/", world.build);
    snprintf(line + skipped, sizeof line - (size_t)skipped, "%s", words);
    strtok_r(line + skipped, " ", &state);
    arguments[0] = line;
    for (int i = 1; (arguments[i] = strtok_r(NULL, " ", &state)); i++) {
    }
    const pid_t child = fork();
    if (child == 0) {
        dup2(open("out", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
        dup2(open(error_stream, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600), STDERR_FILENO);
        if (input_stream)
            dup2(open(input_stream, O_RDONLY), STDIN_FILENO);
        setenv("COULOMB_SERVER", world.endpoint, 1);
        execv(line, arguments);
        _exit(127);
    }
    return child;
}

int run(const char *words) {
    return stop_process(launch(words), 0);
}

void make_clean_sample(void) {
    sample_cube(&ions, 5);
    ions.coulomb_constant = 14.399645478;
    sample_add(&ions, 0, 0, 0, 0.5);
    sample_add(&ions, 1, 2, 0.5, -0.5);
}

const char *assert_energy_with(const coulomb_options *options, const char *text) {
    const char *key = strstr(text, " energy=");
    assert_non_null(key);
    direct_answer(&ions, options, &exact);
    assert_at_most(fabs(strtod(key + strlen(" energy="), NULL) - exact.totals.energy), 1e-7);
    return key + 1;
}

const char *assert_energy(const char *text) {
    return assert_energy_with(OPTIONS(.vdw = COULOMB_VDW_NONE), text);
}

void assert_refused(const char *file, const char *words, const char *cause) {
    if (file)
        write_file("in.xyz", file);
    write_file("kept.xyz", "precious");
    char command[256];
    snprintf(command, sizeof command, "bin/coulomb eval in.xyz -o kept.xyz %s", words);
    assert_in_range(run(command), 1, 2);
    assert_contains(read_file("err"), cause);
    assert_string_equal(read_file("kept.xyz"), "precious");
    glob_t drafts;
    assert_int_equal(glob(".coulomb-*", 0, NULL, &drafts), GLOB_NOMATCH);
}

void assert_key(const char *key, double value) {
    const char *text = read_file("out");
    assert_contains(text, key);
    assert_at_most(fabs(strtod(strstr(text, key) + strlen(key), NULL) - value), 1e-7);
}
