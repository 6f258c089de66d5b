/* The `tokens` dataset: windows over files of token ids, or their documents. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "datasets/tokens/token_set.h"

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(tokens_options, type), NULL, "`tokens`", true},
    {"path", OPTION_VALUE, offsetof(tokens_options, path), NULL,
     "a file of tokens, or a list, glob or brace range of them", true},
    {"seq_len", OPTION_INT, offsetof(tokens_options, seq_len), NULL,
     "tokens in a window; required unless `documents` is set", .min = 1, .max = 1 << 30},
    {"documents", OPTION_BOOL, offsetof(tokens_options, documents), "false",
     "give whole documents, as the ragged field `tokens`, in place of windows"},
    {"eos", OPTION_INT, offsetof(tokens_options, eos), "off",
     "the token that ends each document, for `documents` in files with no Megatron index",
     .words = "off", .max = INT32_MAX},
    {"vocab_size", OPTION_INT, offsetof(tokens_options, vocab_size), NULL,
     "makes a token that is not below this an error, and a doubtful `dtype` too", .min = 1,
     .max = 1e10},
    {"ignore", OPTION_INT, offsetof(tokens_options, ignore), "-100",
     "the `target` in the rows of padding that a batch of windows may have", .min = INT32_MIN,
     .max = UINT32_MAX},
    INDEX_OPTION(tokens_options),
    {"dtype", OPTION_DTYPE, offsetof(tokens_options, dtype), NULL,
     "the integer type in a file that has no header (nanoGPT's are `uint16`)"},
    {"output_dtype", OPTION_DTYPE, offsetof(tokens_options, output_dtype), "int64",
     "the integer type in batches; a token that does not fit is an error"},
    {0},
};

enum { TARGET_FIELD = 1 };

/* ---- Reading ---- */

static span window_bytes(const tokens *t, int64_t index)
{
    token_sample at = locate(t, index);
    size_t size = stoker_dtype_size(at.file->tokens.dtype), bytes = t->options.seq_len * size;
    return (span){at.file->tokens.data + at.number * bytes, bytes + size};
}

/* Of a window into a row of the two columns. */
static token_transfer window_transfer(const tokens *t, token_sample at, void *const *columns,
                                      int64_t row)
{
    int64_t seq_len = t->options.seq_len;
    size_t offset = (size_t)(row * seq_len) * stoker_dtype_size(t->options.output_dtype);
    return (token_transfer){.first = at.number * seq_len,
                            .count = seq_len,
                            .entries = (uint8_t *)columns[0] + offset,
                            .follower_count = seq_len,
                            .followers = (uint8_t *)columns[1] + offset};
}

static stoker_status read_directly(const tokens *t, const int64_t *indices, int64_t first,
                                   int64_t end, void *const *columns, stoker_error *err)
{
    enum { MANY_TOKENS = 16 << 10 };
    span windows[PREFETCHER_PARTS];
    for (int64_t i = first; i < end; i++)
        windows[i - first] = window_bytes(t, indices[i]);
    prefetcher ahead = prefetcher_start(windows, end - first);
    file_visit visit = {clock_now(), t->trust};
    stoker_status status = STOKER_OK;
    for (int64_t i = first; status == STOKER_OK && i < end; i++) {
        token_sample at = locate(t, indices[i]);
        token_transfer transfer = window_transfer(t, at, columns, i);
        transfer.ahead = &ahead;
        transfer.may_stream = (end - first) * t->options.seq_len >= MANY_TOKENS;
        if ((status = mapped_file_check(&at.file->data, visit, err)) == STOKER_OK)
            status = convert_run(t, at.file, &transfer, NULL, err);
    }
    token_copy_settle();
    return status;
}

