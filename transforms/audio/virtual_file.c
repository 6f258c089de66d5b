#include "base/error.h"

#ifdef HAVE_SNDFILE

#include <string.h>

#include "base/sizes.h"
#include "transforms/audio/virtual_file.h"

enum { WINDOW_BYTES = 32 << 10 };

static sf_count_t length_of(void *user)
{
    const sound_part *part = ((virtual_file *)user)->part;
    return (sf_count_t)(part->bytes.size + part->zeros);
}

static sf_count_t tell(void *user)
{
    return ((virtual_file *)user)->at;
}

static sf_count_t seek(sf_count_t offset, int whence, void *user)
{
    virtual_file *f = user;
    sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? f->at : length_of(f), to;
    if (!checked_add(from, offset, &to) || to < 0)
        return -1;
    return f->at = to;
}

static stoker_status fetch(virtual_file *f, int64_t at, uint8_t *data, int64_t count)
{
    file_source *source = f->source;
    if (source->bytes || count > WINDOW_BYTES)
        return source->read(source, at, data, (size_t)count, f->err);
    if (at < f->window_at || at + count > f->window_at + (int64_t)f->window.size) {
        f->window.size = 0;
        f->window_at = at;
        if (!buffer_extend(&f->window, (size_t)min_i64(WINDOW_BYTES, source->size - at)))
            return FAIL_MEMORY(f->err);
        TRY(source->read(source, at, f->window.data, f->window.size, f->err));
    }
    memcpy(data, f->window.data + (at - f->window_at), (size_t)count);
    return STOKER_OK;
}

static void lay_patch(const virtual_file *f, uint8_t *data, sf_count_t count)
{
    const sound_part *p = f->part;
    int64_t at = (int64_t)p->patch.at, start = max_i64(f->at, at);
    int64_t overlap = min_i64(f->at + count, at + (int64_t)p->patch.size) - start;
    if (overlap > 0)
        memcpy(data + (start - f->at), p->patch.bytes + (start - at), (size_t)overlap);
}

static sf_count_t read_some(void *data, sf_count_t count, void *user)
{
    virtual_file *f = user;
    count = min_i64(count, length_of(f) - f->at);
    int64_t stored = min_i64(count, (int64_t)f->part->bytes.size - f->at);
    if (stored > 0 && f->status == STOKER_OK)
        f->status = fetch(f, f->start + f->at, data, stored);
    if (count <= 0 || f->status != STOKER_OK)
        return 0;
    stored = max_i64(stored, 0);
    memset((uint8_t *)data + stored, 0, (size_t)(count - stored));
    lay_patch(f, data, count);
    f->at += count;
    return count;
}

SNDFILE *virtual_file_open(virtual_file *f, SF_INFO *info)
{
    SF_VIRTUAL_IO io = {length_of, seek, read_some, NULL, tell};
    errno = 0;
    return sf_open_virtual(&io, SFM_READ, info, f);
}

#endif
