/* stoker tokenize: writes a config's token field as Megatron's .bin and .idx files. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "cli/cli.h"
#include "cli/tokenize/job.h"
#include "cli/tokenize/spool.h"

#define SECONDS_TO_SAVE 2.0
#define SECONDS_TO_SHOW 0.1

#define TRY(call)                                                                                  \
    do {                                                                                           \
        stoker_status try_status = (call);                                                         \
        if (try_status != STOKER_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

typedef struct run {
    job job;
    spool spool;
    int64_t next_step;
    void *narrowed; /* one document in the output's dtype */
    size_t room;
} run;

/* ---- One batch ---- */

#define NARROW(from, to)                                                                           \
    for (int64_t i = 0; i < count; i++) {                                                          \
        uint64_t id = (uint64_t)(int64_t)((const from *)in)[i];                                    \
        ((to *)out)[i] = (to)id;                                                                   \
        bits |= id;                                                                                \
    }                                                                                              \
    break

#define DEFINE_NARROWING(name, to)                                                                 \
    static uint64_t name(stoker_dtype dtype, const void *in, int64_t count, void *out)             \
    {                                                                                              \
        uint64_t bits = 0;                                                                         \
        switch (dtype) {                                                                           \
        case STOKER_INT8:                                                                          \
            NARROW(signed char, to);                                                               \
        case STOKER_UINT8:                                                                         \
            NARROW(uint8_t, to);                                                                   \
        case STOKER_INT16:                                                                         \
            NARROW(int16_t, to);                                                                   \
        case STOKER_UINT16:                                                                        \
            NARROW(uint16_t, to);                                                                  \
        case STOKER_INT32:                                                                         \
        case STOKER_UINT32:                                                                        \
            NARROW(int32_t, to);                                                                   \
        default:                                                                                   \
            NARROW(int64_t, to);                                                                   \
        }                                                                                          \
        return bits;                                                                               \
    }

/* Each gives the bits that any id has. */
DEFINE_NARROWING(narrow_to_16, uint16_t)
DEFINE_NARROWING(narrow_to_32, int32_t)

static stoker_status add_document(run *r, const stoker_tensor *t, int64_t start, int64_t count,
                                  int64_t sample, stoker_error *err)
{
    if ((size_t)count > r->room) {
        free(r->narrowed);
        r->room = 2 * (size_t)count;
        if (count > INT32_MAX || !(r->narrowed = malloc(r->room * sizeof(int32_t))))
            return stoker_fail(err, STOKER_ERROR_MEMORY, "sample %" PRId64 " is too long", sample);
    }
    const void *ids = (const char *)t->data + start * stoker_dtype_size(t->dtype);
    bool fits = r->job.dtype == STOKER_UINT16
                    ? narrow_to_16(t->dtype, ids, count, r->narrowed) <= UINT16_MAX
                    : narrow_to_32(t->dtype, ids, count, r->narrowed) <= INT32_MAX;
    if (!fits)
        return stoker_fail(err, STOKER_ERROR_DATA,
                           "sample %" PRId64 " has an id that is negative, or too large for %s",
                           sample, stoker_dtype_name(r->job.dtype));
    return spool_add(&r->spool, (int)(sample % r->spool.now.lanes), r->narrowed, (int32_t)count,
                     err);
}

static stoker_status add_batch(run *r, const stoker_batch *batch, stoker_error *err)
{
    const job *j = &r->job;
    char name[sizeof j->field + 16];
    snprintf(name, sizeof name, "%s_offsets", j->field);
    const stoker_tensor *t = stoker_batch_get(batch, j->field);
    const int64_t *offsets = t->ndim == 1 ? stoker_batch_get(batch, name)->data : NULL;
    r->next_step = stoker_batch_step(batch) + 1;
    for (int64_t row = 0; row < stoker_batch_rows(batch); row++) {
        int64_t place = stoker_batch_step(batch) * JOB_BATCH + row;
        if (!j->is_stream && (place < j->first || place >= j->end))
            continue;
        int64_t start = offsets ? offsets[row] : row * t->shape[1];
        int64_t count = offsets ? offsets[row + 1] - start : t->shape[1];
        if (stoker_batch_valid(batch)[row])
            TRY(add_document(r, t, start, count, stoker_batch_indices(batch)[row], err));
        else
            r->spool.now.bad_samples++;
    }
    return STOKER_OK;
}

/* ---- The run ---- */

static int64_t count_documents(const checkpoint *c, int64_t *tokens)
{
    int64_t documents = 0;
    *tokens = 0;
    for (int i = 0; i < c->lanes; i++) {
        documents += c->written[i].documents;
        *tokens += c->written[i].tokens;
    }
    return documents;
}

static stoker_status fail_other_run(const run *r, const char *cause, stoker_error *err)
{
    stoker_error why = printable(cause);
    return stoker_fail(err, STOKER_ERROR_STATE,
                       "%s is from another job (%s); remove it to start again", r->spool.name,
                       why.message);
}

