#include "datasets/tokens/token_file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/array_file.h"
#include "datasets/arrays/npy.h"
#include "datasets/tokens/token_check.h"
#include "datasets/tokens/token_search.h"
#include "storage/paths/braces.h"

enum { LLMC_HEADER_SIZE = 1024, EXTENSION_SIZE = sizeof ".bin" - 1 };

typedef struct llmc_format {
    uint32_t magic, version;
    stoker_dtype dtype;
} llmc_format;

static bool ends_with(const char *path, const char *end)
{
    return text_ends_with(text_of(path), end);
}

/* Of a path that ends in .bin or .idx. */
static span stem_of(const char *path)
{
    return (span){(const uint8_t *)path, strlen(path) - EXTENSION_SIZE};
}

static stoker_status view_tokens(span bytes, stoker_dtype dtype, array_view *out, stoker_error *err)
{
    size_t size = stoker_dtype_size(dtype);
    if (bytes.size % size != 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%zu bytes are no whole number of %s tokens; it is truncated, or `dtype` is "
                    "wrong",
                    bytes.size, stoker_dtype_name(dtype));
    *out = (array_view){dtype, 1, {(int64_t)(bytes.size / size)}, .swapped = HOST_IS_BIG_ENDIAN};
    return array_view_attach(out, bytes, err);
}

static stoker_status view_declared_tokens(span bytes, stoker_dtype dtype, int64_t count,
                                          const char *declarer, array_view *out, stoker_error *err)
{
    size_t expected = (size_t)count * stoker_dtype_size(dtype);
    if (bytes.size != expected)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%s: its %s declares %" PRId64 " %s tokens, or %zu bytes, and %zu are there",
                    bytes.size < expected ? "truncated" : "too long", declarer, count,
                    stoker_dtype_name(dtype), expected, bytes.size);
    return view_tokens(bytes, dtype, out, err);
}

static const llmc_format *find_llmc_format(span file)
{
    static const llmc_format formats[] = {{20240520, 1, STOKER_UINT16},
                                          {20240801, 7, STOKER_UINT32}};
    for (size_t i = 0; file.size >= 4 && i < COUNT_OF(formats); i++)
        if (load_little_endian(file.data, 4) == formats[i].magic)
            return &formats[i];
    return NULL;
}

static stoker_status read_llmc(span file, const uint8_t *header, const llmc_format *format,
                               array_view *out, stoker_error *err)
{
    if (!span_skip(&file, LLMC_HEADER_SIZE))
        return FAIL(err, STOKER_ERROR_DATA, "truncated within its llm.c header");
    uint32_t version = (uint32_t)load_little_endian(header + 4, 4);
    if (version != format->version)
        return FAIL(err, STOKER_ERROR_DATA, "unknown llm.c version %u; expected %u", version,
                    format->version);
    return view_declared_tokens(file, format->dtype, (int64_t)load_little_endian(header + 8, 4),
                                "llm.c header", out, err);
}

static stoker_status read_npy(const mapped_file *file, array_view *out, short_text *doubt,
                              stoker_error *err)
{
    size_t surplus;
    TRY(array_file_view_npy(file, out, &surplus, err));
    if (surplus > 0)
        *doubt = (short_text){SURPLUS_WARNING};
    if (out->ndim != 1 || !dtype_is_integer(out->dtype))
        return FAIL(err, STOKER_ERROR_DATA,
                    "is %s %s, not one run of integers; `type: arrays` reads rows",
                    stoker_dtype_name(out->dtype), format_shape(out->shape, out->ndim).text);
    return STOKER_OK;
}

static stoker_status copy_sample(const mapped_file *file, size_t offset,
                                 uint8_t room[TOKEN_CHECK_BYTES], span *out, stoker_error *err)
{
    *out = (span){room, (size_t)min_i64((int64_t)(file->bytes.size - offset), TOKEN_CHECK_BYTES)};
    return mapped_file_copy(file, (span){file->bytes.data + offset, out->size}, room, err);
}

