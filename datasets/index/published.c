#include "datasets/index/published.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/replace.h"
#include "datasets/index/index_file.h"
#include "datasets/index/index_proof.h"

#define MAGIC "STOKERIX"
#define AGAIN "; write it again with `stoker index`"

enum { MAX_ENTRIES = 1 << 16 };

/* Then come the entries, and for each of them its proof and its index. */
typedef struct file_head {
    char magic[sizeof MAGIC - 1];
    uint64_t version, count;
    uint64_t checksum; /* of the entries */
} file_head;

typedef struct entry {
    uint64_t kind, content; /* hashes of the recipe's name, and of its options */
    uint64_t proof_size, index_size;
} entry;

/* ---- Writing ---- */

stoker_status index_collector_add(index_collector *c, const index_recipe *recipe,
                                  const dataset_index *index, const stoker_hooks *hooks,
                                  stoker_error *err)
{
    dataset_index proof = {0};
    TRY(index_proof_make(recipe, index, hooks, &proof, err));
    entry e = {hash_text(0, recipe->name), recipe->content, proof.mapping_size,
               index->mapping_size};
    bool ok = buffer_append(&c->entries, &e, sizeof e) &&
              buffer_append(&c->bodies, proof.mapping, proof.mapping_size) &&
              buffer_append(&c->bodies, index->mapping, index->mapping_size);
    index_close(&proof);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status index_collector_write(index_collector *c, const char *path, stoker_error *err)
{
    file_head head = {.version = INDEX_VERSION,
                      .count = c->entries.size / sizeof(entry),
                      .checksum = XXH3_64bits(c->entries.data, c->entries.size)};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    size_t bodies = c->bodies.size, front = sizeof head + c->entries.size;
    if (!buffer_extend(&c->bodies, front))
        return FAIL_MEMORY(err);
    memmove(c->bodies.data + front, c->bodies.data, bodies);
    memcpy(mempcpy(c->bodies.data, &head, sizeof head), c->entries.data, c->entries.size);
    return file_replace(path, c->bodies.data, c->bodies.size, err);
}

void index_collector_free(index_collector *c)
{
    buffer_free(&c->entries);
    buffer_free(&c->bodies);
}

/* ---- Reading ---- */

const value *published_index_of(const value *config)
{
    for (; config; config = config->parent)
        if (dataset_is_whole(config) && value_get(config, "index"))
            return value_get(config, "index");
    return NULL;
}

typedef struct reader {
    const index_recipe *recipe;
    const stoker_hooks *hooks;
    file_list list; /* of the one file */
    open_object object;
    buffer entries;
} reader;

static stoker_status fail_damaged(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_CONFIG, "the index is damaged or cut short" AGAIN);
}

static stoker_status read_entries(reader *r, stoker_error *err)
{
    file_head head = {0};
    uint64_t left = (uint64_t)r->list.files->size;
    if (left >= sizeof head)
        TRY(object_read(&r->object, 0, &head, sizeof head, err));
    if (memcmp(head.magic, MAGIC, sizeof head.magic) != 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "not an index; `stoker index` writes one");
    if (head.version != INDEX_VERSION)
        return FAIL(err, STOKER_ERROR_CONFIG, "the index is from another version of stoker" AGAIN);
    size_t size = head.count * sizeof(entry);
    if (head.count > MAX_ENTRIES || size > (left -= sizeof head))
        return fail_damaged(err);
    if (!buffer_reserve(&r->entries, size))
        return FAIL_MEMORY(err);
    TRY(object_read(&r->object, sizeof head, r->entries.data, r->entries.size = size, err));
    left -= size;
    for (const entry *e = (entry *)r->entries.data; e < (entry *)(r->entries.data + size); e++) {
        if (e->proof_size > left || e->index_size > left - e->proof_size)
            return fail_damaged(err);
        left -= e->proof_size + e->index_size;
    }
    return left == 0 && XXH3_64bits(r->entries.data, size) == head.checksum ? STOKER_OK
                                                                            : fail_damaged(err);
}

