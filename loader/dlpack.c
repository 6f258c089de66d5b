/* A batch's tensors as DLPack exports. */
#include "loader/dlpack.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "loader/batch.h"

typedef struct exported {
    union {
        struct DLManagedTensorVersioned versioned;
        struct DLManagedTensor legacy;
    };
    stoker_batch *batch;
    const stoker_tensor *tensor;
    int64_t shape[STOKER_MAX_DIMS];
    int64_t strides[STOKER_MAX_DIMS];
} exported;

static const uint8_t type_codes[] = {
    [STOKER_BOOL] = DLPACK_BOOL,
    [STOKER_INT8] = DLPACK_INT,
    [STOKER_INT16] = DLPACK_INT,
    [STOKER_INT32] = DLPACK_INT,
    [STOKER_INT64] = DLPACK_INT,
    [STOKER_UINT8] = DLPACK_UINT,
    [STOKER_UINT16] = DLPACK_UINT,
    [STOKER_UINT32] = DLPACK_UINT,
    [STOKER_UINT64] = DLPACK_UINT,
    [STOKER_FLOAT16] = DLPACK_FLOAT,
    [STOKER_BFLOAT16] = DLPACK_BFLOAT,
    [STOKER_FLOAT32] = DLPACK_FLOAT,
    [STOKER_FLOAT64] = DLPACK_FLOAT,
    [STOKER_COMPLEX64] = DLPACK_COMPLEX,
    [STOKER_COMPLEX128] = DLPACK_COMPLEX,
    [STOKER_FLOAT8_E4M3FN] = DLPACK_FLOAT8_E4M3FN,
    [STOKER_FLOAT8_E5M2] = DLPACK_FLOAT8_E5M2,
};

/* Pinned batches go out as plain CPU memory: PyTorch and CuPy refuse DLPack's type for them. */
static dlpack_tensor describe(exported *e)
{
    const stoker_tensor *t = e->tensor;
    bool on_gpu = t->device == STOKER_DEVICE_CUDA;
    memcpy(e->shape, t->shape, sizeof e->shape);
    memcpy(e->strides, t->strides, sizeof e->strides);
    return (dlpack_tensor){.data = t->bytes ? t->data : NULL,
                           .device_type = on_gpu ? DLPACK_CUDA : DLPACK_CPU,
                           .device_id = on_gpu ? t->device_index : 0,
                           .ndim = t->ndim,
                           .type_code = type_codes[t->dtype],
                           .type_bits = (uint8_t)(stoker_dtype_size(t->dtype) * CHAR_BIT),
                           .type_lanes = 1,
                           .shape = e->shape,
                           .strides = e->strides};
}

static exported *export_new(stoker_batch *batch, const stoker_tensor *t)
{
    exported *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    e->tensor = t;
    e->batch = batch;
    batch_retain(batch);
    return e;
}

/* On any thread, perhaps with an interpreter's lock held or after the interpreter has gone. */
static void export_free(exported *e)
{
    batch_release_async(e->batch);
    free(e);
}

static void delete_versioned(struct DLManagedTensorVersioned *self)
{
    export_free(self->manager);
}

static void delete_legacy(struct DLManagedTensor *self)
{
    export_free(self->manager);
}

struct DLManagedTensorVersioned *dlpack_export(stoker_batch *batch, const stoker_tensor *t)
{
    exported *e = export_new(batch, t);
    if (!e)
        return NULL;
    e->versioned = (struct DLManagedTensorVersioned){
        .major = 1, .minor = 1, .manager = e, .deleter = delete_versioned, .tensor = describe(e)};
    return &e->versioned;
}

struct DLManagedTensor *dlpack_export_legacy(stoker_batch *batch, const stoker_tensor *t)
{
    exported *e = export_new(batch, t);
    if (!e)
        return NULL;
    e->legacy = (struct DLManagedTensor){describe(e), e, delete_legacy};
    return &e->legacy;
}

stoker_status stoker_batch_to_dlpack(stoker_batch *batch, const char *name, stoker_stream stream,
                                     struct DLManagedTensorVersioned **tensor, stoker_error *err)
{
    const stoker_tensor *t;
    TRY(batch_find(batch, name, &t, err));
    TRY(job_share_with_stream(batch->job, stream, err));
    return (*tensor = dlpack_export(batch, t)) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status stoker_batch_to_legacy_dlpack(stoker_batch *batch, const char *name,
                                            stoker_stream stream, struct DLManagedTensor **tensor,
                                            stoker_error *err)
{
    const stoker_tensor *t;
    TRY(batch_find(batch, name, &t, err));
    TRY(job_share_with_stream(batch->job, stream, err));
    return (*tensor = dlpack_export_legacy(batch, t)) ? STOKER_OK : FAIL_MEMORY(err);
}
