#include "loader/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/fork_count.h"
#include "loader/schema/reply.h"

size_t batch_size_in_job(const layout *l)
{
    return sizeof(stoker_batch) + l->tensor_count * sizeof(stoker_tensor);
}

/* A user's callback shares the worker's memory, so what the worker reports is checked. */
static bool put_tensor(stoker_tensor *t, uint64_t offset, const job_result *result)
{
    if (!tensor_complete(t) || offset > result->bytes || t->bytes > result->bytes - offset)
        return false;
    t->data = (t->ndim > 0 ? result->data : (uint8_t *)result->host) + offset;
    return true;
}

static bool put_finished(stoker_tensor *t, const finish_order *order, const job_result *result)
{
    t->data = result->finished + order->values_offset;
    return tensor_complete(t) &&
           t->bytes <= order->rows * order->row_levels * stoker_dtype_size(t->dtype);
}

static bool put_reported(stoker_batch *b, int index, const tensor_location *locations,
                         const job_result *result)
{
    if (index < 0)
        return true;
    memcpy(b->tensors[index].shape, locations[index].shape, sizeof locations->shape);
    return put_tensor(&b->tensors[index], locations[index].offset, result);
}

static bool put_column(stoker_batch *b, const column *c, const tensor_location *locations,
                       const tensor_location *shapes, const job_result *result)
{
    if (c->shape_by_batch && !shapes)
        return false;
    if (c->shape_by_batch)
        memcpy(b->tensors[c->tensor].shape, shapes[c->tensor].shape, sizeof shapes->shape);
    if (c->collate == COLLATE_STACK) {
        b->tensors[c->tensor].shape[0] = b->rows;
        return c->finish ? put_finished(&b->tensors[c->tensor], c->finish, result)
                         : put_tensor(&b->tensors[c->tensor], c->offset, result);
    }
    return locations && put_reported(b, c->tensor, locations, result) &&
           put_reported(b, c->offsets_tensor, locations, result) &&
           put_reported(b, c->sizes_tensor, locations, result);
}

stoker_status batch_from_job(stoker_batch **out, job *j, layout *l, int64_t rows, stoker_error *err)
{
    job_result result = job_get_result(j);
    stoker_batch *b = result.attachment;
    *b = (stoker_batch){.references = 1,
                        .job = j,
                        .host = result.host,
                        .rows = rows,
                        .forks = fork_count(),
                        .tensor_count = l->tensor_count};
    memcpy(b->tensors, l->schema, l->tensor_count * sizeof *b->tensors);
    size_t note_size = l->tensor_count * sizeof(tensor_location);
    span reply = result.reply;
    const tensor_location *shapes = reply_next(&reply, NOTE_SHAPES, note_size);
    const tensor_location *locations = reply_next(&result.reply, NOTE_TENSORS, note_size);
    for (int i = 0; i < l->column_count; i++)
        if (!put_column(b, &l->columns[i], locations, shapes, &result))
            return FAIL(
                err, STOKER_ERROR_DATA,
                "a worker placed field '%s' outside its slot; did a callback overrun memory?",
                l->columns[i].field.name);
    b->layout = layout_retain(l);
    *out = b;
    return STOKER_OK;
}

stoker_batch *batch_copy_tensor(const stoker_tensor *tensor)
{
    size_t name_size = strlen(tensor->name) + 1;
    stoker_batch *b =
        malloc(sizeof *b + sizeof *tensor + name_size + TENSOR_ALIGNMENT + tensor->bytes);
    if (!b)
        return NULL;
    char *name = (char *)(b->tensors + 1), *data = name + name_size;
    data += -(uintptr_t)data % TENSOR_ALIGNMENT;
    *b = (stoker_batch){.references = 1, .tensor_count = 1};
    b->tensors[0] = *tensor;
    b->tensors[0].name = memcpy(name, tensor->name, name_size);
    b->tensors[0].data = memcpy(data, tensor->data, tensor->bytes);
    return b;
}

static const finish_order *finish_order_of(const stoker_batch *b, const stoker_tensor *tensor)
{
    for (const column *c = b->layout->columns; c < b->layout->columns + b->layout->column_count;
         c++)
        if (&b->tensors[c->tensor] == tensor)
            return c->finish;
    return NULL;
}

