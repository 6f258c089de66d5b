/* The GPU's twin of finish_pixels, as PTX, which the driver translates for whatever GPU it has. */
#ifndef STOKER_PINMEM_CUDA_KERNEL_H
#define STOKER_PINMEM_CUDA_KERNEL_H

#include "base/finish.h"
#include "pinmem/cuda_driver.h"

extern const char cuda_finish_ptx[];

/* Queues the job. `module` was loaded from that text, in the current context. */
stoker_status cuda_kernel_run(const cuda_driver *driver, cuda_module module, finish_job job,
                              cuda_stream stream, stoker_error *err);

#endif
