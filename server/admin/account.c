#include "server/admin/account.h"

#include "server/admin/log.h"
#include "server/transport/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static account *accounts;
static _Atomic uint64_t held_by_all[RESOURCES];
static _Atomic uint64_t limits[SCOPES][RESOURCES], refusals[SCOPES][RESOURCES];

static bool add_within(_Atomic uint64_t *held, uint64_t amount, uint64_t limit) {
    uint64_t before = *held;
    while (before + amount <= limit)
        if (atomic_compare_exchange_weak(held, &before, before + amount))
            return true;
    return false;
}

static coulomb_status refuse(const account *self, scope extent, resource what, uint64_t amount,
                             fault *why) {
    const char *holder = extent == SCOPE_USER ? self->user : "the daemon";
    const char *name = config_limit_name(extent, what);
    const uint64_t held = extent == SCOPE_USER ? self->held[what] : held_by_all[what];
    const uint64_t limit = limits[extent][what];
    if (what == RESOURCE_CLIENTS || what == RESOURCE_SYSTEMS)
        fault_format(why, COULOMB_E_LIMIT, "%s is at its limit of %" PRIu64 " %s (%s)", holder,
                     limit, what == RESOURCE_CLIENTS ? "clients" : "systems", name);
    else
        fault_format(why, COULOMB_E_LIMIT,
                     "%s holds %.4g MiB, and %.4g MiB more is past its limit of %.4g MiB (%s)",
                     holder, (double)held / 0x1p20, (double)amount / 0x1p20, (double)limit / 0x1p20,
                     name);
    refusals[extent][what]++;
    log_sparingly(LOG_WARNING, "refused %s: %s", self->user, why->text);
    return COULOMB_E_LIMIT;
}

coulomb_status account_take(account *self, resource what, uint64_t amount, fault *why) {
    if (!add_within(&self->held[what], amount, limits[SCOPE_USER][what]))
        return refuse(self, SCOPE_USER, what, amount, why);
    if (add_within(&held_by_all[what], amount, limits[SCOPE_DAEMON][what]))
        return COULOMB_OK;
    self->held[what] -= amount;
    return refuse(self, SCOPE_DAEMON, what, amount, why);
}

void account_give_back(account *self, resource what, uint64_t amount) {
    held_by_all[what] -= amount;
    self->held[what] -= amount;
}

static coulomb_status take_device(quota *part, uint64_t bytes, fault *why) {
    return account_take(OWNER_OF(part, account, device_quota), RESOURCE_DEVICE_MEMORY, bytes, why);
}

static void give_back_device(quota *part, uint64_t bytes) {
    account_give_back(OWNER_OF(part, account, device_quota), RESOURCE_DEVICE_MEMORY, bytes);
}

static coulomb_status take_pinned(quota *part, uint64_t bytes, fault *why) {
    return account_take(OWNER_OF(part, account, pinned_quota), RESOURCE_PINNED_MEMORY, bytes, why);
}

static void give_back_pinned(quota *part, uint64_t bytes) {
    account_give_back(OWNER_OF(part, account, pinned_quota), RESOURCE_PINNED_MEMORY, bytes);
}

account *account_of(const char *user) {
    for (account *each = accounts; each; each = each->next)
        if (strcmp(each->user, user) == 0)
            return each;
    account *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (account){.device_quota = {take_device, give_back_device},
                      .pinned_quota = {take_pinned, give_back_pinned},
                      .next = accounts};
    snprintf(made->user, sizeof made->user, "%s", user);
    return accounts = made;
}

account *accounts_first(void) {
    return accounts;
}

void accounts_sweep(void) {
    for (account **link = &accounts; *link;) {
        account *each = *link;
        bool is_in_use = false;
        for (resource what = 0; what < RESOURCES; what++)
            is_in_use |= each->held[what] != 0;
        if (is_in_use) {
            link = &each->next;
        } else {
            *link = each->next;
            free(each);
        }
    }
}

void accounts_set_limits(const config *settings, uint64_t device_capacity) {
    const uint64_t of_machine[RESOURCES] = {
        [RESOURCE_DEVICE_MEMORY] = device_capacity,
        [RESOURCE_PINNED_MEMORY] =
            (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2,
    };
    for (resource what = 0; what < RESOURCES; what++) {
        const uint64_t for_all = settings->most[SCOPE_DAEMON][what];
        const uint64_t for_each = settings->most[SCOPE_USER][what];
        limits[SCOPE_DAEMON][what] = for_all ? for_all : of_machine[what];
        limits[SCOPE_USER][what] = for_each ? for_each : UINT64_MAX;
    }
}

uint64_t accounts_held(resource what) {
    return held_by_all[what];
}

uint64_t accounts_limit(scope extent, resource what) {
    return limits[extent][what];
}

uint64_t accounts_refusals(scope extent, resource what) {
    return refusals[extent][what];
}
