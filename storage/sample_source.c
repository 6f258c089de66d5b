#include "storage/sample_source.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"

static stoker_status read_object(file_source *self, int64_t offset, void *data, size_t size,
                                 stoker_error *err)
{
    const open_object *object = &((sample_source *)self)->object;
    return error_name(object_read(object, offset, data, size, err), object->path, err);
}

static void will_stream(file_source *self, int64_t end)
{
    object_will_stream(&((sample_source *)self)->object, end);
}

stoker_status sample_source_adopt(sample_source *s, sample_file *file, stoker_error *err)
{
    object_close(&s->object);
    s->path.size = 0;
    if (!buffer_printf(&s->path, "%s", file->path)) {
        object_close(&file->object);
        return FAIL_MEMORY(err);
    }
    s->object = file->object;
    s->object.path = (const char *)s->path.data;
    uint64_t stamp = derive_seed(hash_text(0, file->path), object_stamp(&file->info));
    s->base = (file_source){read_object,
                            will_stream,
                            NULL,
                            file->info.size,
                            object_is_settled(file->path, &file->info) ? stamp : 0,
                            0,
                            INFINITY};
    return STOKER_OK;
}

static stoker_status read_member(file_source *self, int64_t offset, void *data, size_t size,
                                 stoker_error *err)
{
    const sample_source *s = (sample_source *)self;
    return object_read(s->shard, s->start + offset, data, size, err);
}

/* The shard's own reader says what will be read. */
static void ignore_plan(file_source *self, int64_t end)
{
    (void)self, (void)end;
}

void sample_source_of_member(sample_source *s, const open_object *shard, int64_t start,
                             int64_t size)
{
    object_info info = {0};
    bool is_settled = shard->store->look(shard->path, shard->handle, &info, NULL) == STOKER_OK &&
                      object_is_settled(shard->path, &info);
    uint64_t stamp = derive_seed(hash_text((uint64_t)start, shard->path), object_stamp(&info));
    s->shard = shard;
    s->start = start;
    s->base =
        (file_source){read_member, ignore_plan, NULL, size, is_settled ? stamp : 0, 0, INFINITY};
}

void sample_source_free(sample_source *s)
{
    object_close(&s->object);
    buffer_free(&s->path);
}
