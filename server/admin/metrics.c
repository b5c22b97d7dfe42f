#include "server/admin/metrics.h"

#include "protocol/model/clock.h"
#include "protocol/model/schema.h"
#include "server/admin/account.h"
#include "server/admin/counters.h"
#include "server/admin/service.h"
#include "server/daemon.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name, *help;
} gauges[RESOURCES] = {
    [RESOURCE_CLIENTS] = {"clients", "Open connections"},
    [RESOURCE_SYSTEMS] = {"systems", "Systems, with those being planned or destroyed"},
    [RESOURCE_DEVICE_MEMORY] = {"device_memory_bytes", "Memory of systems on the back end"},
    [RESOURCE_PINNED_MEMORY] = {"pinned_memory_bytes", "Memory of regions on the host"},
};

static void announce(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP coulombd_%s %s.\n# TYPE coulombd_%s %s\n", name, help, name, type);
}

static void put_label(FILE *out, const char *label, const char *text) {
    fprintf(out, "%s=\"", label);
    for (; *text; text++)
        fprintf(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text < ' ' ? '?' : *text);
    fputc('"', out);
}

static void put_labelled(FILE *out, const char *name, const char *label, const char *text,
                         uint64_t value) {
    fprintf(out, "coulombd_%s{", name);
    put_label(out, label, text);
    fprintf(out, "} %llu\n", (unsigned long long)value);
}

static void put_plain(FILE *out, const char *name, const char *type, const char *help,
                      double value) {
    announce(out, name, type, help);
    fprintf(out, "coulombd_%s %.15g\n", name, value);
}

static void put_identity(FILE *out) {
    announce(out, "info", "gauge", "The release, the back end and the device");
    fprintf(out, "coulombd_info{version=\"%s\",backend=\"%s\",", COULOMB_VERSION,
            word_name(backend_words, the_daemon.info.backend));
    put_label(out, "device", the_daemon.info.device);
    fputs("} 1\n", out);
    put_plain(out, "uptime_seconds", "gauge", "Time since the start",
              clock_seconds() - the_daemon.started);
    put_plain(out, "healthy", "gauge", "Whether steps are coming to their ends",
              service_is_healthy());
}

static void put_holdings(FILE *out) {
    for (resource what = 0; what < RESOURCES; what++) {
        char by_user[64];
        put_plain(out, gauges[what].name, "gauge", gauges[what].help, (double)accounts_held(what));
        snprintf(by_user, sizeof by_user, "user_%s", gauges[what].name);
        announce(out, by_user, "gauge", gauges[what].help);
        for (const account *each = accounts_first(); each; each = each->next)
            put_labelled(out, by_user, "user", each->user, each->held[what]);
    }
}

static void put_by_limit(FILE *out, const char *name, uint64_t (*value_of)(scope, resource)) {
    for (scope extent = 0; extent < SCOPES; extent++)
        for (resource what = 0; what < RESOURCES; what++)
            if (accounts_limit(extent, what) != UINT64_MAX)
                put_labelled(out, name, "setting", config_limit_name(extent, what),
                             value_of(extent, what));
}

static void put_steps(FILE *out) {
    announce(out, "step_seconds", "histogram", "Successful steps, by their time in the daemon");
    uint64_t steps = 0;
    double bound = 1e-9 * FIRST_STEP_BUCKET_NANOSECONDS;
    for (int bucket = 0; bucket < STEP_BUCKETS; bucket++) {
        char text[32] = "+Inf";
        if (bucket < STEP_BUCKETS - 1)
            snprintf(text, sizeof text, "%g", bound);
        steps += the_counters.steps[bucket];
        put_labelled(out, "step_seconds_bucket", "le", text, steps);
        bound *= STEP_BUCKET_RATIO;
    }
    fprintf(out, "coulombd_step_seconds_sum %.9f\ncoulombd_step_seconds_count %llu\n",
            1e-9 * (double)the_counters.step_nanoseconds, (unsigned long long)steps);
}

static void put_events(FILE *out) {
    const struct {
        const char *name, *help;
        uint64_t count;
    } events[] = {
        {"failed_steps_total", "Steps that ended in an error", the_counters.failed_steps},
        {"systems_created_total", "Systems that were planned", the_counters.plans},
        {"plans_rechosen_total", "Times that parameters were chosen again", the_counters.new_plans},
        {"batches_total", "Batches that were begun", the_counters.batches},
        {"connections_total", "Connections, admitted or not", the_counters.connections},
        {"error_replies_total", "Messages answered with an error", the_counters.refused_requests},
        {"refused_keys_total", "Handshakes with a key that is not allowed",
         the_counters.refused_keys},
        {"stuck_clients_total", "Clients dropped for not reading", the_counters.stuck_clients},
    };
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        put_plain(out, events[i].name, "counter", events[i].help, (double)events[i].count);
}

static void put_by_cache(FILE *out, const char *name, const char *type, const char *help,
                         uint64_t of_fft_plans, uint64_t of_tables) {
    announce(out, name, type, help);
    put_labelled(out, name, "cache", "fft_plans", of_fft_plans);
    put_labelled(out, name, "cache", "tables", of_tables);
}

char *metrics_as_text(void) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    put_identity(out);
    put_holdings(out);
    announce(out, "limit", "gauge", "The limits in force");
    put_by_limit(out, "limit", accounts_limit);
    announce(out, "limit_refusals_total", "counter", "Times that a limit was met");
    put_by_limit(out, "limit_refusals_total", accounts_refusals);
    put_steps(out);
    put_events(out);
    const engine_caches caches = engine_count_caches(the_daemon.engine);
    put_by_cache(out, "cache_entries", "gauge", "Cached plans and tables", caches.fft_plans.entries,
                 caches.tables.entries);
    put_by_cache(out, "cache_hits_total", "counter", "Plans and tables that were found",
                 caches.fft_plans.hits, caches.tables.hits);
    put_by_cache(out, "cache_misses_total", "counter", "Plans and tables that were made",
                 caches.fft_plans.misses, caches.tables.misses);
    if (ferror(out) | fclose(out)) {
        free(text);
        return NULL;
    }
    return text;
}
