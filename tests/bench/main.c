/* coulomb-bench: one JSON line for each system and way of stepping. docs/performance.md has the
 * rules. */
#include "tests/bench/batch.h"
#include "tests/bench/clients.h"
#include "tests/bench/crowd.h"
#include "tests/bench/fairness.h"
#include "tests/bench/measure.h"
#include "tests/bench/members.h"
#include "tests/bench/multipoles.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum source { WATER_1000, WATER_500, FILES } source;

typedef struct preset {
    const char *name;
    source from;
    int edge_copies, lattice[3][3];
    int mesh_only_grid[3];
    bool has_hydrogen_sites;
} preset;

static const preset presets[] = {
    {"w3k", WATER_1000, 1, {{1}, {0, 1}, {0, 0, 1}}, {28, 28, 28}, false},
    {"w24k", WATER_1000, 2, {{1}, {0, 1}, {0, 0, 1}}, {56, 56, 56}, false},
    {"w96k", WATER_500, 4, {{1}, {0, 1}, {0, 0, 1}}, {84, 84, 84}, false},
    {"w240k", WATER_1000, 1, {{4}, {0, 4}, {0, 0, 5}}, {112, 112, 140}, false},
    {"w1m", WATER_1000, 7, {{1}, {0, 1}, {0, 0, 1}}, {180, 180, 180}, false},
    {"w24k-all-lj", WATER_1000, 2, {{1}, {0, 1}, {0, 0, 1}}, {56, 56, 56}, true},
    {"w24k-triclinic", WATER_1000, 1, {{2}, {1, 2}, {1, 1, 2}}, {56, 60, 64}, false},
};

static const variant variants[] = {
    {"in-place", COULOMB_FLOAT32, .is_in_place = true},
    {"streamed", COULOMB_FLOAT32, .is_in_place = true, .is_streamed = true},
    {"own-double", COULOMB_FLOAT64, .is_in_place = false},
    {"in-place-double", COULOMB_FLOAT64, .is_in_place = true},
    {"energy-virial", COULOMB_FLOAT32, .is_in_place = true, .flags = COULOMB_STEP_ENERGY},
    {"changing-cell", COULOMB_FLOAT32, .is_in_place = true, .changes_cell = true},
    {"device", COULOMB_FLOAT32, .is_on_device = true},
};

enum { PRESETS = sizeof presets / sizeof *presets, VARIANTS = sizeof variants / sizeof *variants };

