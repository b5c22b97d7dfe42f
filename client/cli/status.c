/* `coulomb status`: shows a daemon's report. */
#include "client/cli/commands.h"
#include "client/cli/flags.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long, and how often, to look for the timings of systems that are yet to step. */
enum { TIMING_TRIES = 20, TIMING_PAUSE_MICROSECONDS = 50000 };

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
    printf("  client %.0f: %s, %s", number(client, "client"), text(client, "carrier"),
           text(client, "user"));
    if (json_is_number(json_object_get(client, "pid")))
        printf(", pid %.0f", number(client, "pid"));
    printf(", %.0f system%s\n", number(client, "systems"),
           number(client, "systems") == 1 ? "" : "s");
}

static void print_timings(json_t *stages) {
    const char *stage = NULL;
    const json_t *seconds = NULL;
    printf("    microseconds:");
    json_object_foreach(stages, stage, seconds) {
        printf(" %s %.1f", stage, 1e6 * json_number_value(seconds));
    }
    putchar('\n');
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
    if (json_is_object(json_object_get(system, "stage_seconds")))
        print_timings(json_object_get(system, "stage_seconds"));
}

static void print_list(const json_t *report, const char *key, const char *count_key,
                       void (*print)(const json_t *)) {
    const json_t *list = json_object_get(report, key);
    printf("%-10s %.0f\n", key, number(report, count_key));
    for (size_t i = 0; i < json_array_size(list); i++)
        print(json_array_get(list, i));
}

static void print_report(const json_t *report, const char *endpoint) {
    const json_t *memory = json_object_get(report, "memory");
    const json_t *caches = json_object_get(report, "caches");
    printf("daemon     coulombd %s at %s, pid %.0f, up %.0f s\n", text(report, "version"), endpoint,
           number(report, "pid"), number(report, "uptime_seconds"));
    printf("device     %s, back end %s\n", text(report, "device"), text(report, "backend"));
    printf("memory     %.1f of %.0f MiB for systems, %.1f of %.0f MiB pinned\n",
           mebibytes(memory, "working_bytes"), mebibytes(memory, "capacity_bytes"),
           mebibytes(memory, "pinned_bytes"), mebibytes(memory, "pinned_capacity_bytes"));
    print_cache("FFT plans", json_object_get(caches, "fft_plans"));
    print_cache("tables", json_object_get(caches, "tables"));
    print_list(report, "clients", "client_count", print_client);
    print_list(report, "systems", "system_count", print_system);
}

/* NULL after saying why. */
static json_t *fetch(coulomb_connection *connection) {
    const char *json = NULL;
    if (!succeeded(coulomb_get_report(connection, &json)))
        return NULL;
    json_error_t error;
    json_t *report = json_loads(json, 0, &error);
    if (!report)
        say("the daemon's report is malformed: %s", error.text);
    return report;
}

static bool lacks_timings(const json_t *report) {
    const json_t *systems = json_object_get(report, "systems");
    for (size_t i = 0; i < json_array_size(systems); i++)
        if (!json_is_object(json_object_get(json_array_get(systems, i), "stage_seconds")))
            return true;
    return false;
}

static json_t *fetch_with_timings(coulomb_connection *connection) {
    json_t *report = succeeded(coulomb_request_timings(connection)) ? fetch(connection) : NULL;
    for (int tries = 0; tries < TIMING_TRIES && lacks_timings(report); tries++) {
        json_decref(report);
        usleep(TIMING_PAUSE_MICROSECONDS);
        report = fetch(connection);
    }
    return report;
}

typedef struct wishes {
    const char *as_json, *timings, *watch, *interval;
} wishes;

static bool show(coulomb_connection *connection, const wishes *wanted) {
    json_t *report = wanted->timings ? fetch_with_timings(connection) : fetch(connection);
    if (!report)
        return false;
    if (wanted->as_json) {
        json_dumpf(report, stdout, JSON_COMPACT);
    } else {
        if (wanted->watch && isatty(STDOUT_FILENO))
            fputs("\033[H\033[J", stdout);
        print_report(report, coulomb_endpoint(connection));
    }
    if (wanted->as_json || wanted->watch)
        putchar('\n');
    json_decref(report);
    return true;
}

int command_status(int argc, char **argv) {
    wishes wanted = {0};
    const flag own[] = {
        {"json", 0, NULL, "print the report as one line of JSON", &wanted.as_json},
        {"timings", 0, NULL, "time the stages of each system's next step", &wanted.timings},
        {"watch", 0, NULL, "repeat the report until interrupted", &wanted.watch},
        {"interval", 0, "SECONDS", "with --watch, the time between reports (default 2)",
         &wanted.interval},
        {0},
    };
    command_line line = {.usage = "usage: coulomb status [OPTION]...\n"
                                  "Lists a daemon's device, memory, caches, clients and systems.",
                         .own = own};
    flags_parse(argc, argv, &line);
    if (wanted.interval && !wanted.watch) {
        say("--interval needs --watch");
        return EXIT_USAGE;
    }
    const double interval = wanted.interval ? flag_number("interval", wanted.interval) : 2;
    coulomb_connection *connection = NULL;
    bool is_shown = connect_as_told(&line, false, &connection) && show(connection, &wanted);
    while (is_shown && wanted.watch && fflush(stdout) == 0) {
        poll(NULL, 0, (int)fmin(1e3 * interval, INT_MAX));
        is_shown = show(connection, &wanted);
    }
    coulomb_disconnect(connection);
    return is_shown ? EXIT_SUCCESS : EXIT_FAILURE;
}
