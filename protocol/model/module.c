#include "protocol/model/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

coulomb_status module_load(const char *folder, const char *name, const char *what,
                           const char *symbol, const void **table, fault *why) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *version = module ? dlsym(module, symbol) : NULL;
    if (!version)
        return FAIL(why, COULOMB_E_DEVICE, "the %s %s cannot be loaded: %s", name, what, dlerror());
    if (strcmp(version, COULOMB_VERSION) != 0)
        return FAIL(why, COULOMB_E_DEVICE, "%s is of version %s, not %s", path, version,
                    COULOMB_VERSION);
    *table = version;
    return COULOMB_OK;
}