static stoker_status read_guarded(tokens *t, const int64_t *indices, int64_t first, int64_t end,
                                  void *const *columns, stoker_error *err)
{
    if (!buffer_reserve(&t->copies, (end - first) * (t->options.seq_len + 1) * sizeof(int64_t)))
        return FAIL_MEMORY(err);
    mapped_gather g;
    mapped_gather_begin(&g, t->copies.data);
    for (int64_t i = first; i < end; i++)
        TRY(mapped_gather_add(&g, &locate(t, indices[i]).file->data, window_bytes(t, indices[i]),
                              err));
    TRY(mapped_gather_flush(&g, err));
    file_visit visit = {clock_now(), NO_TRUST};
    const uint8_t *copy = t->copies.data;
    for (int64_t i = first; i < end; i++) {
        token_sample at = locate(t, indices[i]);
        token_transfer transfer = window_transfer(t, at, columns, i);
        TRY(mapped_file_check(&at.file->data, visit, err));
        TRY(convert_run(t, at.file, &transfer, copy, err));
        copy += bytes_of_run(at.file, &transfer).size;
    }
    return STOKER_OK;
}

static stoker_status fill_windows(void *user, const int64_t *indices, int64_t count,
                                  void *const *columns, stoker_error *err)
{
    enum { TOKENS_AT_ONCE = 64 << 10 }; /* so that the copies stay in the processor's cache */
    tokens *t = user;
    bool guards = t->trust == NO_TRUST;
    int64_t step = guards ? divide_up(TOKENS_AT_ONCE, t->options.seq_len) : PREFETCHER_PARTS;
    for (int64_t first = 0; first < count; first += step) {
        int64_t end = min_i64(first + step, count);
        TRY(guards ? read_guarded(t, indices, first, end, columns, err)
                   : read_directly(t, indices, first, end, columns, err));
    }
    return STOKER_OK;
}

static stoker_status fill_window(void *user, int64_t index, stoker_sample *sample,
                                 stoker_error *err)
{
    void *columns[] = {stoker_sample_data(sample, 0), stoker_sample_data(sample, 1)};
    return fill_windows(user, &index, 1, columns, err);
}

static void read_ahead(void *user, int64_t index)
{
    mapped_file_read_ahead(&locate(user, index).file->data, window_bytes(user, index));
}

/* Of one file's samples from `at` on. */
static span run_bytes(const tokens *t, token_sample at, int64_t count)
{
    if (t->options.documents)
        return token_documents_bytes(t, at, count);
    return bytes_of_run(
        at.file, &(token_transfer){at.number * t->options.seq_len, count * t->options.seq_len + 1});
}

static void read_ahead_run(void *user, int64_t first, int64_t count)
{
    const tokens *t = user;
    for (int64_t taken; count > 0; first += taken, count -= taken) {
        token_sample at = locate(t, first);
        size_t next = (size_t)(at.file - t->files) + 1;
        taken = min_i64(count, (next < t->count ? t->starts[next] : t->length) - first);
        mapped_file_expect(&at.file->data, run_bytes(t, at, taken));
    }
}

static int64_t padding_of(void *user, int field)
{
    return field == TARGET_FIELD ? ((const tokens *)user)->options.ignore : 0;
}

static void list_files(void *user, file_visitor visit, void *visitor)
{
    file_list_visit(&((const tokens *)user)->list, visit, visitor);
}

static dataset_extras extras(void *user)
{
    const tokens *t = user;
    dataset_extras e = t->options.documents
                           ? token_documents_extras(t)
                           : (dataset_extras){.total_size = t->length * t->options.seq_len,
                                              .padding_of = padding_of};
    e.blocks = (dataset_blocks){t->starts, (int64_t)t->count, .are_costly = t->is_remote};
    for (size_t i = 0; i < t->count; i++)
        e.blocks.bytes += (int64_t)t->files[i].tokens.bytes;
    e.is_remote = t->is_remote;
    e.list_files = list_files;
    e.read_ahead_run = read_ahead_run;
    e.unmapping_time = mapped_files_unmapping_time(&t->list);
    return e;
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const tokens *t = user;
    token_sample at = locate(t, index);
    snprintf(text, capacity, "%s %s %" PRId64, at.file->data.file->path,
             t->options.documents ? "document" : "window", at.number);
}

