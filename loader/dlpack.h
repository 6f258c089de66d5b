/* Exporting a tensor through DLPack. */
#ifndef STOKER_LOADER_DLPACK_H
#define STOKER_LOADER_DLPACK_H

#include "abi/dlpack.h"
#include "stoker.h"

/* As stoker_batch_to_dlpack and its twin, for a caller that has seen to the stream. NULL when
 * memory runs out. */
struct DLManagedTensorVersioned *dlpack_export(stoker_batch *batch, const stoker_tensor *t);
struct DLManagedTensor *dlpack_export_legacy(stoker_batch *batch, const stoker_tensor *t);

#endif
