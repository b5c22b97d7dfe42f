/* The benchmark's clients are processes of their own, which report through shared memory. */
#ifndef BENCH_PROCESSES_H
#define BENCH_PROCESSES_H

#include <stddef.h>
#include <sys/types.h>

enum { NAP_MICROSECONDS = 1000 };

/* Zeroed, and the same in clients that are started later; munmap frees it. NULL after saying why.
 */
void *share_with_clients(size_t bytes);

/* Like fork, but the child does not outlive the benchmark. Says why it fails. */
pid_t start_client(void);

#endif
