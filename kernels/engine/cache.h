/* Shares plans and tables by their parameters, and keeps them after their last user has gone. */
#ifndef KERNELS_ENGINE_CACHE_H
#define KERNELS_ENGINE_CACHE_H

#include "kernels/engine/engine.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct cache_key {
    int32_t part[4];
} cache_key;

/* Set the first five members and leave the rest zero. make and destroy run under the lock. */
typedef struct cache {
    pthread_mutex_t lock;
    coulomb_status (*make)(cache_key key, const void *source, void **value, fault *why);
    void (*destroy)(void *owner, void *value);
    void *owner;
    int idle_limit;
    struct cache_entry *newest;
    _Atomic uint64_t entries, hits, misses;
} cache;

coulomb_status cache_acquire(cache *store, cache_key key, const void *source, void **value,
                             fault *why);

bool cache_holds(cache *store, cache_key key);

/* Accepts NULL. */
void cache_release(cache *store, const void *value);

/* Destroys what nobody is using. */
void cache_clear(cache *store);

/* Never waits for the lock. */
cache_counts cache_count(const cache *store);

#endif
