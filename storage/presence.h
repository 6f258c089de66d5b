/* Asking whether an object is there, when the answer decides what is read. These fail only if the
 * store could not tell. What it refuses to show counts as absent. */
#ifndef STOKER_STORAGE_PRESENCE_H
#define STOKER_STORAGE_PRESENCE_H

#include "storage/object.h"

/* As object_look, but gives OBJECT_ABSENT in place of an error. */
stoker_status object_seek(const char *path, object_info *out, stoker_error *err);

/* Whether anything has that name, even a link that leads nowhere. */
stoker_status object_find(const char *path, bool *exists, stoker_error *err);

#endif
