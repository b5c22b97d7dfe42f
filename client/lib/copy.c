#include "client/lib/copy.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static void widen(double *restrict to, const float *restrict from, size_t count, double unit) {
    for (size_t k = 0; k < count; k++)
        to[k] = unit * from[k];
}

#if defined(__x86_64__)
#include <immintrin.h>

/* Going through four parts at once keeps more of the prefetchers busy. Wider vectors gain little.
 * Timed on a Xeon (Sapphire Rapids). */
enum { LINE = 64, PARTS = 4, LEAST_STREAMED_BYTES = 4 << 20, MOST_OFFERED_BYTES = 128 << 10 };

static size_t bytes_to_line(const void *address) {
    return -(uintptr_t)address % LINE;
}

/* Past the caches: a GPU reads lines that lie dirty in a core's at 19 GB/s, and memory at 50. */
void copy_to_device(char *to, const char *from, size_t bytes) {
    const size_t part = bytes_to_line(to) ? 0 : bytes / PARTS / LINE * LINE, done = PARTS * part;
    for (size_t line = 0; line < part; line += LINE)
        for (size_t at = line; at < done; at += part)
            for (size_t k = at; k < at + LINE; k += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + k), _mm_loadu_si128((const __m128i *)(from + k)));
    _mm_sfence(); /* no atomic store orders those */
    memcpy(to + done, from + done, bytes - done);
}

/* Only so much can be done before the GPU starts to read. Other processors ignore the instruction.
 */
__attribute__((target("cldemote"))) void offer_to_device(char *array, size_t bytes) {
    for (size_t at = 0; at < bytes && at < MOST_OFFERED_BYTES; at += LINE)
        _cldemote(array + at);
}

static inline void widen_parts(double *to, const float *from, size_t part, double unit,
                               bool is_streamed) {
    const __m128d units = _mm_set1_pd(unit);
    for (size_t line = 0; line < part; line += LINE / sizeof *to)
        for (size_t at = line; at < PARTS * part; at += part)
            for (size_t k = at; k < at + LINE / sizeof *to; k += 2) {
                const __m128 pair = _mm_castsi128_ps(_mm_loadu_si64(from + k));
                const __m128d wide = _mm_mul_pd(units, _mm_cvtps_pd(pair));
                if (is_streamed)
                    _mm_stream_pd(to + k, wide);
                else
                    _mm_storeu_pd(to + k, wide);
            }
    _mm_sfence();
}

/* Only a target that would not stay in the caches goes past them. */
void copy_widening(double *to, const float *from, size_t count, double unit) {
    const size_t ragged = bytes_to_line(to) / sizeof *to, head = ragged < count ? ragged : count;
    const size_t part = (count - head) / PARTS / LINE * LINE, done = head + PARTS * part;
    widen(to, from, head, unit);
    if (count * sizeof *to < LEAST_STREAMED_BYTES || bytes_to_line(to + head))
        widen_parts(to + head, from + head, part, unit, false);
    else
        widen_parts(to + head, from + head, part, unit, true);
    widen(to + done, from + done, count - done, unit);
}

#else

void copy_to_device(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
}

void offer_to_device(char *array, size_t bytes) {
    (void)array, (void)bytes;
}

void copy_widening(double *to, const float *from, size_t count, double unit) {
    widen(to, from, count, unit);
}

#endif
