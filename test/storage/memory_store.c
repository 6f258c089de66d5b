#include "test/storage/memory_store.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

enum { MAX_FILES = 64, MOST_AT_ONCE = 100 };

static memory_file files[MAX_FILES];
static int count;

static int find(const char *path)
{
    for (int i = 0; i < count; i++)
        if (strcmp(files[i].path, path) == 0)
            return i;
    return NO_HANDLE;
}

memory_file *memory_file_at(const char *path)
{
    if (find(path) == NO_HANDLE)
        snprintf(files[count++].path, sizeof files->path, "%s", path);
    return &files[find(path)];
}

/* The rest of a file's path below the folder, or NULL. */
static const char *below(const char *folder, int file)
{
    size_t size = strlen(folder) - (folder[strlen(folder) - 1] == '/');
    const char *path = files[file].path;
    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

static stoker_status fail_absent(stoker_error *err)
{
    errno = ENOENT;
    return FAIL_ERRNO(err, STOKER_ERROR_IO, "not in memory");
}

static stoker_status look(const char *path, object_handle file, object_info *out, stoker_error *err)
{
    if (file != NO_HANDLE || (file = find(path)) != NO_HANDLE) {
        if (files[file].is_out_of_reach)
            return stoker_fail(err, STOKER_ERROR_IO, "out of reach");
        *out = (object_info){OBJECT_FILE, (int64_t)files[file].bytes.size, files[file].version};
        return STOKER_OK;
    }
    for (int i = 0; i < count; i++)
        if (below(path, i))
            *out = (object_info){OBJECT_FOLDER, .version = out->version + 1};
    return out->type == OBJECT_FOLDER ? STOKER_OK : fail_absent(err);
}

static bool is_first_below(const char *folder, int file)
{
    for (int i = 0; i < file; i++)
        if (below(folder, i))
            return false;
    return true;
}

static stoker_status list(const char *folder, const folder_reader *reader, stoker_error *err)
{
    for (int i = 0; i < count; i++) {
        const char *rest = below(folder, i);
        if (!rest)
            continue;
        char path[sizeof files->path];
        size_t start = (size_t)(rest - files[i].path);
        snprintf(path, sizeof path, "%.*s", (int)(start + strcspn(rest, "/")), files[i].path);
        object_info info = {0};
        look(path, NO_HANDLE, &info, NULL);
        if (!is_first_below(path, i))
            continue;
        bool needed = reader->needs_info(reader->user, path + start, info.type == OBJECT_FILE);
        TRY(reader->take(reader->user, path + start, needed ? &info : NULL, err));
    }
    return STOKER_OK;
}

static stoker_status open_file(const char *path, object_handle *out, stoker_error *err)
{
    return (*out = find(path)) != NO_HANDLE ? STOKER_OK : fail_absent(err);
}

static stoker_status read_file(object_handle file, int64_t offset, void *data, size_t size,
                               size_t *got, stoker_error *err)
{
    (void)err;
    const buffer *bytes = &files[file].bytes;
    *got = (size_t)clamp_i64((int64_t)bytes->size - offset, 0, min_i64(size, MOST_AT_ONCE));
    if (*got > 0)
        memcpy(data, bytes->data + offset, *got);
    return STOKER_OK;
}

static void close_file(object_handle file)
{
    (void)file;
}

const object_store memory_store = {"mem://", .look = look, list, open_file, read_file, close_file};
