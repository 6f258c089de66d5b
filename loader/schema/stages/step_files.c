#include "loader/schema/stages/step_files.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "base/text/text.h"
#include "storage/cloud/hub/model.h"
#include "storage/streams/byte_stream.h"

#define MAX_FILE_SIZE (256 * MIB)

static bool names_a_file(const char *text)
{
    span name = text_of(text);
    return text_ends_with(name, ".json") || text_ends_with(name, ".gz");
}

/* What is on this machine wins over the hub. */
static stoker_status locate(const value *name, const char *file, const char *written, buffer *path,
                            stoker_error *err)
{
    object_info info;
    char found[PATH_MAX];
    stoker_status status = object_look(written, &info, err);
    if (status != STOKER_OK && error_is_mishap(err))
        return status;
    bool is_url = strstr(written, "://") != NULL;
    if (info.type == OBJECT_FOLDER ||
        (is_url && info.type == OBJECT_ABSENT && !names_a_file(written)))
        return buffer_printf(path, "%s/%s", written, file) ? STOKER_OK : FAIL_MEMORY(err);
    if (status != STOKER_OK && !names_a_file(name->text) && hub_is_model_name(name->text)) {
        written = found;
        status = hub_model_locate(name->text, file, found, err);
    }
    TRY(status);
    return buffer_printf(path, "%s", written) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_all(byte_stream *stream, buffer *bytes, stoker_error *err)
{
    for (size_t got = MIB; got == MIB; bytes->size += got) {
        if (bytes->size > MAX_FILE_SIZE)
            return FAIL(err, STOKER_ERROR_CONFIG, "it is larger than the limit of %s",
                        format_bytes(MAX_FILE_SIZE).text);
        if (!buffer_reserve(bytes, bytes->size + MIB))
            return FAIL_MEMORY(err);
        TRY(byte_stream_read(stream, bytes->data + bytes->size, MIB, &got, err));
    }
    return STOKER_OK;
}

static stoker_status read_path(const char *path, buffer *bytes, stoker_error *err)
{
    file_list list;
    TRY(file_list_of_one(path, &list, err));
    byte_stream stream = {.cancel_fd = -1};
    stoker_status status = byte_stream_open_file(&stream, list.files, err);
    if (status == STOKER_OK)
        status = error_name(read_all(&stream, bytes, err), path, err);
    byte_stream_free(&stream);
    file_list_free(&list);
    return status;
}

stoker_status step_file_read(const value *name, const char *file, buffer *bytes, buffer *path,
                             stoker_error *err)
{
    char *written = path_resolve(name);
    if (!written)
        return FAIL_MEMORY(err);
    stoker_status status = locate(name, file, written, path, err);
    if (status == STOKER_OK)
        status = read_path((const char *)path->data, bytes, err);
    if (status < 0 && !object_exists(written) && !strstr(written, "://") &&
        !error_mentions(err, written))
        error_prefix(err, "there is no %s, so it was taken for a model on the hub", written);
    free(written);
    if (status == STOKER_ERROR_IO && err->system_errno == ENOENT)
        return err->status = STOKER_ERROR_CONFIG;
    return status;
}