static stoker_status worker_init(void *user, const stoker_worker_info *info, stoker_error *err)
{
    (void)err;
    tokens *t = user;
    t->trust = mapped_file_trust(info, t->count, t->any_unbacked);
    return STOKER_OK;
}

static void free_tokens(void *user)
{
    tokens *t = user;
    for (size_t i = 0; i < t->count; i++)
        token_file_close(&t->files[i]);
    free(t->files);
    free(t->starts);
    index_close(&t->eos_index);
    file_list_free(&t->list);
    file_list_free(&t->partners);
    buffer_free(&t->copies);
    free(t);
}

static void close_tokens(void *user)
{
    const tokens *t = user;
    if (t->open_files)
        open_files_close_all(t->open_files);
    if (extras(user).unmapping_time > SLOW_UNMAPPING)
        thread_free_later(free_tokens, user);
    else
        free_tokens(user);
}

/* ---- Opening ---- */

static stoker_status check_integer(const value *v, stoker_dtype dtype, stoker_error *err)
{
    if (v && !dtype_is_integer(dtype))
        return FAIL_AT(v, err, "expected an integer type such as uint16 or int64; got '%s'",
                       v->text);
    return STOKER_OK;
}

static stoker_status read_options(const value *config, tokens_options *o, stoker_error *err)
{
    TRY(options_read(options, config, o, err));
    TRY(check_integer(value_get(config, "dtype"), o->dtype, err));
    TRY(check_integer(value_get(config, "output_dtype"), o->output_dtype, err));
    if (o->documents && o->seq_len)
        return FAIL_AT(value_get(config, "seq_len"), err,
                       "documents keep their own lengths; remove `seq_len` or `documents`");
    if (!o->documents && !o->seq_len)
        return FAIL_AT(config, err, "'seq_len' is missing (tokens in a window)");
    if (!o->documents && o->eos >= 0)
        return FAIL_AT(value_get(config, "eos"), err,
                       "windows pay no heed to documents; remove this, or replace `seq_len` with "
                       "`documents: true` and use `pack`");
    return STOKER_OK;
}

/* One warning tells of them all, since there may be thousands. */
typedef struct doubts {
    int64_t count;
    const char *first_path;
    short_text first;
} doubts;

static void log_doubts(const doubts *d, const stoker_hooks *hooks)
{
    if (d->count == 1)
        log_message(hooks, STOKER_EVENT_WARNING, "%s: %s", d->first_path, d->first.text);
    else if (d->count > 1)
        log_message(hooks, STOKER_EVENT_WARNING, "%s: %s (the first of %" PRId64 " doubtful files)",
                    d->first_path, d->first.text, d->count);
}

static stoker_status add_file(tokens *t, const data_file *listed, doubts *d, stoker_error *err)
{
    token_file *file = &t->files[t->count];
    t->count++;
    short_text doubt = {""};
    TRY(token_file_open(file, listed, &t->partners.files[listed - t->list.files],
                        (token_claims){t->options.dtype, t->options.vocab_size}, &doubt, err));
    t->any_unbacked |= file->data.is_unbacked;
    if (doubt.text[0] && d->count++ == 0)
        *d = (doubts){1, listed->path, doubt};
    if (t->options.documents && !file->index_file.file && t->options.eos < 0)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s has no Megatron .idx file beside it, so `documents` needs `eos`, the token "
                    "that ends each (GPT-2's is 50256)",
                    listed->path);
    return STOKER_OK;
}

static stoker_status count_samples(tokens *t, const dataset_context *context, stoker_error *err)
{
    if (t->options.eos >= 0)
        TRY(eos_index_open(t, context, err));
    for (size_t i = 0; i < t->count; i++) {
        const token_file *file = &t->files[i];
        t->starts[i] = t->length;
        /* A window's last target is the token after it. */
        t->length += t->options.documents
                         ? file->document_count
                         : max_i64(file->tokens.shape[0] - 1, 0) / t->options.seq_len;
    }
    const char *path = t->files->data.file->path;
    if (t->length > 0)
        return STOKER_OK;
    if (t->options.documents)
        return FAIL(err, STOKER_ERROR_DATA, "%s has no documents", path);
    return FAIL(err, STOKER_ERROR_CONFIG,
                "no file is long enough for a window of `seq_len` + 1 = %" PRId64
                " tokens; %s has %" PRId64,
                t->options.seq_len + 1, path, t->files->tokens.shape[0]);
}

