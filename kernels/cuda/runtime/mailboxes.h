/* Mailboxes are kept for reuse: pinning one takes long, and freeing one stalls every stream. */
#ifndef KERNELS_CUDA_RUNTIME_MAILBOXES_H
#define KERNELS_CUDA_RUNTIME_MAILBOXES_H

#include "kernels/cuda/device_job.h"
#include "protocol/model/fault.h"

#include <pthread.h>

typedef struct mailboxes {
    pthread_mutex_t lock;
    union slot *spares;
} mailboxes;

/* It is zeroed. */
coulomb_status mailbox_take(mailboxes *self, mailbox **out, fault *why);

/* Accepts NULL. No kernel may be using it. */
void mailbox_give_back(mailboxes *self, mailbox *mail);

void mailboxes_clear(mailboxes *self);

#endif
