#include "kernels/batch/workspace.h"

/* Between batches a daemon keeps no more of a block than this, since no client pays for it then. */
static const size_t kept_bytes[BLOCKS] = {16 << 20, 64 << 20, 8 << 20};

/* A guest keeps a larger one too, unless its last batch needed less than this share. */
static const size_t slack_ratio = 16;

static void release(workspace *self, int block) {
    if (!self->block[block].base)
        return;
    if (block == BLOCK_OF_MAIL)
        engine_give_pinned(self->owner, self->block[block].base, self->block[block].bytes);
    else
        self->owner->calls->release(self->lane, self->block[block].base);
    self->block[block].base = NULL;
    self->block[block].bytes = 0;
}

coulomb_status workspace_begin(workspace *self, const batch_client *client, void *const *stream,
                               fault *why) {
    self->client = *client;
    if (!client->payer)
        self->client.payer = &self->owner->device_memory.entrance;
    if (!self->lane)
        TRY(backend_open_lane(self->owner, &self->lane, why));
    self->owner->calls->begin_batch(self->lane, stream, client->cancelled);
    return COULOMB_OK;
}

void workspace_end(workspace *self) {
    for (int block = 0; block < BLOCKS; block++) {
        const size_t used = self->block[block].charged, bytes = self->block[block].bytes;
        if (bytes > kept_bytes[block] && (!self->owner->is_guest || bytes / slack_ratio > used))
            release(self, block);
        self->client.payer->give_back(self->client.payer, used);
        self->block[block].charged = 0;
    }
}

void workspace_free(workspace *self) {
    for (int block = 0; block < BLOCKS; block++)
        release(self, block);
    if (self->lane)
        self->owner->calls->close_lane(self->lane);
}

coulomb_status workspace_reserve(workspace *self, int block, size_t bytes, char **out, fault *why) {
    if (bytes > self->block[block].charged) {
        TRY(self->client.payer->take(self->client.payer, bytes - self->block[block].charged, why));
        self->block[block].charged = bytes;
    }
    if (!self->block[block].base || bytes > self->block[block].bytes) {
        const size_t granule = 1 << 18, roomy = (bytes + bytes / 4) / granule * granule + granule;
        void *memory = NULL;
        release(self, block);
        TRY(block == BLOCK_OF_MAIL
                ? engine_take_pinned(self->owner, roomy, &memory, why)
                : backend_allocate(self->owner, self->lane, roomy, &memory, why));
        self->block[block].base = memory;
        self->block[block].bytes = roomy;
    }
    *out = self->block[block].base;
    return COULOMB_OK;
}
