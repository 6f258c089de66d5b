/* A store is a place where objects lie, and an object is a path, a size and a version. This is what
 * a store must provide; everything else uses stores through object.h.
 *
 * A new one is a file like local_store.c, and a line in stores.c. Its errors give only the cause,
 * with `system_errno` ENOENT for what is absent, and callers add the path. */
#ifndef STOKER_STORAGE_STORE_H
#define STOKER_STORAGE_STORE_H

#include "stoker.h"

typedef enum object_type {
    OBJECT_ABSENT,
    OBJECT_FILE,
    OBJECT_FOLDER,
    OBJECT_SPECIAL /* a device, a socket or the like */
} object_type;

typedef struct object_info {
    object_type type;
    int64_t size;
    uint64_t version; /* changes with a file's bytes, and with a folder's names */

    /* A store leaves zero those that it does not have. Times are wall_clock()'s. */
    int64_t write_time;
    int64_t change_time; /* of anything about it; unlike write_time, nobody can set it */
    uint64_t device, inode;
    bool is_link; /* told by a listing, and by a look that fails as the link leads nowhere */
} object_info;

/* An object as a listing or an index gave it. */
typedef struct data_file {
    char *path;       /* absolute */
    const char *name; /* the end of `path`: below the deepest folder that holds the whole list */
    int64_t size;
    uint64_t version;
} data_file;

/* A remote store takes these in a data_file, and then goes by what it finds when it first asks. */
enum { SIZE_UNKNOWN = -1, VERSION_UNKNOWN = 0 };

typedef stoker_status (*entry_taker)(void *user, const char *name, const object_info *info,
                                     stoker_error *err);

/* Is given a folder's entries in any order, without "." and "..". */
typedef struct folder_reader {
    void *user;
    /* Whether the entry's info is needed, which may cost a look. `is_file` is false in doubt. */
    bool (*needs_info)(void *user, const char *name, bool is_file);
    /* Comes next, with `info` NULL unless it is needed. A failure ends the listing. */
    entry_taker take;
} folder_reader;

/* What a store keeps of an open object. It is used only in the process that opened it. */
typedef intptr_t object_handle;
enum { NO_HANDLE = -1 };

typedef struct object_store {
    const char *prefix; /* that its paths start with, such as "s3://" */
    bool is_remote;     /* each request is slow, and any call may give STOKER_INTERRUPTED */

    /* Fills a zeroed `out`: from the handle, or from the path if there is none. Follows links. */
    stoker_status (*look)(const char *path, object_handle handle, object_info *out,
                          stoker_error *err);
    /* Its own errors name the folder, and the reader's pass unchanged. */
    stoker_status (*list)(const char *folder, const folder_reader *reader, stoker_error *err);
    stoker_status (*open)(const char *path, object_handle *out, stoker_error *err);
    /* Gives 1 to `size` bytes, or 0 at the end. */
    stoker_status (*read)(object_handle handle, int64_t offset, void *data, size_t size,
                          size_t *got, stoker_error *err);
    void (*close)(object_handle handle);

    /* The rest may be NULL. */

    /* Says that these bytes will be read soon; a size of 0 means all. Called on any thread. */
    void (*read_ahead)(const char *path, int64_t offset, int64_t size);
    /* Gives a read-only mapping, which outlives the handle and is ended by munmap. */
    stoker_status (*map)(object_handle handle, size_t size, void **out, stoker_error *err);
    /* Writes the one spelling that all paths to an object share, in at most PATH_MAX bytes. */
    stoker_status (*real_path)(const char *path, char *out, stoker_error *err);

    /* These are the calls of the same names in object.h. */
    stoker_status (*look_many)(const char *const *paths, size_t count, object_info *out,
                               stoker_error *err);
    stoker_status (*list_tree)(const char *folder, void *user, entry_taker take, stoker_error *err);
    void (*expect)(const data_file *file, int64_t offset, int64_t size);
    void (*will_stream)(object_handle handle, int64_t end);
    /* Asks nothing. Instead, every read fails unless its bytes are of that size and version. */
    stoker_status (*open_listed)(const data_file *file, object_handle *out, stoker_error *err);
} object_store;

extern const object_store local_store;

/* The store whose prefix the path has; otherwise the local one. */
const object_store *store_of(const char *path);

/* A hash of the variables that decide which server a URL leads to. */
uint64_t stores_route(void);

#endif