static stoker_status read_headerless(token_file *t, span head, stoker_dtype dtype,
                                     short_text *doubt, stoker_error *err)
{
    span file = t->data.bytes, middle;
    TRY(token_check_format(t->data.file->path, head, file.size, dtype, err));
    if (!dtype)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "has no header, so `dtype` must say what its tokens are (nanoGPT's: uint16)");
    TRY(view_tokens(file, dtype, &t->tokens, err));
    *doubt = token_check_values(head, dtype);
    /* The start may be padding. */
    size_t half = file.size / 2 / TOKEN_CHECK_BYTES * TOKEN_CHECK_BYTES;
    if (doubt->text[0] || half < 4 * head.size)
        return STOKER_OK;
    uint8_t room[TOKEN_CHECK_BYTES];
    TRY(copy_sample(&t->data, half, room, &middle, err));
    *doubt = token_check_values(middle, dtype);
    return STOKER_OK;
}

/* With a vocabulary to go by, a doubt about the type is an error. */
static stoker_status check_headerless(const token_file *t, int64_t vocab_size,
                                      const short_text *doubt, stoker_error *err)
{
    if (vocab_size - 1 > dtype_largest(t->tokens.dtype))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "`dtype` is %s, which cannot hold the %" PRId64 " tokens of `vocab_size`",
                    stoker_dtype_name(t->tokens.dtype), vocab_size);
    return vocab_size && doubt->text[0] ? FAIL(err, STOKER_ERROR_CONFIG, "%s", doubt->text)
                                        : STOKER_OK;
}

/* So that the wrong tokenizer shows at open. The other tokens are checked as they are read. */
static stoker_status check_first_tokens(const token_file *t, int64_t vocab_size, stoker_error *err)
{
    uint8_t room[TOKEN_CHECK_BYTES];
    size_t size = stoker_dtype_size(t->tokens.dtype);
    int64_t count = min_i64(t->tokens.shape[0], (int64_t)(sizeof room / size));
    TRY(mapped_file_copy(&t->data, (span){t->tokens.data, count * size}, room, err));
    array_view start = {t->tokens.dtype, .swapped = t->tokens.swapped, .data = room};
    return token_check_vocabulary(&start, 0, count, vocab_size, 0, err);
}

static stoker_status find_tokens(token_file *t, token_claims claims, short_text *doubt,
                                 stoker_error *err)
{
    if (t->index_file.file)
        return view_declared_tokens(t->data.bytes, t->index.dtype, t->index.token_count,
                                    ".idx file", &t->tokens, err);
    uint8_t room[TOKEN_CHECK_BYTES];
    span head;
    TRY(copy_sample(&t->data, 0, room, &head, err));
    const llmc_format *llmc = find_llmc_format(head);
    if (llmc)
        return read_llmc(t->data.bytes, head.data, llmc, &t->tokens, err);
    if (npy_has_magic(head))
        return read_npy(&t->data, &t->tokens, doubt, err);
    TRY(read_headerless(t, head, claims.dtype, doubt, err));
    return check_headerless(t, claims.vocab_size, doubt, err);
}

static stoker_status read_data(token_file *t, token_claims claims, short_text *doubt,
                               stoker_error *err)
{
    TRY(find_tokens(t, claims, doubt, err));
    if (claims.dtype && claims.dtype != t->tokens.dtype)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "holds %s tokens, but `dtype` is %s; remove it (`output_dtype` converts)",
                    stoker_dtype_name(t->tokens.dtype), stoker_dtype_name(claims.dtype));
    return claims.vocab_size ? check_first_tokens(t, claims.vocab_size, err) : STOKER_OK;
}

/* ---- Megatron pairs ---- */

static bool may_have_partner(const data_file *file)
{
    return ends_with(file->path, ".bin") || ends_with(file->path, ".idx");
}

