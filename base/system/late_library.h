/* Libraries that are loaded only when they are first needed. */
#ifndef STOKER_BASE_SYSTEM_LATE_LIBRARY_H
#define STOKER_BASE_SYSTEM_LATE_LIBRARY_H

#include "stoker.h"

/* Loads it into `*library`, unless that is set. Gives a shortage, which the next call may not meet,
 * or else STOKER_ERROR_UNSUPPORTED with the `advice` and the dynamic linker's words. */
stoker_status library_load(const char *name, const char *advice, void *_Atomic *library,
                           stoker_error *err);

/* Copies a function's address to `member`. False if the library lacks it. */
bool library_find(void *library, const char *name, void *member);

#endif
