#include "tests/fuzz/frame_marks.h"

#include <string.h>

/* No msgpack value starts with this byte. */
static const uint8_t mark[] = {0xc1, 0xc1};

frames frames_from_marked(const uint8_t *bytes, size_t size) {
    frames parts = {0};
    for (const uint8_t *next = bytes, *end = bytes + size; next && parts.count < MAX_FRAMES;) {
        const uint8_t *found = memmem(next, (size_t)(end - next), mark, sizeof mark);
        parts.frame[parts.count++] = (span){next, (size_t)((found ? found : end) - next)};
        next = found ? found + sizeof mark : NULL;
    }
    return parts;
}

size_t frames_to_marked(const frames *parts, uint8_t *out, size_t room) {
    if (frames_bytes(parts) + parts->count * sizeof mark > room)
        return 0;
    uint8_t *next = out;
    for (size_t i = 0; i < parts->count; i++) {
        next = mempcpy(next, mark, i ? sizeof mark : 0);
        next = mempcpy(next, parts->frame[i].data, parts->frame[i].size);
    }
    return (size_t)(next - out);
}
