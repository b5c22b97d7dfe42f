#include "tests/faulty/device.h"

#include <stdatomic.h>

static atomic_bool is_broken;

coulomb_status device_break(bool waits, fault *why) {
    (void)waits;
    is_broken = true;
    return FAIL(why, COULOMB_E_DEVICE, "a pretended illegal memory access");
}

coulomb_status device_fill(bool is_full, fault *why) {
    return is_full ? FAIL_MEMORY(why) : COULOMB_OK;
}

bool device_pretends_to_be_broken(void) {
    return is_broken;
}
