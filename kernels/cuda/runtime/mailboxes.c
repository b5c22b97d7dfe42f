#include "kernels/cuda/runtime/mailboxes.h"

#include "kernels/cuda/runtime/runtime.h"

#include <pthread.h>
#include <string.h>

typedef union slot {
    mailbox mail;
    union slot *next_spare;
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static slot *spares;

static slot *take_spare(void) {
    pthread_mutex_lock(&lock);
    slot *taken = spares;
    if (taken)
        spares = taken->next_spare;
    pthread_mutex_unlock(&lock);
    return taken;
}

coulomb_status mailbox_take(mailbox **out, fault *why) {
    slot *taken = take_spare();
    if (!taken)
        TRY_CUDA(cudaHostAlloc((void **)&taken, sizeof *taken, cudaHostAllocMapped));
    *out = memset(taken, 0, sizeof *taken);
    return COULOMB_OK;
}

void mailbox_give_back(mailbox *mail) {
    if (!mail)
        return;
    slot *spare = (slot *)mail;
    pthread_mutex_lock(&lock);
    spare->next_spare = spares;
    spares = spare;
    pthread_mutex_unlock(&lock);
}

void mailboxes_clear(void) {
    for (slot *spare; (spare = take_spare());)
        cudaFreeHost(spare);
}
