#include "datasets/records/record_index.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"

typedef struct indexed_file {
    uint64_t stamp;
    int64_t first_record;
} indexed_file;

uint64_t record_index_identity(const file_list *files, uint64_t seed)
{
    for (size_t i = 0; i < files->count; i++)
        seed = hash_text(seed, files->files[i].path);
    return seed;
}

int64_t record_index_work(const file_list *files)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++)
        bytes += (uint64_t)files->files[i].size;
    return (int64_t)(bytes & INT64_MAX);
}

int64_t record_index_built_count(const index_builder *builder)
{
    return (int64_t)(builder->sections[RECORD_STARTS].size / sizeof(uint64_t));
}

stoker_status record_index_begin_file(index_builder *builder, const data_file *file,
                                      stoker_error *err)
{
    struct stat info;
    if (stat(file->path, &info) != 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s", file->path);
    indexed_file entry = {index_take_stamp(builder, &info), record_index_built_count(builder)};
    return buffer_append(&builder->sections[RECORD_FILES], &entry, sizeof entry) ? STOKER_OK
                                                                                 : FAIL_MEMORY(err);
}

buffer *record_index_begin_record(index_builder *builder)
{
    buffer *bytes = &builder->sections[RECORD_BYTES];
    uint64_t start = bytes->size;
    return buffer_append(&builder->sections[RECORD_STARTS], &start, sizeof start) ? bytes : NULL;
}

stoker_status record_index_conclude(index_builder *builder, const file_list *files,
                                    int64_t bad_count, const stoker_error *first_bad,
                                    stoker_error *err)
{
    int64_t count = record_index_built_count(builder);
    if (count == 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s holds no samples%s", files->files[0].path,
                    files->count > 1 ? ", and nor do the other files" : "");
    if (bad_count > 0 &&
        !index_warn(builder, "%" PRId64 " of %" PRId64 " samples cannot be read; the first is %s",
                    bad_count, count, first_bad->message))
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

bool record_index_is_current(const dataset_index *index, const file_list *files)
{
    const indexed_file *entries = (const indexed_file *)index->sections[RECORD_FILES].data;
    if (index->sections[RECORD_FILES].size != files->count * sizeof *entries)
        return false;
    for (size_t i = 0; i < files->count; i++) {
        struct stat info;
        if (stat(files->files[i].path, &info) != 0 || file_stamp(&info) != entries[i].stamp)
            return false;
    }
    return record_index_count(index) > 0;
}

int64_t record_index_count(const dataset_index *index)
{
    return (int64_t)(index->sections[RECORD_STARTS].size / sizeof(uint64_t));
}

span record_index_at(const dataset_index *index, int64_t record, size_t *file)
{
    const indexed_file *entries = (const indexed_file *)index->sections[RECORD_FILES].data;
    size_t end = index->sections[RECORD_FILES].size / sizeof *entries;
    for (*file = 0; end - *file > 1;) {
        size_t middle = *file + (end - *file) / 2;
        *(entries[middle].first_record <= record ? file : &end) = middle;
    }
    span bytes = index->sections[RECORD_BYTES];
    uint64_t start = ((const uint64_t *)index->sections[RECORD_STARTS].data)[record];
    return text_from(bytes, start < bytes.size ? start : bytes.size);
}
