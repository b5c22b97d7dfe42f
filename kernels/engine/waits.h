/* Notes since when threads have been blocked in the back end, so that a hang can be seen. */
#ifndef KERNELS_ENGINE_WAITS_H
#define KERNELS_ENGINE_WAITS_H

void wait_begin(void);
void wait_end(void);

#endif
