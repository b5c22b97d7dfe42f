#include "server/admin/report.h"

#include "protocol/model/clock.h"
#include "protocol/model/schema.h"
#include "server/daemon.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *known_or_null(long number) {
    return number >= 0 ? json_integer(number) : json_null();
}

static json_t *describe_client(const client *each) {
    return json_pack("{sI ss ss so so si}", "client", (json_int_t)each->number, "user",
                     each->payer->user, "carrier", each->via->name, "pid", known_or_null(each->pid),
                     "uid", known_or_null(each->uid), "systems", each->system_count);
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

static json_t *describe_timings(const resident *system) {
    if (system->timing != TIMING_DONE)
        return json_null();
    const double *seconds = system->stage_seconds;
    return json_pack("{sf sf sf sf sf sf sf sf}", "load", seconds[STAGE_LOAD], "sort",
                     seconds[STAGE_SORT], "search", seconds[STAGE_SEARCH], "pairs",
                     seconds[STAGE_PAIRS], "spread", seconds[STAGE_SPREAD], "solve",
                     seconds[STAGE_SOLVE], "probes", seconds[STAGE_PROBES], "finish",
                     seconds[STAGE_FINISH]);
}

static json_t *describe_anew(const resident *system, const summary *now) {
    return json_pack("{sI sI si si sI sI sI so so}", "system", (json_int_t)system->number, "client",
                     (json_int_t)system->owner->number, "atoms", (int)system->shape.atoms,
                     "members", system->led ? (int)system->led->members : 0, "steps",
                     (json_int_t)system->steps, "rechosen", (json_int_t)system->replans,
                     "working_bytes", (json_int_t)now->bytes, "plan",
                     system->is_ready ? describe_plan(&now->plan) : json_null(), "stage_seconds",
                     describe_timings(system));
}

/* Every doorbell waits for a report, so a system that has not changed keeps its description. */
static json_t *describe_system(resident *system) {
    const summary now = resident_summary(system);
    const uint64_t changes = now.edition + system->steps + system->replans + system->is_ready;
    if (!system->description || system->described_changes != changes) {
        json_decref(system->description);
        system->description = describe_anew(system, &now);
        system->described_changes = changes;
    } else if (json_object_set_new(system->description, "stage_seconds",
                                   describe_timings(system))) {
        return NULL;
    }
    return json_incref(system->description);
}

static json_t *describe_cache(cache_counts counts) {
    return json_pack("{sI sI sI}", "entries", (json_int_t)counts.entries, "hits",
                     (json_int_t)counts.hits, "misses", (json_int_t)counts.misses);
}

static json_t *describe_memory(void) {
    return json_pack(
        "{sI sI sI sI}", "working_bytes", (json_int_t)accounts_held(RESOURCE_DEVICE_MEMORY),
        "capacity_bytes", (json_int_t)accounts_limit(SCOPE_DAEMON, RESOURCE_DEVICE_MEMORY),
        "pinned_bytes", (json_int_t)accounts_held(RESOURCE_PINNED_MEMORY), "pinned_capacity_bytes",
        (json_int_t)accounts_limit(SCOPE_DAEMON, RESOURCE_PINNED_MEMORY));
}

/* The daemon's lists start with the newest. */
static json_t *reversed(json_t *list) {
    for (size_t low = 0, high = json_array_size(list); low + 1 < high; low++, high--) {
        json_t *first = json_incref(json_array_get(list, low));
        json_array_set(list, low, json_array_get(list, high - 1));
        json_array_set_new(list, high - 1, first);
    }
    return list;
}

typedef struct growing_text {
    char *text;
    size_t size, room;
    bool has_failed;
} growing_text;

/* json_dumps overlooks a buffer that cannot grow at a key, and returns broken JSON. */
static int append(const char *part, size_t size, void *user) {
    growing_text *self = user;
    if (self->size + size >= self->room) {
        char *larger = realloc(self->text, 2 * (self->size + size + 1));
        self->has_failed |= !larger;
        if (!larger)
            return -1;
        self->text = larger;
        self->room = 2 * (self->size + size + 1);
    }
    memcpy(self->text + self->size, part, size);
    self->text[self->size += size] = '\0';
    return 0;
}

char *report_as_json(const client *asker) {
    json_t *clients = json_array(), *systems = json_array();
    int failures = 0;
    for (const client *each = clients_first(); each; each = each->next) {
        if (each->is_gone || !client_may_see(asker, each->payer))
            continue;
        failures |= json_array_append_new(clients, describe_client(each));
        for (resident *system = each->systems; system; system = system->next_of_owner)
            if (!resident_is_guest(system))
                failures |= json_array_append_new(systems, describe_system(system));
    }
    const engine_caches caches = engine_count_caches();
    json_t *report = json_pack(
        "{ss si sf ss ss sf sI sI so s{so so} so so}", "version", COULOMB_VERSION, "pid", getpid(),
        "uptime_seconds", clock_seconds() - the_daemon.started, "backend",
        word_name(backend_words, the_daemon.engine.backend), "device", the_daemon.engine.device,
        "load", clients_load(), "client_count", (json_int_t)accounts_held(RESOURCE_CLIENTS),
        "system_count", (json_int_t)accounts_held(RESOURCE_SYSTEMS), "memory", describe_memory(),
        "caches", "fft_plans", describe_cache(caches.fft_plans), "tables",
        describe_cache(caches.tables), "clients", reversed(clients), "systems", reversed(systems));
    growing_text made = {0};
    failures |= json_dump_callback(report, append, &made, JSON_COMPACT);
    json_decref(report);
    if (!failures && !made.has_failed)
        return made.text;
    free(made.text);
    return NULL;
}
