/* The input is a tokenizer.json, a NUL, and a text to encode. */
#include <stdlib.h>

#include "transforms/text/tokenizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void encode(tokenizer *t, span text)
{
    const numbers *ids;
    frame *f = tokenizer_frame(t);
    bool has_room =
        f->max_length == 0 || (size_t)f->max_length > f->opening.count + f->closing.count;
    if (!has_room || tokenizer_encode(t, text, &ids, NULL) != STOKER_OK)
        return;
    int64_t *out = malloc(frame_length(f, ids->count) * sizeof *out + 1);
    frame_write(f, ids, out);
    for (size_t i = 0; i < frame_length(f, ids->count); i++)
        if (out[i] >= tokenizer_id_limit(t) && out[i] >= frame_id_limit(f))
            abort();
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t json_size = strnlen((const char *)data, size);
    uint8_t *json = memcpy(malloc(json_size + 1), data, json_size);
    tokenizer *t;
    stoker_error err;
    stoker_status status = tokenizer_new(&t, json, json_size, &err);
    free(json);
    for (int pass = 0; status == STOKER_OK && pass < 2 && json_size < size; pass++)
        encode(t, (span){data + json_size + 1, size - json_size - 1});
    tokenizer_free(t);
    return 0;
}
