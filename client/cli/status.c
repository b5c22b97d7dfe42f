/* `coulomb status`: shows a daemon's report. */
#include "client/cli/commands.h"
#include "client/cli/flags.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "?";
}

static double mebibytes(const json_t *object, const char *key) {
    return number(object, key) / (1 << 20);
}

static void print_cache(const char *label, const json_t *cache) {
    printf("%-10s %.0f cached, %.0f hits, %.0f misses\n", label, number(cache, "entries"),
           number(cache, "hits"), number(cache, "misses"));
}

static void print_client(const json_t *client) {
    printf("  client %.0f: %s", number(client, "client"), text(client, "carrier"));
    if (json_is_number(json_object_get(client, "pid")))
        printf(", pid %.0f, uid %.0f", number(client, "pid"), number(client, "uid"));
    printf(", %.0f system%s\n", number(client, "systems"),
           number(client, "systems") == 1 ? "" : "s");
}

static void print_system(const json_t *system) {
    const json_t *plan = json_object_get(system, "plan"), *grid = json_object_get(plan, "grid");
    printf("  system %.0f of client %.0f: %.0f atoms, ", number(system, "system"),
           number(system, "client"), number(system, "atoms"));
    if (!json_is_object(plan)) {
        puts("being planned");
        return;
    }
    printf("%.0f steps, %.1f MiB, %s", number(system, "steps"), mebibytes(system, "working_bytes"),
           strcmp(text(plan, "method"), "auto") == 0 ? "Lennard-Jones alone"
                                                     : text(plan, "method"));
    for (size_t axis = 0; axis < 3 && number(plan, "order") > 0; axis++)
        printf("%s%.0f", axis ? "x" : " ", json_number_value(json_array_get(grid, axis)));
    if (number(plan, "order") > 0)
        printf(" order %.0f", number(plan, "order"));
    printf(", %s", text(plan, "precision"));
    if (json_is_number(json_object_get(plan, "measured_error")))
        printf(", error %.1e", number(plan, "measured_error"));
    putchar('\n');
}

static void print_list(const json_t *report, const char *key, void (*print)(const json_t *)) {
    const json_t *list = json_object_get(report, key);
    printf("%-10s %zu\n", key, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++)
        print(json_array_get(list, i));
}

static void print_report(const json_t *report, const char *endpoint) {
    const json_t *memory = json_object_get(report, "memory");
    const json_t *caches = json_object_get(report, "caches");
    printf("daemon     coulombd %s at %s, pid %.0f, up %.0f s\n", text(report, "version"), endpoint,
           number(report, "pid"), number(report, "uptime_seconds"));
    printf("device     %s, back end %s\n", text(report, "device"), text(report, "backend"));
    printf("memory     %.1f of %.0f MiB for systems, %.1f MiB of regions\n",
           mebibytes(memory, "working_bytes"), mebibytes(memory, "capacity_bytes"),
           mebibytes(memory, "region_bytes"));
    print_cache("FFT plans", json_object_get(caches, "fft_plans"));
    print_cache("tables", json_object_get(caches, "tables"));
    print_list(report, "clients", print_client);
    print_list(report, "systems", print_system);
}

static bool show(coulomb_connection *connection, bool as_json) {
    const char *json = NULL;
    if (!succeeded(coulomb_get_report(connection, &json)))
        return false;
    json_error_t error;
    json_t *report = json_loads(json, 0, &error);
    if (!report)
        return COMPLAIN("the daemon's report is malformed: %s", error.text);
    if (as_json)
        puts(json);
    else
        print_report(report, coulomb_endpoint(connection));
    json_decref(report);
    return true;
}

int command_status(int argc, char **argv) {
    const char *as_json = NULL;
    const flag own[] = {{"json", 0, NULL, "print the report as JSON", &as_json}, {0}};
    command_line line = {.usage = "usage: coulomb status [OPTION]...\n"
                                  "Lists a daemon's device, memory, caches, clients and systems.",
                         .own = own};
    flags_parse(argc, argv, &line);
    coulomb_connection *connection = NULL;
    const bool is_shown = connect_as_told(&line, false, &connection) && show(connection, as_json);
    coulomb_disconnect(connection);
    return is_shown ? EXIT_SUCCESS : EXIT_FAILURE;
}
