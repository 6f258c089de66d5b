/* The input is a value of masks as run lengths, in which each byte stands for a word. */
#include <stdlib.h>

#include "transforms/objects/objects.h"
#include "transforms/sample_context.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const stoker_field field = {.name = "masks", .kind = STOKER_KIND_ENCODED_MASKS};
    uint32_t *words = calloc(size + 1, sizeof *words);
    for (size_t i = 0; i < size; i++)
        words[i] = data[i] == UINT8_MAX ? UINT32_MAX : data[i];
    cell in = {&field, words, size * sizeof *words}, out;
    sample_context context = {{&(stoker_sample){&in, 1}}};
    pipeline_options options = {.objects = &(object_options){ROLE_MASKS}, .context = &context};
    pipeline *p;
    stoker_error err;
    buffer store = {0};
    if (pipeline_new(&p, &field, (step_list){0}, options, &err) != STOKER_OK)
        abort();
    cell_init(&out, pipeline_output(p), &store);
    if (pipeline_run(p, &in, 0, &out, &err) == STOKER_OK && size > 0 && out.shape[0] != words[0])
        abort();
    pipeline_free(p);
    buffer_free(&store);
    free(words);
    return 0;
}
