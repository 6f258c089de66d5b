/* Finding the documents of token files by the token that ends each, once, and keeping that. */
#include <inttypes.h>

#include "base/random.h"
#include "datasets/tokens/token_search.h"
#include "datasets/tokens/token_set.h"

enum { FILE_ENTRIES, DOCUMENT_ENDS };
enum { EOS_INDEX_VERSION = 1, TOKENS_AT_ONCE = 128 << 10, TOKENS_AHEAD = 16 << 20 };

typedef struct file_entry {
    uint64_t stamp;
    int64_t document_count;
} file_entry;

typedef struct scan {
    const tokens *set;
    index_builder *builder;
    buffer copy;
    bool has_met_eos;
} scan;

static bool add_end(scan *s, int64_t end)
{
    return buffer_append(&s->builder->sections[DOCUMENT_ENDS], &end, sizeof end);
}

static stoker_status scan_part(scan *s, const token_file *f, int64_t first, int64_t count,
                               stoker_error *err)
{
    span bytes = bytes_of_run(f, &(token_transfer){first, count});
    if (!buffer_reserve(&s->copy, bytes.size))
        return FAIL_MEMORY(err);
    TRY(mapped_file_copy(&f->data, bytes, s->copy.data, err));
    array_view part = {f->tokens.dtype, .swapped = f->tokens.swapped, .data = s->copy.data};
    for (int64_t at = 0; (at = token_find(&part, at, count, s->set->options.eos)) < count; at++) {
        s->has_met_eos = true;
        if (first + at + 1 < f->tokens.shape[0] && !add_end(s, first + at + 1))
            return FAIL_MEMORY(err);
    }
    return index_advance(s->builder, count, err);
}

/* What follows the last `eos` is a document too. */
static stoker_status scan_file(scan *s, const token_file *f, stoker_error *err)
{
    buffer *sections = s->builder->sections;
    size_t before = sections[DOCUMENT_ENDS].size;
    int64_t total = f->tokens.shape[0];
    file_entry entry = {file_stamp(s->builder, f->data.file)};
    for (int64_t first = 0; first < total; first += TOKENS_AT_ONCE) {
        token_transfer coming = {first, min_i64(2 * TOKENS_AHEAD, total - first)};
        if (first % TOKENS_AHEAD == 0)
            mapped_file_expect(&f->data, bytes_of_run(f, &coming));
        TRY(scan_part(s, f, first, min_i64(TOKENS_AT_ONCE, total - first), err));
    }
    TRY(object_check_listed(f->data.file, NULL, err));
    if (total > 0 && !add_end(s, total))
        return FAIL_MEMORY(err);
    entry.document_count = (int64_t)((sections[DOCUMENT_ENDS].size - before) / sizeof(int64_t));
    return buffer_append(&sections[FILE_ENTRIES], &entry, sizeof entry) ? STOKER_OK
                                                                        : FAIL_MEMORY(err);
}

static stoker_status build(void *user, index_builder *builder, stoker_error *err)
{
    scan s = {user, builder};
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < s.set->count; i++)
        status = scan_file(&s, &s.set->files[i], err);
    buffer_free(&s.copy);
    if (status != STOKER_OK || s.has_met_eos)
        return status;
    return FAIL(err, STOKER_ERROR_CONFIG,
                "the `eos` token %" PRId64 " is nowhere in %s%s; check it, and `dtype`",
                s.set->options.eos, s.set->files->data.file->path,
                s.set->count > 1 ? " or the other files" : "");
}

static bool rise_to(const int64_t *ends, int64_t count, int64_t total)
{
    int64_t last = 0;
    for (int64_t i = 0; i < count; last = ends[i++])
        if (ends[i] <= last)
            return false;
    return last == total;
}

static bool is_sound(void *user, const dataset_index *index)
{
    const tokens *t = user;
    const file_entry *entries = (const file_entry *)index->sections[FILE_ENTRIES].data;
    const int64_t *ends = (const int64_t *)index->sections[DOCUMENT_ENDS].data;
    int64_t left = (int64_t)(index->sections[DOCUMENT_ENDS].size / sizeof *ends);
    if (index->sections[FILE_ENTRIES].size != t->count * sizeof *entries)
        return false;
    for (size_t i = 0; i < t->count; i++) {
        int64_t count = entries[i].document_count;
        if (count < 0 || count > left || !rise_to(ends, count, t->files[i].tokens.shape[0]))
            return false;
        ends += count;
        left -= count;
    }
    return left == 0;
}

static bool is_current(void *user, const dataset_index *index)
{
    const tokens *t = user;
    const file_entry *entries = (const file_entry *)index->sections[FILE_ENTRIES].data;
    bool ok = is_sound(user, index);
    for (size_t i = 0; ok && i < t->count; i++)
        ok = entries[i].stamp == file_stamp(NULL, t->files[i].data.file);
    return ok;
}

stoker_status eos_index_open(tokens *t, const dataset_context *context, stoker_error *err)
{
    index_recipe recipe = {.name = "documents",
                           .label = "finding documents",
                           .identity = derive_seed(EOS_INDEX_VERSION, (uint64_t)t->options.eos),
                           .user = t,
                           .build = build,
                           .is_current = is_current,
                           .config = t->options.path->parent,
                           .files = &t->list,
                           .is_sound = is_sound};
    recipe.content = recipe.identity;
    for (const token_file *f = t->files; f < t->files + t->count; f++) {
        recipe.work += f->tokens.shape[0];
        recipe.content = derive_seed(recipe.content, f->tokens.dtype);
        recipe.identity =
            derive_seed(hash_text(recipe.identity, f->data.file->path), f->tokens.dtype);
    }
    TRY(index_open(&recipe, context, &t->eos_index, err));
    const file_entry *entries = (const file_entry *)t->eos_index.sections[FILE_ENTRIES].data;
    const int64_t *ends = (const int64_t *)t->eos_index.sections[DOCUMENT_ENDS].data;
    for (size_t i = 0; i < t->count; ends += entries[i++].document_count) {
        t->files[i].document_ends = ends;
        t->files[i].document_count = entries[i].document_count;
    }
    return STOKER_OK;
}
