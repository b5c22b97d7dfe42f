/* What every public function needs: the thread's last error, and size-first structs. */
#ifndef CLIENT_API_H
#define CLIENT_API_H

#include "coulomb.h"
#include "protocol/model/fault.h"

#include <sys/types.h>

/* The fault behind coulomb_last_error. Pass it only where a failure ends the public call. */
fault *last_fault(void);

/* getpid without its system call, which every step would pay twice. */
pid_t this_process(void);

#define REQUIRE(pointer)                                                                           \
    TRY((pointer) ? COULOMB_OK                                                                     \
                  : FAIL(last_fault(), COULOMB_E_INVALID, "%s: %s is NULL", __func__, #pointer))

/* Copies a struct from a caller built against any release; NULL gives all defaults. What an older
 * one lacks is zero, and a newer one is refused if it has set what this library does not know. */
coulomb_status struct_import(const void *theirs, void *ours, size_t our_size, const char *name,
                             fault *why);

/* Fills in as much as the caller's struct holds, and leaves its size alone. */
coulomb_status struct_export(const void *ours, size_t our_size, void *theirs, const char *name,
                             fault *why);

coulomb_status struct_check_size(const void *theirs, const char *name, fault *why);

#endif
