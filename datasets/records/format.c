#include "datasets/records/format.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

stoker_status format_report(format_input *in, int64_t consumed, stoker_error *err)
{
    int64_t news = consumed - in->reported;
    in->reported = consumed;
    if (in->builder)
        return index_advance(in->builder, news, err);
    return in->opening ? progress_advance(in->opening, news, err) : STOKER_OK;
}

bool format_warn(format_input *in, const char *format, ...)
{
    stoker_error text;
    va_list args;
    va_start(args, format);
    vsnprintf(text.message, sizeof text.message, format, args);
    va_end(args);
    if (in->opening)
        log_message(in->opening->asker.hooks, STOKER_EVENT_WARNING, "%s", text.message);
    return !in->builder || index_warn(in->builder, "%s", text.message);
}

static stoker_status find_format(shard_reader *r, stoker_error *err)
{
    const record_files *files = r->in.files;
    r->format = files->formats[0];
    bool found = false;
    for (size_t i = 1; !found && i < files->format_count; i++) {
        TRY(files->formats[i]->recognises(&r->in, &found, err));
        r->format = found ? files->formats[i] : r->format;
    }
    return STOKER_OK;
}

static stoker_status open_shard(shard_reader *r, size_t shard, int64_t offset, stoker_error *err)
{
    r->in.shard = shard;
    r->in.name = shard_name(&r->in.files->shards, shard);
    r->in.reported = 0;
    TRY(find_format(r, err));
    if (r->in.part.name)
        r->in.name = r->in.part.name;
    if (!(r->state = calloc(1, r->format->reader_size)))
        return FAIL_MEMORY(err);
    return r->format->open(r->state, &r->in, offset, err);
}

stoker_status shard_reader_read(shard_reader *r, size_t shard, int64_t offset, record_block *block,
                                stoker_error *err)
{
    stoker_status status = r->state ? STOKER_OK : open_shard(r, shard, offset, err);
    if (status == STOKER_OK)
        status = r->format->read(r->state, block, err);
    if (status != STOKER_OK)
        shard_reader_close(r);
    if (status < 0 && err && !error_mentions(err, r->in.name))
        error_prefix(err, "%s", r->in.name);
    return status;
}

void shard_reader_close(shard_reader *r)
{
    if (r->state)
        r->format->close(r->state);
    free(r->state);
    r->state = NULL;
}

stoker_status fail_no_records(const shard_list *shards, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "%s holds no samples%s", shard_name(shards, 0),
                shards->count > 1 ? ", and nor do the other files" : "");
}
