/* For hosts that cannot get inih. */
#include "server/admin/config_file.h"

#include <unistd.h>

coulomb_status config_file_read(const char *path, bool may_be_missing, setting_taker take,
                                void *taker, fault *why) {
    (void)take, (void)taker;
    if (may_be_missing && access(path, F_OK) != 0)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_UNSUPPORTED,
                "cannot read %s: this daemon was built with COULOMB_CONFIG_FILES off; use flags",
                path);
}
