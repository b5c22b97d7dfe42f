/* Frames on a byte stream: a prefix, each frame's size, then the frames. A message of no frames is
 * the doorbell. */
#ifndef PROTOCOL_WIRE_FRAMING_H
#define PROTOCOL_WIRE_FRAMING_H

#include "protocol/wire/message.h"

typedef struct frame_prefix {
    char magic[4];
    uint32_t count;
    uint64_t size[MAX_FRAMES]; /* only count of them are sent */
} frame_prefix;

/* Fills in the prefix and returns the bytes of it to send. */
size_t frame_prefix_of(const frames *parts, frame_prefix *out);

/* Assembles one message at a time. Starts zeroed. */
typedef struct frame_reader {
    uint64_t most_bytes; /* in the message; 0 means the protocol's limit */
    frame_prefix prefix;
    size_t prefix_read;
    char *body;
    size_t body_size, body_read;
} frame_reader;

/* Where the next bytes go, and how many of them belong to this message at most. */
void *frame_reader_space(frame_reader *reader, size_t *room);

/* Takes note of bytes put there. Sets *complete once *out holds a message, which lasts until
 * frame_reader_reset. After a failure the stream is unusable. */
coulomb_status frame_reader_advance(frame_reader *reader, size_t bytes, frames *out, bool *complete,
                                    fault *why);
void frame_reader_reset(frame_reader *reader);

#endif
