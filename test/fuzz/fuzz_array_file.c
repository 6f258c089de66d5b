/* Reaches the .npy, IDX, zip and safetensors parsers, and reads all that they accept. */
#include <stdlib.h>

#include "datasets/arrays/array_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool wants(void *user, const char *name)
{
    (void)user;
    return name[0] != '_';
}

static stoker_status take(void *user, const char *name, const array_view *view, stoker_error *err)
{
    (void)user;
    (void)name;
    (void)err;
    void *copy = malloc(view->bytes + 1);
    array_view_copy(view, copy);
    if (view->ndim > 0 && view->shape[0] > 0)
        array_view_copy_row(view, view->shape[0] - 1, copy);
    free(copy);
    return STOKER_OK;
}

static void warn(void *user, const char *text)
{
    (void)user;
    (void)text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    stoker_error err;
    array_memory memory = {.limit = 1 << 20};
    progress unseen = progress_begin(NULL, "", 0);
    array_file_scan(NULL, (span){data, size},
                    &(array_sink){NULL, &memory, &unseen, wants, take, warn}, &err);
    array_memory_free(&memory);
    return 0;
}
