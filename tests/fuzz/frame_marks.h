/* A message as its frames with a mark between them. Unlike a prefix of sizes, the marks stay right
 * when a mutation makes a frame longer or shorter. */
#ifndef TESTS_FUZZ_FRAME_MARKS_H
#define TESTS_FUZZ_FRAME_MARKS_H

/* No msgpack value starts with this byte. */
#define FRAME_MARK "\xc1\xc1"

#endif
