#include "loader/order/forecast.h"

bool forecast_is_made(const setup *s)
{
    return s->settings.read_ahead && s->dataset.read_ahead && !setup_is_stream(s) &&
           !s->reads_in_lanes && dataset_extras_of(s->type, &s->dataset).is_remote;
}

static bool append_list(buffer *payload, const buffer *list)
{
    return buffer_append(payload, &(uint64_t){list->size}, sizeof(uint64_t)) &&
           buffer_append(payload, list->data, list->size);
}

bool forecast_append(buffer *payload, const buffer *indices, const buffer *runs)
{
    return append_list(payload, indices) && append_list(payload, runs);
}

static const int64_t *take_list(span *payload, size_t item_size, int64_t *count)
{
    uint64_t size = 0;
    span_read(payload, &size, sizeof size);
    *count = (int64_t)(size / item_size);
    return span_skip(payload, size);
}

forecast forecast_take(span *payload)
{
    forecast f;
    f.indices = take_list(payload, sizeof(int64_t), &f.index_count);
    f.runs = take_list(payload, 2 * sizeof(int64_t), &f.run_count);
    return f;
}

/* Windows are told well ahead, so only the first batches' samples are still missing, and those
 * should not queue behind whole windows. */
void forecast_read_ahead(const forecast *f, const setup *s)
{
    const stoker_dataset *d = &s->dataset;
    dataset_extras e = f->run_count > 0 ? dataset_extras_of(s->type, d) : (dataset_extras){0};
    for (int64_t i = 0; i < f->index_count; i++)
        d->read_ahead(d->user, f->indices[i]);
    for (int64_t i = 0; e.read_ahead_run && i < f->run_count; i++)
        e.read_ahead_run(d->user, f->runs[2 * i], f->runs[2 * i + 1]);
}
