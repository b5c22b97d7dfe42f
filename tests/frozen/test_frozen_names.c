/* The names that users' scripts rely on. A release may add to them, but never takes one away. */
#include "tests/support/command.h"

#include <stdio.h>
#include <string.h>

/* A flag that takes a value ends with '='. */
#define CONNECTION_FLAGS "server= backend= timeout= key= server-key= "

static void assert_flags(const char *command, const char *flags) {
    char words[64], names[1024], *state = NULL;
    snprintf(words, sizeof words, "bin/%s --help", command);
    snprintf(names, sizeof names, "%s", flags);
    assert_int_equal(run(words), 0);
    const char *help = read_file("out");
    for (char *name = strtok_r(names, " ", &state); name; name = strtok_r(NULL, " ", &state)) {
        name_case("%s --%s", command, name);
        snprintf(words, sizeof words, "  --%.*s ", (int)strcspn(name, "="), name);
        const char *entry = strstr(help, words);
        words[0] = ','; /* after its letter */
        entry = entry ? entry : strstr(help, words);
        assert_contains(entry, words + 1);
        assert_contains(entry && entry[strlen(words)] != ' ' ? "=" : "none",
                        strchr(name, '=') ? "=" : "none");
    }
}

TEST(the_command_keeps_its_flags) {
    assert_flags("coulomb eval", CONNECTION_FLAGS
                 "output= units= coulomb-constant= pairs= type-table= lambda= "
                 "charge-column= check-once tolerance= precision= terms= method= cutoff= alpha= "
                 "grid= order= differentiation= pair-kernel= rf-epsilon= vdw= vdw-cutoff= "
                 "vdw-switch= combination= tail-correction= deterministic= free-charges= help");
    assert_flags("coulomb eval",
                 "probes= probe-output= map= map-spacing= map-margin= "
                 "first-molecule= sources= outputs= equilibrate total-charge= group-charges= "
                 "group-potentials= polarize external-field= max-iterations=");
    assert_contains(read_file("out"), "-o, --output ");
    assert_flags("coulomb status", CONNECTION_FLAGS "json timings watch interval= help");
    assert_flags("coulomb keygen", "name= help");
    assert_int_equal(run("bin/coulomb help status"), 0);
    assert_contains(read_file("out"), "usage: coulomb status ");
    assert_int_equal(run("bin/coulomb --version"), 0);
    assert_contains(read_file("out"), "coulomb " COULOMB_VERSION "\n");
}

TEST(the_daemon_keeps_its_flags) {
    assert_flags("coulombd",
                 "config= config-if-exists= check listen= backend= device= socket-access= "
                 "socket-group= tcp-auth= secret-key= allowed-keys= metrics= log-level= "
                 "stall-seconds= max-atoms= max-message-bytes= max-clients= max-systems= "
                 "max-device-memory= max-pinned-memory= max-clients-per-user= "
                 "max-systems-per-user= max-device-memory-per-user= max-pinned-memory-per-user= "
                 "help version");
    assert_int_equal(run("bin/coulombd -h"), 0);
    assert_int_equal(run("bin/coulombd --check --backend=cpu --log-level info"), 0);
    assert_int_equal(run("bin/coulombd --check --back cpu"), 2);
    assert_contains(read_file("err"), "'--backend' in full");
}

static const char *kind_of(const json_t *value) {
    return json_is_number(value)   ? "number"
           : json_is_string(value) ? "string"
           : json_is_array(value)  ? "array"
                                   : "missing, or another kind";
}

static void assert_keys(const json_t *object, const char *kind, const char *keys) {
    char names[256], *state = NULL;
    snprintf(names, sizeof names, "%s", keys);
    for (char *name = strtok_r(names, " ", &state); name; name = strtok_r(NULL, " ", &state)) {
        name_case("the key %s", name);
        assert_contains(kind_of(json_object_get(object, name)), kind);
    }
}

TEST(the_json_status_keeps_its_keys) {
    static outputs got;
    make_clean_sample();
    coulomb_system *resident = create(&ions, NULL);
    assert_ok(coulomb_request_timings(world.connection));
    assert_ok(step_all(resident, &ions, &got));
    assert_int_equal(run("bin/coulomb status --json"), 0);
    json_t *report = json_load_file("out", 0, NULL);
    assert_keys(report, "string", "version backend device gpu_problem");
    assert_keys(report, "number", "pid uptime_seconds load client_count system_count");
    assert_keys(json_object_get(report, "memory"), "number",
                "working_bytes capacity_bytes pinned_bytes pinned_capacity_bytes");
    const json_t *caches = json_object_get(report, "caches");
    assert_keys(json_object_get(caches, "fft_plans"), "number", "entries hits misses");
    assert_keys(json_object_get(caches, "tables"), "number", "entries hits misses");

    const json_t *client = json_array_get(json_object_get(report, "clients"), 0);
    assert_keys(client, "string", "user carrier");
    assert_keys(client, "number", "client pid uid systems");

    const json_t *system = json_array_get(json_object_get(report, "systems"), 0);
    assert_keys(system, "number", "system client atoms members steps rechosen working_bytes");
    assert_keys(json_object_get(system, "stage_seconds"), "number",
                "load sort search pairs spread solve probes finish");
    const json_t *plan = json_object_get(system, "plan");
    assert_keys(plan, "string", "method precision");
    assert_keys(plan, "number", "tolerance measured_error cutoff alpha bandwidth order modes");
    assert_keys(plan, "array", "grid");
    json_decref(report);
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_command_keeps_its_flags),
        cmocka_unit_test(the_daemon_keeps_its_flags),
        cmocka_unit_test(the_json_status_keeps_its_keys),
    };
    return RUN_SUITE(tests);
}
