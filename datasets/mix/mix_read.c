/* Passing each call on a mix to the source that it concerns. */
#include <stdio.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"
#include "datasets/mix/mix.h"

/* Also makes `*index` the source's own. */
static mix_source *locate(const mix *m, int64_t *index)
{
    size_t k = shard_search(m->starts, m->count, *index);
    *index -= m->starts[k];
    return &m->sources[k];
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    mix_source *s = locate(user, &index);
    return mix_source_fill(s, NULL, index, sample, err);
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const mix *m = user;
    const mix_source *s = locate(m, &index);
    if (s->dataset.describe)
        s->dataset.describe(s->dataset.user, index, text, capacity);
    else
        snprintf(text, capacity, "source %td, its sample %lld", s - m->sources, (long long)index);
}

static int64_t size(void *user, int64_t index, int field)
{
    const mix_source *s = locate(user, &index);
    return s->dataset.size(s->dataset.user, index, mix_source_field(s, field));
}

static void read_ahead(void *user, int64_t index)
{
    const mix_source *s = locate(user, &index);
    if (s->dataset.read_ahead)
        s->dataset.read_ahead(s->dataset.user, index);
}

static void read_ahead_run(void *user, int64_t first, int64_t count)
{
    const mix_source *s = locate(user, &first);
    if (s->extras.read_ahead_run)
        s->extras.read_ahead_run(s->dataset.user, first, min_i64(count, s->dataset.length - first));
}

static stoker_status read_run(void *user, const sample_run *in_mix, int64_t now, stoker_error *err)
{
    sample_run run = *in_mix;
    const mix_source *s = locate(user, &run.index);
    return s->extras.read_run(s->dataset.user, &run, now, err);
}

static void expect_size(void *user, int64_t index)
{
    const mix_source *s = locate(user, &index);
    s->extras.expect_size(s->dataset.user, index);
}

static span find_run(void *user, const sample_run *in_mix, int64_t now)
{
    sample_run run = *in_mix;
    const mix_source *s = locate(user, &run.index);
    return s->extras.find_run(s->dataset.user, &run, now);
}

static stoker_status check_sizes(void *user, stoker_error *err)
{
    const mix *m = user;
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        if (s->extras.check_sizes)
            TRY(s->extras.check_sizes(s->dataset.user, err));
    return STOKER_OK;
}

static int64_t padding_of(void *user, int field)
{
    const mix *m = user;
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        if (s->extras.padding_of)
            return s->extras.padding_of(s->dataset.user, mix_source_field(s, field));
    return 0;
}

static bool read_labels(void *user, int field, int64_t *labels)
{
    const mix *m = user;
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++) {
        int own = mix_source_field(s, field);
        const mixed_field *f = &s->fields[own];
        if (!s->extras.read_labels || !s->extras.read_labels(s->dataset.user, own, labels))
            return false;
        for (int64_t *end = labels + s->dataset.length; labels < end; labels++)
            if (f->labels && *labels >= 0 && *labels < f->own.class_count)
                *labels = f->labels[*labels];
    }
    return true;
}

static int64_t appetite_of(const mix_source *s)
{
    return s->extras.expect_working_set ? max_i64(s->extras.blocks.grain_bytes, MIB) : 0;
}

/* Windows grow with the grain. */
static void expect_working_set(void *user, int64_t bytes)
{
    const mix *m = user;
    int64_t all = 0;
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        all += appetite_of(s);
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        if (s->extras.expect_working_set)
            s->extras.expect_working_set(s->dataset.user,
                                         mul_div_up(bytes, appetite_of(s), max_i64(all, 1)));
}

static int64_t limit_pages(void *user, int64_t bytes)
{
    const mix *m = user;
    int64_t all = 0, used = 0;
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        all += appetite_of(s);
    for (const mix_source *s = m->sources; s < m->sources + m->count; s++)
        if (s->extras.limit_pages)
            used += s->extras.limit_pages(s->dataset.user,
                                          mul_div(bytes, appetite_of(s), max_i64(all, 1)));
    return used;
}

dataset_extras mix_extras(void *user)
{
    const mix *m = user;
    dataset_extras e = {(const mix_part *)m->parts.data, (int)(m->parts.size / sizeof(mix_part)),
                        .schedule = &m->schedule,        .expect_working_set = expect_working_set,
                        .open_part = mix_open_part,      .read_ahead_run = read_ahead_run,
                        .padding_of = padding_of,        .check_sizes = check_sizes,
                        .limit_pages = limit_pages,      .read_labels = read_labels};
    for (int k = 0; k < m->count; k++) {
        e.unmapping_time += m->sources[k].extras.unmapping_time;
        e.is_remote |= m->sources[k].extras.is_remote;
    }
    for (int k = 0; k < m->count; k++)
        if (!m->sources[k].extras.read_run)
            return e;
    e.read_run = read_run;
    e.expect_size = expect_size;
    e.find_run = find_run;
    return e;
}

static void leave_sources(const mix *m, int count, const stoker_worker_info *info)
{
    for (int k = count - 1; k >= 0; k--)
        if (m->sources[k].dataset.worker_exit)
            m->sources[k].dataset.worker_exit(m->sources[k].dataset.user, info);
}

static stoker_status worker_init(void *user, const stoker_worker_info *info, stoker_error *err)
{
    const mix *m = user;
    for (int k = 0; k < m->count; k++) {
        const stoker_dataset *d = &m->sources[k].dataset;
        stoker_status status = d->worker_init ? d->worker_init(d->user, info, err) : STOKER_OK;
        if (status != STOKER_OK) {
            leave_sources(m, k, info);
            return status;
        }
    }
    return STOKER_OK;
}

static void worker_exit(void *user, const stoker_worker_info *info)
{
    leave_sources(user, ((const mix *)user)->count, info);
}

void mix_serve(const mix *m, stoker_dataset *out)
{
    out->fields = m->shared.fields;
    out->field_count = m->shared.count;
    out->length = m->length;
    out->fill = fill;
    out->describe = describe;
    out->size = size;
    out->worker_init = worker_init;
    out->worker_exit = worker_exit;
    for (int k = 0; k < m->count; k++) {
        const stoker_dataset *d = &m->sources[k].dataset;
        out->fingerprint = derive_seed(out->fingerprint + d->fingerprint, d->length);
        out->size = d->size ? out->size : NULL;
        out->read_ahead = d->read_ahead ? read_ahead : out->read_ahead;
    }
}