static stoker_status read_part(const reader *r, uint64_t offset, uint64_t size, dataset_index *out,
                               stoker_error *err)
{
    stoker_status status = index_read(&r->object, (int64_t)offset, size, out, err);
    return status == STOKER_END ? fail_damaged(err) : status;
}

static stoker_status as_misfit(stoker_status status, stoker_error *err)
{
    if (status == STOKER_ERROR_CONFIG) {
        error_prefix(err, "the index does not fit the data");
        error_append(err, AGAIN);
    }
    return status;
}

static stoker_status read_entry(const reader *r, const entry *e, uint64_t offset,
                                dataset_index *proof, dataset_index *out, stoker_error *err)
{
    const index_recipe *recipe = r->recipe;
    TRY(read_part(r, offset, e->proof_size, proof, err));
    TRY(as_misfit(index_proof_check(proof, recipe->files, r->hooks, err), err));
    TRY(read_part(r, offset + e->proof_size, e->index_size, out, err));
    if (!recipe->is_sound(recipe->user, out))
        return fail_damaged(err);
    return recipe->fits ? as_misfit(recipe->fits(recipe->user, out, err), err) : STOKER_OK;
}

static stoker_status try_entry(const reader *r, const entry *e, uint64_t offset, dataset_index *out,
                               stoker_error *err)
{
    dataset_index proof = {0};
    object_expect(r->list.files, (int64_t)offset, (int64_t)(e->proof_size + e->index_size));
    stoker_status status = read_entry(r, e, offset, &proof, out, err);
    if (status != STOKER_OK) {
        index_close(&proof);
        index_close(out);
        return status;
    }
    out->is_published = true;
    out->seals = proof.sections[PROOF_SEALS];
    out->proof = proof.mapping;
    out->proof_size = proof.mapping_size;
    return STOKER_OK;
}

/* Sources of a mix may share their options, and then the first entry that fits is the one. */
static stoker_status find_entry(reader *r, dataset_index *out, stoker_error *err)
{
    TRY(read_entries(r, err));
    const entry *entries = (const entry *)r->entries.data;
    uint64_t offset = sizeof(file_head) + r->entries.size, kind = hash_text(0, r->recipe->name);
    stoker_error misfit = {0}, why;
    for (const entry *e = entries; e < entries + r->entries.size / sizeof *e; e++) {
        if (e->kind == kind && e->content == r->recipe->content) {
            stoker_status status = try_entry(r, e, offset, out, &why);
            if (status != STOKER_ERROR_CONFIG)
                return status == STOKER_OK ? status : error_copy(err, &why);
            misfit = misfit.status == STOKER_OK ? why : misfit;
        }
        offset += e->proof_size + e->index_size;
    }
    if (misfit.status != STOKER_OK)
        return error_copy(err, &misfit);
    if (r->recipe->is_optional)
        return STOKER_END;
    return FAIL(err, STOKER_ERROR_CONFIG,
                "the index was written for another `type`, other `fields` or other options" AGAIN);
}

static stoker_status open_file(reader *r, const value *where, dataset_index *out, stoker_error *err)
{
    char *path = path_resolve(where);
    stoker_status status = path ? file_list_of_one(path, &r->list, err) : FAIL_MEMORY(err);
    free(path);
    TRY(status);
    TRY(object_open_listed(r->list.files, &r->object, err));
    return error_name(find_entry(r, out, err), r->list.files->path, err);
}

stoker_status published_index_open(const value *where, const index_recipe *recipe,
                                   const stoker_hooks *hooks, dataset_index *out, stoker_error *err)
{
    reader r = {recipe, hooks};
    stoker_status status = open_file(&r, where, out, err);
    object_close(&r.object);
    file_list_free(&r.list);
    buffer_free(&r.entries);
    if (status < 0)
        error_prefix(err, "`index`");
    return status;
}
