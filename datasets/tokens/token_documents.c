/* Reading the documents of token files, whole or in runs. */
#include "base/dtype.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "datasets/tokens/token_set.h"

static stoker_status look_up(const tokens *t, token_sample at, token_run *run, stoker_error *err)
{
    token_file *f = at.file;
    if (f->document_ends) {
        int64_t first = at.number > 0 ? f->document_ends[at.number - 1] : 0;
        *run = (token_run){first, f->document_ends[at.number] - first};
        return STOKER_OK;
    }
    return t->trust == NO_TRUST
               ? document_table_find(&f->documents, &f->index_file, &f->index, at.number, run, err)
               : megatron_document(&f->index, at.number, run, err);
}

/* Whoever touches a mapping looks at the file before, and whoever copies from it, after. */
static stoker_status find_document(const tokens *t, token_sample at, int64_t now, token_run *run,
                                   stoker_error *err)
{
    file_visit visit = {now, t->trust};
    mapped_file *index = &at.file->index_file;
    if (at.file->document_ends)
        return look_up(t, at, run, err);
    if (t->trust != NO_TRUST)
        TRY(mapped_file_check(index, visit, err));
    stoker_status status = look_up(t, at, run, err);
    TRY(mapped_file_check(index, visit, err));
    return status == STOKER_ERROR_DATA ? error_name(status, index->file->path, err) : status;
}

static stoker_status copy_run(tokens *t, token_file *file, token_transfer *run, int64_t now,
                              stoker_error *err)
{
    if (t->trust == NO_TRUST) {
        span bytes = bytes_of_run(file, run);
        if (!buffer_reserve(&t->copies, bytes.size))
            return FAIL_MEMORY(err);
        TRY(mapped_file_copy(&file->data, bytes, t->copies.data, err));
    }
    TRY(mapped_file_check(&file->data, (file_visit){now, t->trust}, err));
    return convert_run(t, file, run, t->trust == NO_TRUST ? t->copies.data : NULL, err);
}

/* Token files often share one size, so a published index may be of others than it seems. */
static stoker_status check_end(const tokens *t, token_sample at, const void *entries, int64_t count,
                               stoker_error *err)
{
    int64_t eos = t->options.eos;
    if (!t->eos_index.is_published || count == 0 || at.number == at.file->document_count - 1 ||
        dtype_integer_at(t->options.output_dtype, entries, count - 1) == eos)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "%s: `index` does not fit the data: the document does not end with `eos`; write "
                "the index again with `stoker index`",
                at.file->data.file->path);
}

static stoker_status fill_document(void *user, int64_t index, stoker_sample *sample,
                                   stoker_error *err)
{
    tokens *t = user;
    token_sample at = locate(t, index);
    token_run run;
    int64_t now = clock_now();
    TRY(find_document(t, at, now, &run, err));
    void *out = stoker_sample_reserve(sample, 0, run.count);
    if (!out)
        return FAIL_MEMORY(err);
    TRY(copy_run(t, at.file, &(token_transfer){run.first, run.count, out}, now, err));
    return check_end(t, at, out, run.count, err);
}

static stoker_status read_run(void *user, const sample_run *part, int64_t now, stoker_error *err)
{
    tokens *t = user;
    token_sample at = locate(t, part->index);
    token_run run;
    TRY(find_document(t, at, now, &run, err));
    if (part->first + part->count > run.count)
        return FAIL(err, STOKER_ERROR_DATA, "%s: the document has become shorter",
                    at.file->data.file->path);
    int64_t followers = clamp_i64(run.count - part->first - 1, 0, part->count);
    token_transfer transfer = {run.first + part->first, part->count, part->entries, followers,
                               part->followers,         part->ahead};
    TRY(copy_run(t, at.file, &transfer, now, err));
    return part->first + part->count == run.count
               ? check_end(t, at, part->entries, part->count, err)
               : STOKER_OK;
}

static int64_t document_size(void *user, int64_t index, int field)
{
    (void)field;
    tokens *t = user;
    token_sample at = locate(t, index);
    token_run run;
    stoker_error why;
    if (t->is_remote && t->sizes_failure.status != STOKER_OK) /* each would wait out an outage */
        return -1;
    stoker_status status = look_up(t, at, &run, &why);
    if (status != STOKER_OK && status != STOKER_ERROR_DATA) /* no fault of the document's */
        t->sizes_failure = why;
    return status == STOKER_OK ? run.count : -1;
}

static void expect_size(void *user, int64_t index)
{
    const tokens *t = user;
    token_sample at = locate(t, index);
    if (at.file->document_ends)
        __builtin_prefetch(&at.file->document_ends[at.number]);
    else if (t->trust == NO_TRUST)
        document_table_prefetch(&at.file->documents, at.number);
    else
        megatron_prefetch(&at.file->index, at.number);
}

/* A remote file has no memory to fetch, and each look at its index might wait out an outage. */
static span find_run(void *user, const sample_run *part, int64_t now)
{
    const tokens *t = user;
    token_sample at = locate(t, part->index);
    token_run run;
    if (t->is_remote || find_document(t, at, now, &run, NULL) != STOKER_OK ||
        part->first >= run.count)
        return (span){0};
    return bytes_of_run(at.file,
                        &(token_transfer){run.first + part->first,
                                          min_i64(part->count + 1, run.count - part->first)});
}

static stoker_status check_indexes(void *user, stoker_error *err)
{
    tokens *t = user;
    if (t->sizes_failure.status != STOKER_OK) {
        stoker_status status = error_copy(err, &t->sizes_failure);
        t->sizes_failure.status = STOKER_OK;
        return status;
    }
    for (size_t i = 0; t->options.eos < 0 && i < t->count; i++)
        TRY(object_check_listed(t->files[i].index_file.file, NULL, err));
    return STOKER_OK;
}

span token_documents_bytes(const tokens *t, token_sample first, int64_t count)
{
    token_run start, last;
    if (look_up(t, first, &start, NULL) != STOKER_OK ||
        look_up(t, (token_sample){first.file, first.number + count - 1}, &last, NULL) !=
            STOKER_OK ||
        last.first < start.first)
        return (span){0};
    return bytes_of_run(first.file,
                        &(token_transfer){start.first, last.first + last.count - start.first});
}

static void read_ahead(void *user, int64_t index)
{
    token_sample at = locate(user, index);
    mapped_file_read_ahead(&at.file->data, token_documents_bytes(user, at, 1));
}

void token_documents_serve(stoker_dataset *out)
{
    out->fill = fill_document;
    out->size = document_size;
    out->read_ahead = read_ahead;
}

dataset_extras token_documents_extras(const tokens *t)
{
    dataset_extras e = {.check_sizes = check_indexes, .read_run = read_run, expect_size, find_run};
    for (size_t i = 0; i < t->count; i++)
        e.total_size += t->files[i].tokens.shape[0];
    return e;
}
