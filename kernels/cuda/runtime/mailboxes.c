#include "kernels/cuda/runtime/mailboxes.h"

#include "kernels/cuda/runtime/context.h"

#include <string.h>

typedef union slot {
    mailbox mail;
    union slot *next_spare;
} slot;

static slot *take_spare(mailboxes *self) {
    pthread_mutex_lock(&self->lock);
    slot *taken = self->spares;
    if (taken)
        self->spares = taken->next_spare;
    pthread_mutex_unlock(&self->lock);
    return taken;
}

coulomb_status mailbox_take(mailboxes *self, mailbox **out, fault *why) {
    slot *taken = take_spare(self);
    if (!taken)
        TRY_CUDA(cudaHostAlloc((void **)&taken, sizeof *taken, cudaHostAllocMapped));
    *out = memset(taken, 0, sizeof *taken);
    return COULOMB_OK;
}

void mailbox_give_back(mailboxes *self, mailbox *mail) {
    if (!mail)
        return;
    slot *spare = (slot *)mail;
    pthread_mutex_lock(&self->lock);
    spare->next_spare = self->spares;
    self->spares = spare;
    pthread_mutex_unlock(&self->lock);
}

void mailboxes_clear(mailboxes *self) {
    for (slot *spare; (spare = take_spare(self));)
        cudaFreeHost(spare);
}
