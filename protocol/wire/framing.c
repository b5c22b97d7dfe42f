#include "protocol/wire/framing.h"

#include <stdlib.h>
#include <string.h>

static const char magic[4] = {'C', 'L', 'M', 'B'};
static const size_t fixed_bytes = offsetof(frame_prefix, size);

static size_t prefix_bytes(const frame_prefix *prefix) {
    return fixed_bytes + prefix->count * sizeof prefix->size[0];
}

size_t frame_prefix_of(const frames *parts, frame_prefix *out) {
    memcpy(out->magic, magic, sizeof magic);
    out->count = (uint32_t)parts->count;
    for (size_t i = 0; i < parts->count; i++)
        out->size[i] = parts->frame[i].size;
    return prefix_bytes(out);
}

void *frame_reader_space(frame_reader *reader, size_t *room) {
    if (reader->body) {
        *room = reader->body_size - reader->body_read;
        return reader->body + reader->body_read;
    }
    const size_t goal =
        reader->prefix_read < fixed_bytes ? fixed_bytes : prefix_bytes(&reader->prefix);
    *room = goal - reader->prefix_read;
    return (char *)&reader->prefix + reader->prefix_read;
}

static coulomb_status advance_prefix(frame_reader *reader, size_t bytes, fault *why) {
    const frame_prefix *prefix = &reader->prefix;
    reader->prefix_read += bytes;
    if (reader->prefix_read < fixed_bytes)
        return COULOMB_OK;
    if (memcmp(prefix->magic, magic, sizeof magic) != 0)
        return FAIL(why, COULOMB_E_PROTOCOL, "malformed message: it does not start with CLMB");
    if (prefix->count > MAX_FRAMES)
        return FAIL(why, COULOMB_E_PROTOCOL, "a message has %d frames at most", MAX_FRAMES);
    if (reader->prefix_read < prefix_bytes(prefix))
        return COULOMB_OK;
    const uint64_t most = reader->most_bytes ? reader->most_bytes : MAX_MESSAGE_BYTES;
    for (uint32_t i = 0; i < prefix->count; i++) {
        TRY(frames_check_size(prefix->size[i], most, why)); /* so that the sum cannot wrap */
        reader->body_size += prefix->size[i];
    }
    TRY(frames_check_size(reader->body_size, most, why));
    reader->body = malloc(reader->body_size + 1);
    return reader->body ? COULOMB_OK : FAIL_MEMORY(why);
}

coulomb_status frame_reader_advance(frame_reader *reader, size_t bytes, frames *out, bool *complete,
                                    fault *why) {
    *complete = false;
    if (reader->body)
        reader->body_read += bytes;
    else
        TRY(advance_prefix(reader, bytes, why));
    if (!reader->body || reader->body_read < reader->body_size)
        return COULOMB_OK;

    const char *next = reader->body;
    out->count = reader->prefix.count;
    for (size_t i = 0; i < out->count; next += out->frame[i++].size)
        out->frame[i] = (span){next, reader->prefix.size[i]};
    *complete = true;
    return COULOMB_OK;
}

void frame_reader_reset(frame_reader *reader) {
    free(reader->body);
    *reader = (frame_reader){0};
}