static stoker_status name_partners(const file_list *list, text_list *paths, stoker_error *err)
{
    for (const data_file *file = list->files; file < list->files + list->count; file++) {
        if (!may_have_partner(file))
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s", (int)stem_of(file->path).size, file->path,
                 ends_with(file->path, ".idx") ? ".bin" : ".idx");
        TRY(text_list_append(paths, path, err));
    }
    return STOKER_OK;
}

static stoker_status pair_up(const file_list *list, const text_list *paths, object_info *infos,
                             file_list *partners, stoker_error *err)
{
    TRY(object_look_many((const char *const *)paths->items, paths->count, infos, err));
    for (size_t i = 0, at = 0; i < list->count && at < paths->count; i++) {
        const data_file *file = &list->files[i];
        partners->count = i;
        if (!may_have_partner(file))
            continue;
        const object_info *info = &infos[at];
        const char *path = paths->items[at++];
        if (info->type == OBJECT_FILE)
            TRY(file_list_append(partners, path, info, err));
        else if (info->type != OBJECT_ABSENT || info->is_link || ends_with(file->path, ".idx"))
            TRY(file_list_add(partners, path, err)); /* which says what is wrong */
    }
    return STOKER_OK;
}

stoker_status token_partners_find(const file_list *list, file_list *partners, stoker_error *err)
{
    text_list paths = {0};
    *partners = (file_list){calloc(list->count, sizeof(data_file)), .capacity = list->count};
    object_info *infos = calloc(list->count, sizeof *infos);
    stoker_status status =
        partners->files && infos ? name_partners(list, &paths, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = pair_up(list, &paths, infos, partners, err);
    partners->count = partners->files ? list->count : 0;
    text_list_free(&paths);
    free(infos);
    return status;
}

static const data_file *index_among(const data_file *file, const data_file *partner)
{
    return !partner->path ? NULL : ends_with(file->path, ".idx") ? file : partner;
}

/* ---- Opening ---- */

static void expect_around(const data_file *file, int64_t offset)
{
    int64_t start = max_i64(offset - TOKEN_CHECK_BYTES, 0);
    if (start < file->size)
        object_expect(file, start, min_i64(2 * TOKEN_CHECK_BYTES, file->size - start));
}

/* An index has 4, 8 and 8 bytes for each document, and opening reads the ends of two such lists. */
void token_file_expect(const data_file *file, const data_file *partner, bool documents)
{
    if (!store_of(file->path)->is_remote)
        return;
    const data_file *index = index_among(file, partner), *data = index == file ? partner : file;
    expect_around(data, 0);
    if (!index) {
        expect_around(data, data->size / 2);
    } else if (documents) {
        object_expect(index, 0, index->size);
    } else {
        expect_around(index, 0);
        expect_around(index, index->size / 5);
        expect_around(index, index->size / 5 * 3);
    }
}

stoker_status token_file_open(token_file *out, const data_file *file, const data_file *partner,
                              token_claims claims, short_text *doubt, stoker_error *err)
{
    const data_file *index = index_among(file, partner);
    if (index) {
        TRY(mapped_file_open(&out->index_file, index, err));
        const mapped_file *m = &out->index_file;
        TRY(mapped_file_conclude(m, megatron_parse(m, m->bytes, &out->index, err), err));
        out->document_count = out->index.document_count;
    }
    TRY(mapped_file_open(&out->data, index == file ? partner : file, err));
    return mapped_file_conclude(&out->data, read_data(out, claims, doubt, err), err);
}

void token_file_close(token_file *t)
{
    mapped_file_close(&t->data);
    mapped_file_close(&t->index_file);
    free(t->documents.entries);
}

bool token_stems_of_bins(const file_list *list, text_set *stems)
{
    for (const data_file *file = list->files; file < list->files + list->count; file++)
        if (ends_with(file->path, ".bin") && text_set_add(stems, stem_of(file->path)) < 0)
            return false;
    return true;
}

bool token_file_is_index_of(const data_file *file, const text_set *stems)
{
    return ends_with(file->path, ".idx") && text_set_find(stems, stem_of(file->path)) >= 0;
}
