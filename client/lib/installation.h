/* Finds the parts that were installed with this library. */
#ifndef CLIENT_INSTALLATION_H
#define CLIENT_INSTALLATION_H

#include "protocol/model/fault.h"

#include <limits.h>
#include <stdbool.h>

/* Makes a path from one that is relative to the library's folder. */
bool beside_library(const char *relative, char out[PATH_MAX]);

coulomb_status find_modules(char folder[PATH_MAX], fault *why);

#endif
