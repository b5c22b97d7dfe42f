/* What each user holds, what all hold together, and the limits on both. */
#ifndef SERVER_ADMIN_ACCOUNT_H
#define SERVER_ADMIN_ACCOUNT_H

#include "kernels/engine/quota.h"
#include "protocol/wire/key_file.h"
#include "server/admin/config.h"

#include <stdatomic.h>

enum { USER_NAME_BYTES = KEY_NAME_BYTES + 16 };

typedef struct account {
    char user[USER_NAME_BYTES]; /* such as uid:1000, key:alice or address:10.0.0.7; ASCII */
    _Atomic uint64_t held[RESOURCES];
    atomic_int plannings; /* that are under way */
    quota device_quota, pinned_quota;
    struct account *next;
} account;

/* Any thread may take and give back. An account lasts while it holds something. */
coulomb_status account_take(account *self, resource what, uint64_t amount, fault *why);
void account_give_back(account *self, resource what, uint64_t amount);

/* The rest is for the front thread. */

/* Finds or makes the user's account. NULL if memory has run out. */
account *account_of(const char *user);

account *accounts_first(void);

/* Frees those that hold nothing. */
void accounts_sweep(void);

/* What is already held stays, even past a new limit. */
void accounts_set_limits(const config *settings, uint64_t device_capacity);

uint64_t accounts_held(resource what);
uint64_t accounts_limit(scope extent, resource what);
uint64_t accounts_refusals(scope extent, resource what);

#endif