typedef struct benchmark {
    const char *seed_path, *stem, *mesh_only, *batch, *first_forces, *multipoles;
    unsigned chosen_presets, chosen_variants;
    int clients; /* 0 for the program alone */
    int members;
    const preset *beside;
    int newcomers;
    int groups, group_clients[MOST_GROUPS];
    const preset *group_size[MOST_GROUPS];
    double seconds;
    coulomb_options options;
    command_line line;
    coulomb_connection *connection;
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

static bool load_seed(const benchmark *self, const preset *size, trajectory *seed) {
    if (size->from == FILES)
        return trajectory_read(self->stem, seed);
    char program[PATH_MAX], shipped[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return COMPLAIN("cannot find the program's own file");
    snprintf(shipped, sizeof shipped, "%s/%s/water%d.xyz", dirname(program), DATA_FROM_PROGRAM,
             size->from == WATER_500 ? 500 : 1000);
    return trajectory_simulate(self->connection, self->seed_path ? self->seed_path : shipped,
                               size->edge_copies, seed);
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

static workload workload_of(const preset *size, const trajectory *seed) {
    workload load = {size->name, seed, .has_hydrogen_sites = size->has_hydrogen_sites};
    memcpy(load.lattice, size->lattice, sizeof load.lattice);
    return load;
}

static json_t *measure_beside(const benchmark *self, const job *task) {
    trajectory seed = {0};
    const workload load = workload_of(self->beside, &seed);
    const job large = {&load, task->way, task->options, task->seconds};
    json_t *line = load_seed(self, self->beside, &seed)
                       ? measure_fairness(&self->line, task, &large, self->newcomers)
                       : NULL;
    trajectory_free(&seed);
    return line;
}

static json_t *measure_in_crowd(const benchmark *self, const job *task) {
    trajectory seeds[MOST_GROUPS] = {0};
    workload loads[MOST_GROUPS];
    crowd_group groups[MOST_GROUPS];
    bool is_well = true;
    for (int g = 0; g < self->groups && is_well; g++) {
        is_well = load_seed(self, self->group_size[g], &seeds[g]);
        loads[g] = workload_of(self->group_size[g], &seeds[g]);
        groups[g] = (crowd_group){self->group_clients[g],
                                  {&loads[g], task->way, task->options, task->seconds}};
    }
    json_t *line = is_well ? measure_crowd(&self->line, groups, self->groups, task) : NULL;
    for (int g = 0; g < self->groups; g++)
        trajectory_free(&seeds[g]);
    return line;
}

static json_t *measure(const benchmark *self, const job *task) {
    if (self->groups)
        return measure_in_crowd(self, task);
    if (self->beside)
        return measure_beside(self, task);
    if (self->members)
        return measure_members(&self->line, self->connection, task, self->members);
    if (self->clients)
        return measure_clients(&self->line, task, self->clients);
    return self->first_forces ? measure_first_forces(&self->line, task)
                              : measure_steps(self->connection, task);
}

static bool run_job(const benchmark *self, const job *task) {
    if (!self->multipoles)
        return print_line(measure(self, task));
    double plain_microseconds = 0;
    int failures = 0;
    /* The others are worth measuring after one has failed, unless that is the point charges. */
    for (int n = 0; n < MULTIPOLE_CASES && (n == 0 || plain_microseconds > 0); n++)
        failures += !print_line(measure_multipoles(self->connection, task, n, &plain_microseconds));
    return failures == 0;
}

static bool run_variants(const benchmark *self, const preset *size, const trajectory *seed) {
    const workload load = workload_of(size, seed);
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
        const job task = {&load, &variants[v], &options, self->seconds};
        if (self->chosen_variants >> v & 1 && !run_job(self, &task))
            return false;
    }
    return true;
}

static bool run_preset(const benchmark *self, const preset *size) {
    trajectory seed = {0};
    const bool is_well = load_seed(self, size, &seed) && run_variants(self, size, &seed);
    trajectory_free(&seed);
    return is_well;
}

static bool run_all(benchmark *self) {
    if (self->batch)
        return print_line(measure_batch(self->connection, self->options.tolerance, self->seconds));
    if ((self->clients || self->members || self->first_forces || self->beside || self->groups) &&
        !strchr(coulomb_endpoint(self->connection), ':'))
        return COMPLAIN(
            "--clients, --members, --beside, --crowd and --first-forces need a running daemon");
    for (int p = 0; p < PRESETS; p++)
        if (self->chosen_presets >> p & 1 && !run_preset(self, &presets[p]))
            return false;
    if (!self->stem)
        return true;
    const char *slash = strrchr(self->stem, '/');
    const preset whole = {slash ? slash + 1 : self->stem, FILES,
                          .lattice = {{1}, {0, 1}, {0, 0, 1}}};
    return run_preset(self, &whole);
}

/* Ends the program unless it is a count up to the most. */
static int count_of(const char *name, const char *text, int most) {
    const double count = text ? flag_number(name, text) : 0;
    if (count == rint(count) && count <= most)
        return (int)count;
    say("--%s takes a whole number up to %d, not '%s'", name, most, text);
    exit(EXIT_USAGE);
}

/* Ends the program at a bad list. */
static void read_crowd(benchmark *self, const char *list) {
    int room = MOST_CLIENTS;
    for (int length = 0; *list; list += length + (list[length] == ',')) {
        char count[8], name[32];
        if (self->groups == MOST_GROUPS ||
            sscanf(list, "%7[0-9]x%31[^,]%n", count, name, &length) != 2) {
            say("--crowd takes up to %d groups such as 12xw3k, not '%s'", MOST_GROUPS, list);
            exit(EXIT_USAGE);
        }
        room -= self->group_clients[self->groups] = count_of("crowd", count, room);
        self->group_size[self->groups++] = &presets[__builtin_ctz(choose(name, preset_name))];
    }
}

int main(int argc, char **argv) {
    benchmark self = {.options = water_options()};
    self.options.tolerance = 0;
    const char *systems = NULL, *seconds = "1", *clients = NULL, *beside = NULL, *newcomers = NULL;
    const char *crowd = NULL, *members = NULL, *ways = NULL;
    const flag own[] = {
        {"systems", 0, "LIST",
         "of w3k,w24k (the default),w96k,w240k,w1m,w24k-all-lj,w24k-triclinic", &systems},
        {"files", 0, "STEM", "the system in STEM.xyz, STEM.pairs and STEM.frames (raw float32)",
         &self.stem},
        {"variants", 0, "LIST",
         "of in-place,streamed,own-double,in-place-double,energy-virial,changing-cell,device",
         &ways},
        {"clients", 0, "N", "processes that step at once; needs a running daemon", &clients},
        {"members", 0, "N", "processes that step one system together; needs one too", &members},
        {"beside", 0, "SYSTEM", "time the steps beside a client with that one; needs one too",
         &beside},
        {"newcomers", 0, "N", "and then while up to 5 ever larger systems are created", &newcomers},
        {"crowd", 0, "LIST", "time a visit to busy clients, such as 12xw3k,1xw96k; needs one too",
         &crowd},
        {"first-forces", 0, NULL, "time from connecting to the first forces; needs one too",
         &self.first_forces},
        {"mesh-only", 0, NULL, "the mesh alone: order 4 on a fixed grid", &self.mesh_only},
        {"batch", 0, NULL, "in place of water, batches of 256 cells of 200 atoms; tolerance 1e-4",
         &self.batch},
        {"multipoles", 0, NULL, "point charges, then with widths, dipoles and quadrupoles",
         &self.multipoles},
        {"seconds", 0, "S", "of timed steps for each line (default 1)", &seconds},
        {"seed", 0, "FILE", "a cube of water to repeat in place of the shipped ones",
         &self.seed_path},
        {0},
    };
    self.line = (command_line){
        .usage = "usage: coulomb-bench [OPTION]...\n"
                 "Times steps of water from submit to wait. The tolerance here defaults to 5e-4,\n"
                 "and Lennard-Jones to a shifted potential with a cutoff of 9.",
        .own = own,
        .options = &self.options,
    };
    flags_parse(argc, argv, &self.line);
    if (self.options.tolerance == 0)
        self.options.tolerance = self.batch ? BATCH_TOLERANCE : 5e-4;
    if ((clients != NULL) + (self.first_forces != NULL) + (self.batch != NULL) + (beside != NULL) +
            (crowd != NULL) + (members != NULL) + (self.multipoles != NULL) >
        1) {
        say("--clients, --members, --beside, --crowd, --first-forces, --batch and --multipoles "
            "exclude each other");
        return EXIT_USAGE;
    }
    if (self.multipoles && (self.stem || self.mesh_only)) {
        say("--multipoles needs water and all the terms, so it takes no --files or --mesh-only");
        return EXIT_USAGE;
    }
    if (systems || !self.stem)
        self.chosen_presets = choose(systems ? systems : "w3k,w24k", preset_name);
    if (!ways)
        ways = members ? "in-place,own-double,in-place-double"
                       : "in-place,streamed,own-double,energy-virial,changing-cell";
    self.members = count_of("members", members, MOST_BENCH_MEMBERS);
    self.chosen_variants = choose(ways, variant_name);
    self.clients = count_of("clients", clients, MOST_CLIENTS);
    self.newcomers = count_of("newcomers", newcomers, MOST_NEWCOMERS);
    self.beside = beside ? &presets[__builtin_ctz(choose(beside, preset_name))] : NULL;
    read_crowd(&self, crowd ? crowd : "");
    self.seconds = flag_number("seconds", seconds);

    const bool is_well = connect_as_told(&self.line, true, &self.connection) && run_all(&self);
    coulomb_disconnect(self.connection);

    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
