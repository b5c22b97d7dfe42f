/* A message as its frames with a mark between them. Unlike a prefix of sizes, the marks stay right
 * when a mutation makes a frame longer or shorter. */
#ifndef TESTS_FUZZ_FRAME_MARKS_H
#define TESTS_FUZZ_FRAME_MARKS_H

#include "protocol/wire/message.h"

/* The frames borrow from the bytes. */
frames frames_from_marked(const uint8_t *bytes, size_t size);

/* Returns the bytes written, or 0 if they would not fit. */
size_t frames_to_marked(const frames *parts, uint8_t *out, size_t room);

#endif