void batch_read_on_host(const stoker_batch *b, const stoker_tensor *tensor, void *to)
{
    if (tensor->device == STOKER_DEVICE_CPU) {
        memcpy(to, tensor->data, tensor->bytes);
        return;
    }
    const finish_order *order = finish_order_of(b, tensor);
    if (!order) {
        memcpy(to, b->host + ((uint8_t *)tensor->data - job_get_result(b->job).data),
               tensor->bytes);
        return;
    }
    finish_job twin = finish_job_for(order, b->host, b->host, to);
    twin.rows = tensor->shape[0];
    twin.pixels = (int64_t)(tensor->bytes / stoker_dtype_size(tensor->dtype)) / twin.rows /
                  twin.ending.images_per_row / twin.ending.channels;
    finish_pixels(&twin);
}

/* The loader has one reference to the layout, and each batch another. */
int batch_count_held(const stoker_batch *b)
{
    return atomic_load(&b->layout->references) - 1;
}

const stoker_tensor *stoker_batch_at(const stoker_batch *batch, int index)
{
    return index >= 0 && index < batch->tensor_count ? &batch->tensors[index] : NULL;
}

const stoker_tensor *stoker_batch_get(const stoker_batch *batch, const char *name)
{
    for (int i = 0; name && i < batch->tensor_count; i++)
        if (strcmp(batch->tensors[i].name, name) == 0)
            return &batch->tensors[i];
    return NULL;
}

stoker_status batch_find(const stoker_batch *b, const char *name, const stoker_tensor **tensor,
                         stoker_error *err)
{
    if ((*tensor = stoker_batch_get(b, name)))
        return STOKER_OK;
    stoker_fail(err, STOKER_ERROR_ARGUMENT, "the batch has no tensor '%s'", name ? name : "");
    for (int i = 0; i < b->tensor_count; i++)
        error_append(err, "%s%s", i ? ", " : "; it has ", b->tensors[i].name);
    return STOKER_ERROR_ARGUMENT;
}

stoker_status stoker_batch_expect(const stoker_batch *batch, const char *name, stoker_dtype dtype,
                                  int ndim, const int64_t *shape, const stoker_tensor **tensor,
                                  stoker_error *err)
{
    const stoker_tensor *t;
    *tensor = NULL;
    TRY(batch_find(batch, name, &t, err));
    int64_t wanted[STOKER_MAX_DIMS];
    bool matches = t->dtype == dtype && t->ndim == ndim;
    for (int i = 0; i < ndim && i < STOKER_MAX_DIMS; i++) {
        wanted[i] = shape ? shape[i] : STOKER_VARIABLE;
        matches = matches && (wanted[i] == STOKER_VARIABLE || wanted[i] == t->shape[i]);
    }
    if (!matches)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "tensor '%s' is %s %s, not %s %s", name,
                    stoker_dtype_name(t->dtype), format_shape(t->shape, t->ndim).text,
                    stoker_dtype_name(dtype), format_shape(wanted, ndim).text);
    *tensor = t;
    return STOKER_OK;
}

int64_t stoker_batch_epoch(const stoker_batch *batch)
{
    return batch->epoch;
}

int64_t stoker_batch_step(const stoker_batch *batch)
{
    return batch->step;
}

int64_t stoker_batch_rows(const stoker_batch *batch)
{
    return batch->rows;
}

const int64_t *stoker_batch_indices(const stoker_batch *batch)
{
    return (const int64_t *)batch->host;
}

const bool *stoker_batch_valid(const stoker_batch *batch)
{
    return (const bool *)(batch->host + batch->layout->valid_offset);
}

void batch_retain(stoker_batch *b)
{
    atomic_fetch_add(&b->references, 1);
}

static void drop_reference(stoker_batch *b, bool may_wait)
{
    if (!b || (b->job && !job_is_ours(b->job)) || atomic_fetch_sub(&b->references, 1) > 1)
        return;
    if (!b->job) {
        free(b);
        return;
    }
    if (b->forks != fork_count()) /* a child has the batch too, and cannot say for how long */
        job_retire_slot(b->job);
    layout_release(b->layout);
    job_release(b->job, may_wait);
}

void batch_release_async(stoker_batch *b)
{
    drop_reference(b, false);
}

void stoker_batch_release(stoker_batch *batch)
{
    drop_reference(batch, true);
}

stoker_status stoker_batch_release_on(stoker_batch *batch, stoker_stream stream, stoker_error *err)
{
    if (batch && job_is_ours(batch->job))
        TRY(job_fence(batch->job, stream, err));
    stoker_batch_release(batch);
    return STOKER_OK;
}
