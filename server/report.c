#include "server/report.h"

#include "protocol/clock.h"
#include "protocol/schema.h"
#include "server/batches.h"
#include "server/client.h"
#include "server/daemon.h"

#include <jansson.h>
#include <math.h>
#include <unistd.h>

static json_t *known_or_null(long number) {
    return number >= 0 ? json_integer(number) : json_null();
}

static json_t *describe_client(const client *each) {
    return json_pack("{sI ss so so si}", "client", (json_int_t)each->number, "carrier",
                     each->via->name, "pid", known_or_null(each->pid), "uid",
                     known_or_null(each->uid), "systems", each->system_count);
}

static json_t *describe_plan(const coulomb_plan *plan) {
    return json_pack(
        "{ss ss sf so sf sf sf s[iii] si si}", "method", word_name(method_words, plan->method),
        "precision", word_name(precision_words, plan->precision), "tolerance", plan->tolerance,
        "measured_error",
        isfinite(plan->measured_error) ? json_real(plan->measured_error) : json_null(), "cutoff",
        plan->cutoff, "alpha", plan->alpha, "bandwidth", plan->bandwidth, "grid", plan->grid[0],
        plan->grid[1], plan->grid[2], "order", plan->order, "modes", plan->modes);
}

static json_t *describe_system(resident *system) {
    const summary now = resident_summary(system);
    return json_pack("{sI sI si sI sI sI so}", "system", (json_int_t)system->number, "client",
                     (json_int_t)system->owner->number, "atoms", (int)system->memory.shape.atoms,
                     "steps", (json_int_t)system->steps, "rechosen", (json_int_t)system->replans,
                     "working_bytes", (json_int_t)now.bytes, "plan",
                     system->is_ready ? describe_plan(&now.plan) : json_null());
}

static json_t *describe_cache(cache_counts counts) {
    return json_pack("{sI sI sI}", "entries", (json_int_t)counts.entries, "hits",
                     (json_int_t)counts.hits, "misses", (json_int_t)counts.misses);
}

char *report_as_json(void) {
    json_t *clients = json_array(), *systems = json_array();
    json_int_t region_total = 0;
    for (const client *each = clients_first(); each; each = each->next) {
        if (each->is_gone)
            continue;
        json_array_insert_new(clients, 0, describe_client(each));
        region_total += (json_int_t)batches_region_bytes(each);
        for (resident *system = each->systems; system; system = system->next_of_owner) {
            json_array_insert_new(systems, 0, describe_system(system));
            region_total += (json_int_t)system->memory.bytes;
        }
    }
    const engine_usage usage = engine_get_usage();
    json_t *report = json_pack(
        "{ss si sf ss ss s{sI sI sI} s{so so} so so}", "version", COULOMB_VERSION, "pid", getpid(),
        "uptime_seconds", clock_seconds() - the_daemon.started, "backend",
        word_name(backend_words, the_daemon.engine.backend), "device", the_daemon.engine.device,
        "memory", "working_bytes", (json_int_t)usage.working_bytes, "capacity_bytes",
        (json_int_t)usage.capacity_bytes, "region_bytes", region_total, "caches", "fft_plans",
        describe_cache(usage.fft_plans), "tables", describe_cache(usage.tables), "clients", clients,
        "systems", systems);
    char *text = json_dumps(report, JSON_COMPACT);
    json_decref(report);
    return text;
}
