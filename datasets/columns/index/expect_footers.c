/* Having the footers of remote files fetched side by side, before they are read in turn. */
#include "base/error.h"
#include "datasets/columns/index/column_indexer.h"

enum { FOOTERS_AHEAD = 128, CHAINS_AT_ONCE = 64 };

/* NULL for a local file, and for one whose name does not tell. */
static const column_format *remote_format(const column_table *t, const data_file *file)
{
    int format = t->request.format;
    format = format == NO_COLUMN_FORMAT ? column_format_by_name(file->path) : format;
    return store_of(file->path)->is_remote && format != NO_COLUMN_FORMAT ? column_formats[format]
                                                                         : NULL;
}

static void expect_footer(const column_table *t, const data_file *file)
{
    if (remote_format(t, file))
        remote_format(t, file)->expect_footer(file);
    else if (store_of(file->path)->is_remote)
        object_expect(file, 0, min_i64(file->size, 8));
}

static stoker_status follow_link(const column_format *format, const data_file *file,
                                 int64_t *offset, stoker_error *err)
{
    open_object object;
    TRY(object_open_listed(file, &object, err));
    stoker_status status = format->follow_footer(file, &object, offset, err);
    object_close(&object);
    return error_name(status, file->path, err);
}

/* Takes a step in each file in turn, so that one wait serves them all. */
static stoker_status follow_chains(column_indexer *x, const data_file *files, size_t count,
                                   stoker_error *err)
{
    int64_t offsets[CHAINS_AT_ONCE] = {0};
    bool is_over[CHAINS_AT_ONCE] = {false};
    for (size_t left = count; left > 1;) {
        for (size_t i = 0; i < count; i++) {
            if (is_over[i])
                continue;
            const column_format *format = remote_format(x->table, &files[i]);
            stoker_status status = format && format->follow_footer
                                       ? follow_link(format, &files[i], &offsets[i], err)
                                       : STOKER_END;
            is_over[i] = status == STOKER_END;
            left -= is_over[i];
            TRY(is_over[i] ? STOKER_OK : status);
        }
        TRY(index_advance(x->builder, 0, err));
    }
    return STOKER_OK;
}

stoker_status expect_footers(column_indexer *x, size_t at, stoker_error *err)
{
    const file_list *list = &x->table->files.shards.files;
    for (size_t i = at ? at + FOOTERS_AHEAD - 1 : 0; i < at + FOOTERS_AHEAD && i < list->count; i++)
        expect_footer(x->table, &list->files[i]);
    return at % CHAINS_AT_ONCE == 0
               ? follow_chains(x, list->files + at,
                               (size_t)min_i64((int64_t)(list->count - at), CHAINS_AT_ONCE), err)
               : STOKER_OK;
}
