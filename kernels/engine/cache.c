#include "kernels/engine/cache.h"

#include <stdlib.h>
#include <string.h>

typedef struct cache_entry {
    struct cache_entry *older;
    cache_key key;
    void *value;
    int users;
} cache_entry;

/* The link to the key's entry, or the NULL at the list's end. */
static cache_entry **link_to(cache *store, cache_key key) {
    cache_entry **link = &store->newest;
    while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
        link = &(*link)->older;
    return link;
}

static cache_entry *take_out(cache *store, cache_key key) {
    cache_entry **link = link_to(store, key), *entry = *link;
    if (entry)
        *link = entry->older;
    return entry;
}

bool cache_holds(cache *store, cache_key key) {
    pthread_mutex_lock(&store->lock);
    const bool is_held = *link_to(store, key) != NULL;
    pthread_mutex_unlock(&store->lock);
    return is_held;
}

static coulomb_status make_entry(cache *store, cache_key key, const void *source, cache_entry **out,
                                 fault *why) {
    void *value = NULL;
    TRY(store->make(key, source, &value, why));
    *out = malloc(sizeof **out);
    if (!*out) {
        store->destroy(store->owner, value);
        return FAIL_MEMORY(why);
    }
    **out = (cache_entry){.key = key, .value = value};
    store->entries++;
    store->misses++;
    return COULOMB_OK;
}

coulomb_status cache_acquire(cache *store, cache_key key, const void *source, void **value,
                             fault *why) {
    coulomb_status status = COULOMB_OK;
    pthread_mutex_lock(&store->lock);
    cache_entry *entry = take_out(store, key);
    if (entry)
        store->hits++;
    else
        status = make_entry(store, key, source, &entry, why);
    if (status == COULOMB_OK) {
        entry->older = store->newest;
        store->newest = entry;
        entry->users++;
        *value = entry->value;
    }
    pthread_mutex_unlock(&store->lock);
    return status;
}

static void release_and_trim(cache *store, const void *value, int idle_limit) {
    pthread_mutex_lock(&store->lock);
    int idle = 0;
    for (cache_entry **link = &store->newest; *link;) {
        cache_entry *entry = *link;
        entry->users -= entry->value == value;
        if (entry->users == 0 && ++idle > idle_limit) {
            *link = entry->older;
            store->destroy(store->owner, entry->value);
            free(entry);
            store->entries--;
        } else {
            link = &entry->older;
        }
    }
    pthread_mutex_unlock(&store->lock);
}

void cache_release(cache *store, const void *value) {
    if (value)
        release_and_trim(store, value, store->idle_limit);
}

void cache_clear(cache *store) {
    release_and_trim(store, NULL, 0);
}

cache_counts cache_count(const cache *store) {
    return (cache_counts){store->entries, store->hits, store->misses};
}
