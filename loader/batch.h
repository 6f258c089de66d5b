/* A batch in the caller's hands. It lives inside its job, and needs nothing of the loader. */
#ifndef STOKER_LOADER_BATCH_H
#define STOKER_LOADER_BATCH_H

#include "engine/engine.h"
#include "loader/schema/layout.h"

struct stoker_batch {
    atomic_int references;
    job *job; /* NULL in a copy, like the next two */
    layout *layout;
    const uint8_t *host;
    int64_t epoch, step, rows;
    unsigned forks; /* fork_count when it was made */
    int tensor_count;
    stoker_tensor tensors[];
};

/* The engine's attachment_size. */
size_t batch_size_in_job(const layout *l);

/* The batch takes the job if this succeeds. */
stoker_status batch_from_job(stoker_batch **out, job *j, layout *l, int64_t rows,
                             stoker_error *err);

/* A batch of one host tensor's copy, which holds no slot and has no indices or valid flags. NULL
 * for lack of memory. */
stoker_batch *batch_copy_tensor(const stoker_tensor *tensor);

/* Writes the bytes of one of the batch's tensors, from what the workers wrote. It never asks a GPU.
 */
void batch_read_on_host(const stoker_batch *b, const stoker_tensor *tensor, void *to);

/* How many of its loader's batches are held, this one among them. */
int batch_count_held(const stoker_batch *b);

/* For exports, each of which holds a reference. The release never waits or calls the driver. */
void batch_retain(stoker_batch *b);
void batch_release_async(stoker_batch *b);

/* As stoker_batch_get, but an error that lists the names if there is none. */
stoker_status batch_find(const stoker_batch *b, const char *name, const stoker_tensor **tensor,
                         stoker_error *err);

#endif
