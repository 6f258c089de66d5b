#include "datasets/index/index_proof.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/index_file.h"

/* The tail reaches past a tar's padding, and into any footer. */
#define HEAD (4 * KIB)
#define TAIL (16 * KIB)
#define PIECE (256 * KIB)

/* Of so many files the ends are compared, however many there are. */
enum { FILES_PROBED = 32 };

typedef struct proven_file {
    int64_t size;
    uint64_t name; /* an offset into PROOF_NAMES */
    uint64_t digest;
    uint64_t is_whole; /* the digest is of all its bytes, and not only of its ends */
} proven_file;

static bool is_read_whole(const proven_file *p)
{
    return p->is_whole || p->size <= HEAD + TAIL;
}

static void expect(const data_file *file, const proven_file *p)
{
    if (file->size > 0)
        object_expect(file, 0, is_read_whole(p) ? file->size : HEAD);
    if (!is_read_whole(p))
        object_expect(file, file->size - TAIL, TAIL);
}

static stoker_status digest_range(const open_object *object, int64_t start, int64_t end,
                                  progress *reading, uint64_t *digest, stoker_error *err)
{
    uint8_t *piece = malloc(PIECE);
    stoker_status status = piece ? STOKER_OK : FAIL_MEMORY(err);
    for (; status == STOKER_OK && start < end; start += PIECE) {
        size_t size = (size_t)min_i64(end - start, PIECE);
        if ((status = object_read(object, start, piece, size, err)) != STOKER_OK)
            break;
        *digest = XXH3_64bits_withSeed(piece, size, *digest);
        status = progress_advance(reading, (int64_t)size, err);
    }
    free(piece);
    return error_name(status, object->path, err);
}

static stoker_status digest_file(const data_file *file, const proven_file *p, progress *reading,
                                 uint64_t *digest, stoker_error *err)
{
    open_object object;
    TRY(object_open_listed(file, &object, err));
    *digest = 0;
    stoker_status status =
        digest_range(&object, 0, is_read_whole(p) ? file->size : HEAD, reading, digest, err);
    if (status == STOKER_OK && !is_read_whole(p))
        status = digest_range(&object, file->size - TAIL, file->size, reading, digest, err);
    object_close(&object);
    return status;
}

/* ---- Making one ---- */

static stoker_status add_files(const index_recipe *recipe, index_builder *b, stoker_error *err)
{
    bool whole = recipe->copies_values && b->sections[PROOF_SEALS].size == 0;
    for (size_t i = 0; recipe->files && i < recipe->files->count; i++) {
        const data_file *file = &recipe->files->files[i];
        proven_file p = {file->size, b->sections[PROOF_NAMES].size, .is_whole = whole};
        file_list_expect_ends(recipe->files, i, HEAD + TAIL, TAIL);
        expect(file, &p);
        TRY(digest_file(file, &p, &b->progress, &p.digest, err));
        if (!buffer_append(&b->sections[PROOF_FILES], &p, sizeof p) ||
            !buffer_append(&b->sections[PROOF_NAMES], file->name, strlen(file->name) + 1))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

stoker_status index_proof_make(const index_recipe *recipe, const dataset_index *index,
                               const stoker_hooks *hooks, dataset_index *out, stoker_error *err)
{
    index_builder b = {.progress = progress_begin(hooks, "sealing the index", 0)};
    stoker_status status =
        recipe->seal ? recipe->seal(recipe->user, index, &b.sections[PROOF_SEALS], &b.progress, err)
                     : STOKER_OK;
    if (status == STOKER_OK)
        status = add_files(recipe, &b, err);
    progress_end(&b.progress);
    if (status == STOKER_OK)
        status = index_assemble(&b, 0, out, err);
    index_builder_free(&b);
    return status;
}

/* ---- Checking one ---- */

static stoker_status check_listing(const dataset_index *proof, const file_list *files,
                                   stoker_error *err)
{
    const proven_file *proven = (const proven_file *)proof->sections[PROOF_FILES].data;
    size_t count = proof->sections[PROOF_FILES].size / sizeof *proven;
    span names = proof->sections[PROOF_NAMES];
    if (count != files->count)
        return FAIL(err, STOKER_ERROR_CONFIG, "it is of %zu file%s, and `path` names %zu", count,
                    count == 1 ? "" : "s", files->count);
    for (size_t i = 0; i < count; i++) {
        const data_file *file = &files->files[i];
        const char *name =
            (const char *)names.data + min_i64(proven[i].name & INT64_MAX, names.size);
        if (strcmp(name, file->name) != 0)
            return FAIL(err, STOKER_ERROR_CONFIG, "it has %s in the place of %s", name, file->path);
        if (proven[i].size != file->size)
            return FAIL(err, STOKER_ERROR_CONFIG, "%s has %" PRId64 " bytes, and had %" PRId64,
                        file->path, file->size, proven[i].size);
    }
    return STOKER_OK;
}

static stoker_status check_content(const proven_file *proven, const file_list *files,
                                   progress *reading, stoker_error *err)
{
    size_t stride = proven->is_whole ? 1 : (size_t)divide_up((int64_t)files->count, FILES_PROBED);
    for (size_t i = 0, asked = 0; i < files->count; i += stride) {
        for (; asked < files->count && asked <= i + FILES_PROBED * stride; asked += stride)
            expect(&files->files[asked], &proven[asked]);
        uint64_t digest;
        TRY(digest_file(&files->files[i], &proven[i], reading, &digest, err));
        if (digest != proven[i].digest)
            return FAIL(err, STOKER_ERROR_CONFIG, "%s has the same size as it had, but other bytes",
                        files->files[i].path);
    }
    return STOKER_OK;
}

stoker_status index_proof_check(const dataset_index *proof, const file_list *files,
                                const stoker_hooks *hooks, stoker_error *err)
{
    if (!files || files->count == 0)
        return STOKER_OK;
    TRY(check_listing(proof, files, err));
    progress reading = progress_begin(hooks, "checking the index", 0);
    stoker_status status =
        check_content((const proven_file *)proof->sections[PROOF_FILES].data, files, &reading, err);
    progress_end(&reading);
    return status;
}
