/* Any format, through the whole pipeline: our BMP parser, and our part of the other decoders. */
#include <stdlib.h>
#include <string.h>

#include "base/config/yaml_reader.h"
#include "transforms/image/codecs/image_input.h"
#include "transforms/pipeline.h"

enum { LARGEST_IMAGE = 1 << 16 }; /* larger ones only slow the search down */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(span file, unsigned flags, const char *steps)
{
    stoker_field field = {.name = "image", .kind = STOKER_KIND_ENCODED_IMAGE, .flags = flags};
    value *list;
    step_list items;
    pipeline *p;
    if (yaml_read(steps, strlen(steps), (value_origin){"fuzz", 1, "/"}, &list, NULL) != STOKER_OK ||
        step_list_read(list, &items, NULL) != STOKER_OK ||
        pipeline_new(&p, &field, items, (pipeline_options){0}, NULL) != STOKER_OK)
        abort();
    buffer store = {0};
    cell in = {.field = &field, .data = (void *)file.data, .bytes = file.size}, out;
    cell_init(&out, pipeline_output(p), &store);
    uint8_t row[5 * 7 * RGB];
    if (!out.store)
        out.data = row;
    pipeline_run(p, &in, file.size, &out, NULL);
    buffer_free(&store);
    pipeline_free(p);
    value_free(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    span file = {data, size};
    image_input original;
    if (image_input_from_file(&original, file, STOKER_FIELD_APPLY_EXIF, NULL, NULL) != STOKER_OK ||
        original.size.width * original.size.height > LARGEST_IMAGE)
        return 0;
    run(file, 0, "[]");
    run(file,
        STOKER_FIELD_APPLY_EXIF | STOKER_FIELD_ALLOW_TRUNCATED |
            STOKER_FIELD_BACKGROUND(9, 99, 199),
        "[random_resized_crop: [5, 7], random_flip, output: {layout: chw}]");
    return 0;
}
