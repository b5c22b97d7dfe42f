/* Loads a module of this release. Each exports one table of functions, which starts with its
 * version. */
#ifndef PROTOCOL_MODEL_MODULE_H
#define PROTOCOL_MODEL_MODULE_H

#include "protocol/model/fault.h"

/* It stays loaded: OpenMP and CUDA keep threads that would outlive their code. The name and what it
 * is make up a failure's message. */
coulomb_status module_load(const char *folder, const char *name, const char *what,
                           const char *symbol, const void **table, fault *why);

#endif
