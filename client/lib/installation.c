#include "client/lib/installation.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

static char own_folder[PATH_MAX];

/* At once: the library may have been named by a relative path, and the program may move on. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info library;
    char path[PATH_MAX];
    if (dladdr(own_folder, &library) && realpath(library.dli_fname, path))
        snprintf(own_folder, sizeof own_folder, "%s", dirname(path));
}

bool beside_library(const char *relative, char out[PATH_MAX]) {
    return *own_folder && snprintf(out, PATH_MAX, "%s/%s", own_folder, relative) < PATH_MAX;
}

coulomb_status find_modules(char folder[PATH_MAX], fault *why) {
    return beside_library(MODULES_FROM_LIBRARY, folder)
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_SYSTEM, "cannot find the library's own file");
}
