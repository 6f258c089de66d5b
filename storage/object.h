/* Looking at, listing and reading objects, in whichever store their paths name. */
#ifndef STOKER_STORAGE_OBJECT_H
#define STOKER_STORAGE_OBJECT_H

#include "storage/store.h"

/* ---- By path. Errors name it. ---- */

/* Fills `out` after a failure too, as OBJECT_ABSENT. */
stoker_status object_look(const char *path, object_info *out, stoker_error *err);

/* Looks at many at once. One that is absent, or is a remote folder, is OBJECT_ABSENT and no error.
 * A remote store remembers its latest looks and listings, so object_look is quick afterwards. */
stoker_status object_look_many(const char *const *paths, size_t count, object_info *out,
                               stoker_error *err);

/* For the wording of errors, since a failed look counts as absence. Otherwise see presence.h. */
bool object_exists(const char *path);

stoker_status object_list(const char *folder, const folder_reader *reader, stoker_error *err);

/* Only where store_of(folder)->list_tree is set: gives every file at any depth, in any order, with
 * its path below the folder. That takes far fewer requests than a walk. */
stoker_status object_list_tree(const char *folder, void *user, entry_taker take, stoker_error *err);

/* Starts fetching some bytes; a size of 0 means all. Failures show later, when they are read. Safe
 * on any thread. */
void object_read_ahead(const char *path, int64_t offset, int64_t size);

/* ---- Stamps, for what is remembered of an object from one run to the next ---- */

/* Stricter than a version: it also differs once the object has been replaced by one with the same
 * size and time. 0 if the object is absent. */
uint64_t object_stamp(const object_info *info);

/* File times move in ticks, so a write in the same tick as the last one would leave the stamp as it
 * is. This is how long that danger lasts; 0 once it is over. */
int64_t object_settling_time(const object_info *info);

int64_t wall_clock(void); /* nanoseconds since 1970 */

/* ---- Open objects ---- */

/* A zeroed one is closed, and so is one that failed to open. */
typedef struct open_object {
    const object_store *store;
    const char *path; /* not owned */
    object_handle handle;
} open_object;

/* Gives what it has opened in `info`, which need not be a file. Errors name the path. */
stoker_status object_open(const char *path, open_object *out, object_info *info, stoker_error *err);
void object_close(open_object *object);

/* Says that it will be read in order up to about `end`, so that a remote store fetches ahead of
 * each read until there. A later call sets another end. */
void object_will_stream(const open_object *object, int64_t end);

/* Callers add the path to the errors of these two. The first fails unless it gets all `size` bytes;
 * the second gives at least one, or 0 at the end. */
stoker_status object_read(const open_object *object, int64_t offset, void *data, size_t size,
                          stoker_error *err);
stoker_status object_read_some(const open_object *object, int64_t offset, void *data, size_t size,
                               size_t *got, stoker_error *err);

/* ---- Objects that must stay as they were listed ---- */

/* Fails, naming the file, if it is gone or its size or version differ from those listed. Looks at
 * `object` unless that is NULL; but only the path shows that a file was removed or replaced. A
 * remote file always passes, at no cost, since each read of it is checked. */
stoker_status object_check_listed(const data_file *file, const open_object *object,
                                  stoker_error *err);

/* Opens it and makes that check. */
stoker_status object_open_listed(const data_file *file, open_object *out, stoker_error *err);

/* As object_read_ahead. A remote store need not ask what the file is before it uses its cache. */
void object_expect(const data_file *file, int64_t offset, int64_t size);

#endif
