#include "client/lib/api.h"

#include "protocol/model/schema.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* A size beyond this is a field that was never set. */
enum { LARGEST_STRUCT = 4096, SIZE_BYTES = sizeof(uint64_t) };

static pid_t known_process; /* 0 if forks cannot be followed */

static void note_process(void) {
    known_process = getpid();
}

__attribute__((constructor)) static void follow_forks(void) {
    if (pthread_atfork(NULL, NULL, note_process) == 0)
        note_process();
}

pid_t this_process(void) {
    return known_process ? known_process : getpid();
}

fault *last_fault(void) {
    static _Thread_local fault latest;
    return &latest;
}

const char *coulomb_last_error(void) {
    return last_fault()->text;
}

const char *coulomb_version(void) {
    return COULOMB_VERSION;
}

const char *coulomb_status_name(coulomb_status status) {
    const char *name = word_name(status_words, status);
    return name ? name : "unknown";
}

static uint64_t size_of(const void *theirs) {
    return *(const uint64_t *)theirs;
}

coulomb_status struct_check_size(const void *theirs, const char *name, fault *why) {
    const uint64_t size = size_of(theirs);
    if (size > SIZE_BYTES && size <= LARGEST_STRUCT && size % SIZE_BYTES == 0)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_INVALID, "%s.size is %" PRIu64 "; start from COULOMB_INIT(%s)", name,
                size, name);
}

coulomb_status struct_import(const void *theirs, void *ours, size_t our_size, const char *name,
                             fault *why) {
    if (!theirs || size_of(theirs) != our_size)
        memset(ours, 0, our_size);
    if (theirs) {
        TRY(struct_check_size(theirs, name, why));
        for (size_t i = our_size; i < size_of(theirs); i++)
            if (((const char *)theirs)[i])
                return FAIL(why, COULOMB_E_UNSUPPORTED,
                            "%s sets a field at byte %zu, which is newer than library %s", name, i,
                            COULOMB_VERSION);
        memcpy(ours, theirs, size_of(theirs) < our_size ? size_of(theirs) : our_size);
    }
    *(uint64_t *)ours = our_size;
    return COULOMB_OK;
}

coulomb_status struct_export(const void *ours, size_t our_size, void *theirs, const char *name,
                             fault *why) {
    TRY(struct_check_size(theirs, name, why));
    const uint64_t size = size_of(theirs);
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    *(uint64_t *)theirs = size;
    return COULOMB_OK;
}
