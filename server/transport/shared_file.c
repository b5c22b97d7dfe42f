#include "server/transport/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

coulomb_status shared_file_make(size_t bytes, int *fd, fault *why) {
    *fd = memfd_create("coulombd-region", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || ftruncate(*fd, (off_t)bytes) != 0 ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot make a shared region: %s", strerror(errno));
    return COULOMB_OK;
}

void shared_file_empty(void *mapping, size_t bytes) {
    if (mapping)
        madvise(mapping, bytes, MADV_REMOVE);
}
