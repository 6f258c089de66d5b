/* Reading the sources of a mix that are streams. The loader opens lanes of each one apart. */
#include <stdlib.h>

#include "base/error.h"
#include "datasets/mix/mix.h"

typedef struct source_lane {
    mix_source *source;
    void *cursor;
} source_lane;

stoker_status mix_open_part(void *user, int part, const stoker_lane *which, void **cursor,
                            stoker_error *err)
{
    mix *m = user;
    source_lane *lane = malloc(sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(err);
    lane->source = &m->sources[((const mix_part *)m->parts.data)[part].source];
    const stoker_dataset *d = &lane->source->dataset;
    stoker_status status = d->open_lane(d->user, which, &lane->cursor, err);
    if (status == STOKER_OK)
        *cursor = lane;
    else
        free(lane);
    return status;
}

static stoker_status read_sample(void *cursor, stoker_sample *sample, stoker_error *err)
{
    source_lane *lane = cursor;
    return mix_source_fill(lane->source, lane->cursor, -1, sample, err);
}

static size_t tell(void *cursor, void *position)
{
    const source_lane *lane = cursor;
    const stoker_dataset *d = &lane->source->dataset;
    return d->tell ? d->tell(lane->cursor, position) : 0;
}

static void close_lane(void *cursor)
{
    source_lane *lane = cursor;
    if (lane->source->dataset.close_lane)
        lane->source->dataset.close_lane(lane->cursor);
    free(lane);
}

void mix_serve_streams(const mix *m, stoker_dataset *out)
{
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++) {
        if (s->dataset.read) {
            out->read = read_sample;
            out->tell = tell;
            out->close_lane = close_lane;
            out->single_pass |= s->dataset.single_pass;
        }
    }
}
