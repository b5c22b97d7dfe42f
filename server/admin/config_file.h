/* Reads a file of 'name = value' lines. */
#ifndef SERVER_ADMIN_CONFIG_FILE_H
#define SERVER_ADMIN_CONFIG_FILE_H

#include "protocol/model/fault.h"

#include <stdbool.h>

typedef coulomb_status (*setting_taker)(void *taker, const char *name, const char *value,
                                        fault *why);

/* Stops at the first failure, and adds its line to the message. */
coulomb_status config_file_read(const char *path, bool may_be_missing, setting_taker take,
                                void *taker, fault *why);

#endif