static stoker_status open_token_files(tokens *t, const dataset_context *context, stoker_error *err)
{
    const stoker_hooks *hooks = context->hooks;
    TRY(file_list_resolve_stems(t->options.path, ".bin", &t->list, err));
    t->files = calloc(t->list.count, sizeof *t->files);
    t->starts = calloc(t->list.count, sizeof *t->starts);
    if (!t->files || !t->starts)
        return FAIL_MEMORY(err);
    t->is_remote = file_list_is_remote(&t->list);
    TRY(token_partners_find(&t->list, &t->partners, err));
    text_set stems = {0};
    stoker_status status = token_stems_of_bins(&t->list, &stems) ? STOKER_OK : FAIL_MEMORY(err);
    doubts d = {0};
    progress opening = progress_begin(hooks, "opening token files", (int64_t)t->list.count);
    for (size_t i = 0, asked = 0; status == STOKER_OK && i < t->list.count; i++) {
        for (; asked < t->list.count && asked <= i + FILES_AHEAD; asked++)
            token_file_expect(&t->list.files[asked], &t->partners.files[asked],
                              t->options.documents && t->options.eos < 0);
        const data_file *listed = &t->list.files[i];
        /* A glob may list both halves of a pair. */
        if (!token_file_is_index_of(listed, &stems))
            status = add_file(t, listed, &d, err);
        if (status == STOKER_OK)
            status = progress_advance(&opening, 1, err);
    }
    progress_end(&opening);
    text_set_free(&stems);
    log_doubts(&d, hooks);
    if (status == STOKER_OK)
        status = count_samples(t, context, err);
    if (status != STOKER_OK)
        value_locate(t->options.path, err);
    return status;
}

static stoker_field token_field(const tokens *t, const char *name, int64_t length)
{
    return (stoker_field){sizeof(stoker_field), name, t->options.output_dtype, 1, {length}};
}

static void keep_files_open(tokens *t, const dataset_context *context)
{
    open_files_share(t->open_files = context->open_files ? context->open_files : &t->own_files);
    for (size_t i = 0; i < t->count; i++)
        t->files[i].data.kept = t->open_files;
}

static stoker_status load(tokens *t, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    TRY(read_options(config, &t->options, err));
    TRY(open_token_files(t, context, err));
    if (t->is_remote)
        keep_files_open(t, context);
    if (t->options.documents) {
        t->fields[out->field_count++] = token_field(t, "tokens", STOKER_VARIABLE);
        token_documents_serve(out);
    } else {
        t->fields[out->field_count++] = token_field(t, "input", t->options.seq_len);
        t->fields[out->field_count++] = token_field(t, "target", t->options.seq_len);
        out->fill = fill_window;
        out->fill_many = fill_windows;
        out->read_ahead = read_ahead;
    }
    out->fields = t->fields;
    out->length = t->length;
    out->describe = describe;
    out->worker_init = worker_init;
    int64_t cut = t->options.eos >= 0 ? ~t->options.eos : t->options.seq_len;
    out->fingerprint = file_list_fingerprint(&t->list, mix_bits((uint64_t)cut));
    return STOKER_OK;
}

static stoker_status open_tokens(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    tokens *t = calloc(1, sizeof *t);
    return t ? dataset_adopt(out, t, close_tokens, load(t, config, context, out, err))
             : FAIL_MEMORY(err);
}

const dataset_type tokens_dataset_type = {
    .name = "tokens",
    .help = "Token ids in headerless (nanoGPT), llm.c, Megatron (.bin with .idx) or 1-D .npy "
            "files. A file's window i starts at token i x `seq_len`, and none crosses files. The "
            "fields are `input`, and `target`, which is one token further on.",
    .options = options,
    .open = open_tokens,
    .extras = extras,
};
