#include "datasets/arrays/array_file.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/idx.h"
#include "datasets/arrays/npy.h"
#include "datasets/arrays/safetensors.h"
#include "datasets/arrays/zip.h"

/* The second tells any format, and holds the whole header of most files. */
enum { MAX_MEMBER_NAME = 1024, FIRST_BYTES = 128 };

/* ---- One array ---- */

static stoker_status read_elements(array_input *in, size_t header_size, array_view *view,
                                   size_t *surplus, stoker_error *err)
{
    span body;
    TRY(array_view_measure(view, err));
    TRY(array_input_body(in, header_size, view->bytes, &body, surplus, err));
    return array_view_attach(view, body, err);
}

static stoker_status read_npy(array_input *in, array_view *view, size_t *surplus, stoker_error *err)
{
    span head;
    size_t header_size;
    TRY(array_input_head(in, FIRST_BYTES, &head, err));
    TRY(npy_header_size(head, &header_size, err));
    TRY(array_input_head(in, header_size, &head, err));
    TRY(npy_parse_header(&head, view, err));
    return read_elements(in, header_size, view, surplus, err);
}

stoker_status array_file_view_npy(const mapped_file *file, array_view *view, size_t *surplus,
                                  stoker_error *err)
{
    array_input in = {file, file->bytes};
    stoker_status status = read_npy(&in, view, surplus, err);
    array_input_free(&in);
    return status;
}

static stoker_status read_idx(array_input *in, span head, array_view *view, stoker_error *err)
{
    size_t header_size, surplus;
    TRY(idx_parse_header(head, view, &header_size, err));
    TRY(read_elements(in, header_size, view, &surplus, err));
    /* The magic number is too weak to go by alone. */
    if (surplus > 0)
        return FAIL(err, STOKER_ERROR_DATA, "has %s%zu bytes more than its IDX header declares",
                    in->inflater && surplus > MAX_SURPLUS ? "at least " : "", surplus);
    return STOKER_OK;
}

void array_sink_note_surplus(const array_sink *sink, const array_input *in, size_t surplus)
{
    if (surplus > 0)
        sink->warn(sink->user, in->inflater && surplus > MAX_SURPLUS ? SURPLUS_WARNING
                                   ", and neither is the checksum"
                                                                     : SURPLUS_WARNING);
}

static stoker_status scan_only_array(array_input *in, span head, const array_sink *sink,
                                     stoker_error *err)
{
    if (!npy_has_magic(head) && !idx_has_magic(head))
        return FAIL(err, STOKER_ERROR_DATA, "not a .npy, .npz, safetensors or IDX file");
    if (!sink->wants(sink->user, ARRAY_FILE_ONLY_NAME))
        return STOKER_OK;
    array_view view;
    size_t surplus = 0;
    TRY(npy_has_magic(head) ? read_npy(in, &view, &surplus, err) : read_idx(in, head, &view, err));
    array_sink_note_surplus(sink, in, surplus);
    return sink->take(sink->user, ARRAY_FILE_ONLY_NAME, &view, err);
}

/* ---- Archives ---- */

stoker_status array_sink_offer(const array_sink *sink, const char *name, stoker_status parsed,
                               const array_view *view, stoker_error *err)
{
    stoker_status status = parsed == STOKER_OK ? sink->take(sink->user, name, view, err) : parsed;
    if (status < 0)
        error_prefix(err, "member '%s'", name);
    return status;
}

static stoker_status read_npz_member(array_input *in, const zip_member *member,
                                     const array_sink *sink, array_view *out, stoker_error *err)
{
    size_t surplus;
    TRY(zip_check_method(member, err));
    if (member->method == ZIP_DEFLATED)
        TRY(array_input_inflate(in, BARE_DEFLATE, sink->memory, sink->progress, err));
    TRY(read_npy(in, out, &surplus, err));
    if (in->inflater && (surplus <= MAX_SURPLUS || in->inflated > member->size))
        TRY(zip_check_content(member, in->inflated, in->crc, err));
    array_sink_note_surplus(sink, in, surplus);
    return STOKER_OK;
}

static stoker_status offer_npz_member(const mapped_file *file, const zip_member *member,
                                      const array_sink *sink, stoker_error *err)
{
    size_t suffix = strlen(".npy"), length = member->name.size - suffix;
    if (member->name.size <= suffix || memcmp(member->name.data + length, ".npy", suffix) != 0)
        return STOKER_OK;
    if (length > MAX_MEMBER_NAME)
        return FAIL(err, STOKER_ERROR_DATA, "a member's name is longer than the limit of %d bytes",
                    MAX_MEMBER_NAME);
    char name[MAX_MEMBER_NAME + 1];
    memcpy(name, member->name.data, length);
    name[length] = '\0';
    if (!sink->wants(sink->user, name))
        return STOKER_OK;
    array_view view;
    array_input in = {file, member->stored};
    stoker_status status = read_npz_member(&in, member, sink, &view, err);
    array_input_free(&in);
    return array_sink_offer(sink, name, status, &view, err);
}

static stoker_status scan_npz(array_input *in, const array_sink *sink, stoker_error *err)
{
    span archive;
    TRY(array_input_whole(in, &archive, err));
    zip_reader zip;
    zip_member member;
    stoker_status status = zip_open(in->file, archive, &zip, err);
    while (status == STOKER_OK && (status = zip_next(&zip, &member, err)) == STOKER_OK)
        status = offer_npz_member(in->file, &member, sink, err);
    zip_close(&zip);
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status scan_input(array_input *in, const array_sink *sink, stoker_error *err)
{
    span head;
    TRY(array_input_head(in, FIRST_BYTES, &head, err));
    /* A safetensors file starts with a length, which may look like gzip's or zip's magic number. */
    if (is_compressed(head) && !safetensors_has_magic(head)) {
        TRY(array_input_inflate(in, GZIP_OR_ZSTD, sink->memory, sink->progress, err));
        TRY(array_input_head(in, FIRST_BYTES, &head, err));
    }
    if (safetensors_has_magic(head))
        return safetensors_scan(in, sink, err);
    if (zip_has_magic(head))
        return scan_npz(in, sink, err);
    return scan_only_array(in, head, sink, err);
}

stoker_status array_file_scan(const mapped_file *file, span bytes, const array_sink *sink,
                              stoker_error *err)
{
    array_input in = {file, bytes};
    stoker_status status = scan_input(&in, sink, err);
    array_input_free(&in);
    return status;
}
