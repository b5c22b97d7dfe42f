/* coulomb-bench: one JSON line for each system and way of stepping. docs/performance.md has the
 * rules. */
#include "client/cli/flags.h"
#include "tests/bench/batch.h"
#include "tests/bench/measure.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct preset {
    const char *name;
    bool has_small_seed;
    int copies[3];
    int mesh_only_grid[3];
} preset;

static const preset presets[] = {
    {"w3k", false, {1, 1, 1}, {28, 28, 28}},    {"w24k", false, {2, 2, 2}, {56, 56, 56}},
    {"w96k", true, {4, 4, 4}, {84, 84, 84}},    {"w240k", false, {4, 4, 5}, {112, 112, 140}},
    {"w1m", false, {7, 7, 7}, {180, 180, 180}},
};

static const variant variants[] = {
    {"in-place", COULOMB_FLOAT32, .is_in_place = true},
    {"streamed", COULOMB_FLOAT32, .is_in_place = true, .is_streamed = true},
    {"own-double", COULOMB_FLOAT64, .is_in_place = false},
    {"energy-virial", COULOMB_FLOAT32, .is_in_place = true, .flags = COULOMB_STEP_ENERGY},
    {"changing-cell", COULOMB_FLOAT32, .is_in_place = true, .changes_cell = true},
};

enum { PRESETS = sizeof presets / sizeof *presets, VARIANTS = sizeof variants / sizeof *variants };

typedef struct benchmark {
    const char *seed_path, *mesh_only, *batch;
    unsigned chosen_presets, chosen_variants;
    double seconds;
    coulomb_options options;
    coulomb_connection *connection;
    trajectory seeds[2];
} benchmark;

static const char *preset_name(int index) {
    return index < PRESETS ? presets[index].name : NULL;
}

static const char *variant_name(int index) {
    return index < VARIANTS ? variants[index].name : NULL;
}

/* The names in a list, as bits. Ends the program at one that is unknown. */
static unsigned choose(const char *list, const char *(*name_of)(int)) {
    unsigned chosen = 0;
    do {
        const size_t length = strcspn(list, ",");
        int i = 0;
        while (name_of(i) &&
               (strlen(name_of(i)) != length || memcmp(name_of(i), list, length) != 0))
            i++;
        if (!name_of(i)) {
            say("'%.*s' is not supported; see --help", (int)length, list);
            exit(EXIT_USAGE);
        }
        chosen |= 1U << i;
        list += length;
    } while (*list++ == ',');
    return chosen;
}

static bool load_seed(benchmark *self, bool is_small, trajectory *seed) {
    char program[PATH_MAX], shipped[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return COMPLAIN("cannot find the program's own file");
    snprintf(shipped, sizeof shipped, "%s/%s/water%d.xyz", dirname(program), DATA_FROM_PROGRAM,
             is_small ? 500 : 1000);
    return trajectory_make(self->connection, self->seed_path ? self->seed_path : shipped, seed);
}

/* Takes the line. False if there is none. */
static bool print_line(json_t *line) {
    if (!line)
        return false;
    json_dumpf(line, stdout, JSON_REAL_PRECISION(5));
    json_decref(line);
    putchar('\n');
    fflush(stdout);
    return true;
}

static bool run_preset(benchmark *self, const preset *size) {
    trajectory *seed = &self->seeds[size->has_small_seed];
    if (!seed->frames && !load_seed(self, size->has_small_seed, seed))
        return false;
    const workload load = {size->name, seed, {size->copies[0], size->copies[1], size->copies[2]}};
    coulomb_options options = self->options;
    if (self->mesh_only) { /* the split that GROMACS takes by default at this cutoff */
        options.terms = COULOMB_TERM_MESH;
        options.order = 4;
        options.cutoff = 9;
        options.alpha = 0.347;
        memcpy(options.grid, size->mesh_only_grid, sizeof options.grid);
    }
    if (!options.vdw)
        options.vdw_cutoff = 0;
    for (int v = 0; v < VARIANTS; v++) {
        if (!(self->chosen_variants >> v & 1))
            continue;
        if (!print_line(measure(self->connection, &load, &variants[v], &options, self->seconds)))
            return false;
    }
    return true;
}

int main(int argc, char **argv) {
    benchmark self = {.options = water_options()};
    self.options.tolerance = 0;
    const char *systems = "w3k,w24k", *seconds = "1";
    const char *ways = "in-place,streamed,own-double,energy-virial,changing-cell";
    const flag own[] = {
        {"systems", 0, "LIST", "of w3k,w24k,w96k,w240k,w1m (default w3k,w24k)", &systems},
        {"variants", 0, "LIST", "of in-place,streamed,own-double,energy-virial,changing-cell",
         &ways},
        {"mesh-only", 0, NULL, "the mesh alone: order 4 on a fixed grid", &self.mesh_only},
        {"batch", 0, NULL, "in place of water, batches of 256 cells of 200 atoms; tolerance 1e-4",
         &self.batch},
        {"seconds", 0, "S", "of timed steps for each line (default 1)", &seconds},
        {"seed", 0, "FILE", "a cube of water to repeat in place of the shipped ones",
         &self.seed_path},
        {0},
    };
    command_line line = {
        .usage = "usage: coulomb-bench [OPTION]...\n"
                 "Times steps of water from submit to wait. The tolerance here defaults to 5e-4,\n"
                 "and Lennard-Jones to a shifted potential with a cutoff of 9.",
        .own = own,
        .options = &self.options,
    };
    flags_parse(argc, argv, &line);
    if (self.options.tolerance == 0)
        self.options.tolerance = self.batch ? 1e-4 : 5e-4;
    self.chosen_presets = self.batch ? 0 : choose(systems, preset_name);
    self.chosen_variants = choose(ways, variant_name);
    self.seconds = flag_number("seconds", seconds);

    bool is_well = connect_as_told(&line, true, &self.connection);
    if (is_well && self.batch)
        is_well = print_line(measure_batch(self.connection, self.options.tolerance, self.seconds));
    for (int p = 0; p < PRESETS && is_well; p++)
        if (self.chosen_presets >> p & 1)
            is_well = run_preset(&self, &presets[p]);
    coulomb_disconnect(self.connection);
    trajectory_free(&self.seeds[0]);
    trajectory_free(&self.seeds[1]);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
