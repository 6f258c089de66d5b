#include "datasets/records/stream_parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/records/file_names.h"
#include "datasets/records/record_fill.h"
#include "storage/remote/session.h"

/* Resuming reads a part's lines again from its start, so even a huge corpus has small ones. */
#define LEAST_PART_BYTES (256 * KIB)
#define MOST_PART_BYTES (64 * MIB)
enum { USUAL_PARTS = 256 };

/* Enough for the first blocks; the store follows on from there. Where the starts of all lanes must
 * wait in memory, they are shorter. */
#define START_BYTES (8 * MIB)
#define START_BYTES_IN_MEMORY MIB

/* A power of two, so that the parts of one file divide evenly among lanes. */
static int64_t count_parts(const record_files *files, size_t shard, int64_t most_bytes)
{
    if (!files->has_lines || shard_list_is_piped(&files->shards))
        return 1;
    const data_file *file = &files->shards.files.files[shard];
    int64_t count = 1;
    if (text_is_among(file_extension(text_of(file->path)), "jsonl ndjson"))
        while (file->size / count > most_bytes)
            count *= 2;
    return count;
}

static bool add_parts(record_files *files, size_t shard, int64_t count)
{
    if (count == 1)
        return buffer_append(&files->parts, &(shard_part){shard}, sizeof(shard_part));
    const data_file *file = &files->shards.files.files[shard];
    for (int64_t i = 0; i < count; i++) {
        shard_part part = {shard, mul_div(i, file->size, count), mul_div(i + 1, file->size, count)};
        buffer name = {0};
        if (i > 0 && !buffer_printf(&name, "%s (from byte %" PRId64 ")", file->path, part.first))
            return false;
        part.name = (char *)name.data;
        if (!buffer_append(&files->parts, &part, sizeof part)) {
            buffer_free(&name);
            return false;
        }
    }
    return true;
}

stoker_status stream_parts_cut(record_files *files, stoker_error *err)
{
    int64_t most_bytes = clamp_i64(divide_up(file_list_bytes(&files->shards.files), USUAL_PARTS),
                                   LEAST_PART_BYTES, MOST_PART_BYTES);
    for (size_t shard = 0; shard < files->shards.count; shard++)
        if (!add_parts(files, shard, count_parts(files, shard, most_bytes)))
            return FAIL_MEMORY(err);
    return STOKER_OK;
}

void stream_parts_free(record_files *files)
{
    for (size_t i = 0; i < stream_part_count(files); i++)
        free(((shard_part *)files->parts.data)[i].name);
    buffer_free(&files->parts);
}

void stream_expect_part(const record_files *files, const shard_part *part)
{
    if (shard_list_is_piped(&files->shards))
        return;
    const data_file *file = &files->shards.files.files[part->shard];
    int64_t end = part->end > 0 ? part->end : file->size;
    if (!store_of(file->path)->is_remote || file->size <= 0)
        return;
    int64_t size = remote_keeps_fetches() ? START_BYTES : START_BYTES_IN_MEMORY;
    object_expect(file, part->first, min_i64(end - part->first, size));
}

void stream_expect_named_files(const record_files *files, const record *r)
{
    for (int i = 0; i < files->fields.count; i++) {
        span name = bytes_of(&r->values[i]);
        if (r->values[i].holds == HOLDS_TEXT && files->fields.specs[i].as != AS_TEXT &&
            (store_of(files->root[0] ? files->root : r->shard)->is_remote ||
             memmem(name.data, name.size, "://", 3))) {
            record_read_ahead(files, r);
            return;
        }
    }
}
