#include "datasets/arrays/array_column.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/gather.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"

enum { ROWS_AT_ONCE = 256 };

stoker_status array_column_init(array_column *c, const char *name, mapped_file *files,
                                size_t file_count, stoker_error *err)
{
    *c = (array_column){.name = strdup(name),
                        .files = files,
                        .views = calloc(file_count, sizeof *c->views),
                        .starts = calloc(file_count, sizeof *c->starts)};
    return c->name && c->views && c->starts ? STOKER_OK : FAIL_MEMORY(err);
}

void array_column_free(array_column *c)
{
    free(c->name);
    free(c->views);
    free(c->starts);
}

static bool rows_alike(const array_view *a, const array_view *b)
{
    return a->dtype == b->dtype && a->ndim == b->ndim &&
           memcmp(a->shape + 1, b->shape + 1, (size_t)(a->ndim - 1) * sizeof *a->shape) == 0;
}

stoker_status array_column_append(array_column *c, const array_view *view, stoker_error *err)
{
    const array_view *first = c->views;
    if (view->ndim == 0)
        return FAIL(err, STOKER_ERROR_DATA, "is a single number, so it has no rows");
    if (c->count > 0 && !rows_alike(first, view))
        return FAIL(err, STOKER_ERROR_DATA,
                    "is %s %s, but %s is %s %s; shards may differ only in their first axis",
                    stoker_dtype_name(view->dtype), format_shape(view->shape, view->ndim).text,
                    c->files->file->name, stoker_dtype_name(first->dtype),
                    format_shape(first->shape, first->ndim).text);
    c->starts[c->count] = c->rows;
    if (!checked_add(c->rows, view->shape[0], &c->rows))
        return FAIL(err, STOKER_ERROR_DATA, "has too many rows");
    shape_bytes(view->dtype, view->shape + 1, view->ndim - 1, &c->row_bytes);
    c->is_mapped |= mapped_file_holds(&c->files[c->count], view->data);
    c->views[c->count++] = *view;
    return STOKER_OK;
}

stoker_field array_column_field(const array_column *c)
{
    stoker_field field = {.struct_size = sizeof field,
                          .name = c->name,
                          .dtype = c->views->dtype,
                          .ndim = c->views->ndim - 1};
    memcpy(field.shape, c->views->shape + 1, (size_t)field.ndim * sizeof *field.shape);
    return field;
}

static stoker_status read_directly(const array_column *c, const int64_t *indices, int64_t count,
                                   file_visit visit, void *out, stoker_error *err)
{
    const uint8_t *waiting[ROWS_AT_ONCE];
    size_t waiting_count = 0;
    uint8_t *next = out;
    for (int64_t i = 0; i < count; i++) {
        size_t shard = shard_search(c->starts, c->count, indices[i]);
        const array_view *view = &c->views[shard];
        int64_t row = indices[i] - c->starts[shard];
        bool plain = !view->swapped && !view->fortran; /* a row is one run of final bytes */
        TRY(mapped_file_check(&c->files[shard], visit, err));
        if (plain)
            waiting[waiting_count++] = view->data + (size_t)row * c->row_bytes;
        if (!plain || waiting_count == ROWS_AT_ONCE || i + 1 == count) {
            gather_rows(waiting, waiting_count, c->row_bytes, next);
            next += waiting_count * c->row_bytes;
            waiting_count = 0;
        }
        if (!plain) {
            array_view_copy_row(view, row, next);
            next += c->row_bytes;
        }
    }
    return STOKER_OK;
}

/* A Fortran row's elements lie far apart. Gathered, they are a Fortran array of one row. */
static stoker_status copy_fortran_row(const array_column *c, size_t shard, int64_t row, void *out,
                                      stoker_error *err)
{
    const array_view *view = &c->views[shard];
    size_t size = stoker_dtype_size(view->dtype);
    uint8_t *elements = malloc(c->row_bytes + 1);
    stoker_status status = elements ? STOKER_OK : FAIL_MEMORY(err);
    mapped_gather g;
    mapped_gather_begin(&g, elements);
    for (size_t at = 0; status == STOKER_OK && at < c->row_bytes; at += size) {
        span element = {view->data + (size_t)row * size + at * (size_t)view->shape[0], size};
        status = mapped_gather_add(&g, &c->files[shard], element, err);
    }
    if (status == STOKER_OK && (status = mapped_gather_flush(&g, err)) == STOKER_OK) {
        array_view alone = *view;
        alone.shape[0] = 1;
        alone.data = elements;
        alone.bytes = c->row_bytes;
        array_view_copy_row(&alone, 0, out);
    }
    free(elements);
    return status;
}

static stoker_status read_guarded(const array_column *c, const int64_t *indices, int64_t count,
                                  file_visit visit, uint8_t *out, stoker_error *err)
{
    mapped_gather g;
    mapped_gather_begin(&g, out);
    for (int64_t i = 0; i < count; i++) {
        size_t shard = shard_search(c->starts, c->count, indices[i]);
        const array_view *view = &c->views[shard];
        int64_t row = indices[i] - c->starts[shard];
        span stored = {view->data + (size_t)row * c->row_bytes, c->row_bytes};
        if (view->fortran) {
            TRY(mapped_gather_flush(&g, err));
            TRY(copy_fortran_row(c, shard, row, g.out, err));
            g.out += c->row_bytes;
        } else {
            TRY(mapped_gather_add(&g, &c->files[shard], stored, err));
        }
    }
    TRY(mapped_gather_flush(&g, err));
    for (int64_t i = 0; i < count; i++) {
        size_t shard = shard_search(c->starts, c->count, indices[i]);
        TRY(mapped_file_check(&c->files[shard], visit, err));
        if (!c->views[shard].fortran)
            array_view_unswap(&c->views[shard], out + i * c->row_bytes, c->row_bytes);
    }
    return STOKER_OK;
}

stoker_status array_column_read(const array_column *c, const int64_t *indices, int64_t count,
                                file_visit visit, void *out, stoker_error *err)
{
    return visit.trust == NO_TRUST && c->is_mapped
               ? read_guarded(c, indices, count, visit, out, err)
               : read_directly(c, indices, count, visit, out, err);
}

void array_column_read_ahead(const array_column *c, int64_t index)
{
    size_t shard = shard_search(c->starts, c->count, index);
    const array_view *view = &c->views[shard];
    span row = {view->data + (size_t)(index - c->starts[shard]) * c->row_bytes, c->row_bytes};
    if (!view->fortran)
        mapped_file_read_ahead(&c->files[shard], row);
}

static void expect_rows(const array_column *c, size_t shard, int64_t row, int64_t count)
{
    const array_view *view = &c->views[shard];
    size_t size = view->fortran ? stoker_dtype_size(view->dtype) : c->row_bytes;
    for (size_t at = 0; at < c->row_bytes; at += size)
        mapped_file_expect(&c->files[shard],
                           (span){view->data + (size_t)row * size + at * (size_t)view->shape[0],
                                  (size_t)count * size});
}

void array_column_expect_run(const array_column *c, int64_t first, int64_t count)
{
    for (int64_t taken; count > 0; first += taken, count -= taken) {
        size_t shard = shard_search(c->starts, c->count, first);
        int64_t row = first - c->starts[shard];
        taken = min_i64(count, c->views[shard].shape[0] - row);
        expect_rows(c, shard, row, taken);
    }
}

void array_column_describe(const array_column *c, int64_t index, char *text, size_t capacity)
{
    size_t shard = shard_search(c->starts, c->count, index);
    snprintf(text, capacity, "%s row %" PRId64, c->files[shard].file->path,
             index - c->starts[shard]);
}