/* Takes the first batch, or checks it against that of the run that was cut short. */
static stoker_status begin(run *r, const stoker_batch *batch, stoker_error *err)
{
    checkpoint *c = &r->spool.now;
    const stoker_tensor *t = batch ? stoker_batch_get(batch, r->job.field) : NULL;
    uint64_t digest = t ? XXH3_64bits(t->data, t->bytes) : 0;
    if (!r->spool.state) {
        c->dtype = r->job.dtype;
        c->first_batch = digest;
        TRY(spool_begin(&r->spool, err));
        return batch ? add_batch(r, batch, err) : STOKER_END;
    }
    if (stoker_state_load(r->job.loader, r->spool.state, r->spool.state_size, err) != STOKER_OK)
        return fail_other_run(r, err->message, err);
    if (c->dtype != r->job.dtype || c->first_batch != digest)
        return fail_other_run(r, "its first tokens or its dtype differ", err);
    int64_t tokens;
    fprintf(stderr, "stoker: going on after %" PRId64 " documents\n", count_documents(c, &tokens));
    TRY(spool_begin(&r->spool, err));
    const stoker_stats *stats = stoker_get_stats(r->job.loader);
    r->next_step = stats->step;
    return stats->epoch > 0 ? STOKER_END : STOKER_OK;
}

/* Gives STOKER_END after this rank's last batch. */
static stoker_status take_batch(run *r, bool is_first, stoker_error *err)
{
    const job *j = &r->job;
    if (!is_first && !j->is_stream && r->next_step * JOB_BATCH >= j->end)
        return STOKER_END;
    stoker_batch *batch;
    stoker_status status = stoker_next(j->loader, &batch, err);
    if (is_first && status >= 0)
        status = begin(r, batch, err);
    else if (status == STOKER_OK)
        status = add_batch(r, batch, err);
    stoker_batch_release(batch);
    return status;
}

static stoker_status take_all(run *r, stoker_error *err)
{
    const job *j = &r->job;
    stoker_status status = take_batch(r, true, err);
    for (double save_at = 0, show_at = 0; status == STOKER_OK; status = take_batch(r, false, err)) {
        double now = seconds_now();
        if (now >= save_at) {
            TRY(spool_save(&r->spool, j->loader, err));
            save_at = seconds_now() + SECONDS_TO_SAVE;
        }
        if (now >= show_at) {
            int64_t tokens, done = count_documents(&r->spool.now, &tokens);
            show_progress("tokenizing documents", done, j->is_stream ? 0 : j->end - j->first);
            show_at = now + SECONDS_TO_SHOW;
        }
    }
    clear_progress();
    return status == STOKER_END ? spool_save(&r->spool, j->loader, err) : status;
}

static stoker_status write_files(run *r, stoker_config *config, const char *prefix,
                                 stoker_error *err)
{
    checkpoint *c = &r->spool.now;
    TRY(spool_open(&r->spool, prefix, err));
    if (!megatron_is_joined(&r->spool)) {
        TRY(job_open(&r->job, config, &c->lanes, err));
        TRY(take_all(r, err));
        TRY(megatron_join(&r->spool, err));
    }
    TRY(megatron_publish(&r->spool, err));
    int64_t tokens, documents = count_documents(c, &tokens);
    printf("%s.bin: %" PRId64 " documents, %" PRId64 " tokens, %s\n", printable(prefix).message,
           documents, tokens, stoker_dtype_name(r->job.dtype));
    if (c->bad_samples > 0)
        printf("%" PRId64 " bad samples were left out\n", c->bad_samples);
    return STOKER_OK;
}

int run_tokenize(int argc, char **argv)
{
    const char *out = NULL, *field = NULL, *dtype = NULL;
    const flag flags[] = {
        {"--out", .text = &out}, {"--field", .text = &field}, {"--dtype", .text = &dtype}, {0}};
    stoker_config *config;
    int exit_status = read_arguments(argc, argv, flags, &config);
    if (exit_status != 0)
        return exit_status;
    if (!out || out[strlen(out) - 1] == '/' || strstr(out, "://") || strlen(out) > PATH_MAX - 32) {
        stoker_config_free(config);
        return report_usage("tokenize needs --out and a local prefix, such as --out data/corpus");
    }
    static run r = {.spool.folder = -1};
    stoker_error err;
    stoker_status status = job_survey(&r.job, config, field, dtype, &err);
    char prefix[PATH_MAX];
    snprintf(prefix, sizeof prefix, r.job.world_size > 1 ? "%s-%05d-of-%05d" : "%s", out,
             r.job.rank, r.job.world_size);
    if (status == STOKER_OK)
        status = write_files(&r, config, prefix, &err);
    stoker_close(r.job.loader);
    spool_close(&r.spool);
    stoker_config_free(config);
    free(r.narrowed);
    return status == STOKER_OK ? 0 : report_error(&err);
}
