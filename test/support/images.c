#include "test/support/images.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

stoker_field encoded_field(unsigned flags)
{
    return field_completed(
        (stoker_field){.name = "image", .kind = STOKER_KIND_ENCODED_IMAGE, .flags = flags});
}

stoker_field pixel_field(int64_t height, int64_t width, int channels)
{
    return (stoker_field){.name = "image",
                          .kind = STOKER_KIND_IMAGE,
                          .dtype = STOKER_UINT8,
                          .ndim = 3,
                          .shape = {height, width, channels}};
}

stoker_status runner_open(runner *r, stoker_field field, const char *steps)
{
    *r = (runner){.field = field};
    value *list = parse_yaml(steps);
    step_list items;
    stoker_status status = step_list_read(list, &items, &err);
    if (status == STOKER_OK)
        status = pipeline_new(&r->pipeline, &r->field, items, (pipeline_options){0}, &err);
    value_free(list);
    if (!r->pipeline)
        return status;
    cell_init(&r->out, pipeline_output(r->pipeline), &r->store);
    if (!r->out.store) {
        /* Aligned as a batch is, for the kernels that depend on it. */
        require(posix_memalign(&r->fixed, 256, r->out.bytes) == 0);
        r->out.data = r->fixed;
    }
    return status;
}

void runner_close(runner *r)
{
    pipeline_free(r->pipeline);
    buffer_free(&r->store);
    free(r->fixed);
}

stoker_status runner_run(runner *r, const void *data, size_t bytes, const int64_t *shape,
                         uint64_t seed)
{
    cell in = {.field = &r->field, .data = malloc(bytes ? bytes : 1), .bytes = bytes};
    require(in.data);
    memcpy(in.data, data, bytes);
    memcpy(in.shape, shape ? shape : r->field.shape, (size_t)r->field.ndim * sizeof *shape);
    if (r->fixed)
        memset(r->fixed, 0xa5, r->out.bytes);
    stoker_status status = pipeline_run(r->pipeline, &in, seed, &r->out, &err);
    free(in.data);
    return status;
}

picture noise_picture(buffer *memory, extent size, int channels, uint64_t seed)
{
    picture p;
    assert_ok(picture_in(memory, size, channels, &p, &err));
    rng random = {seed};
    for (int64_t i = 0; i < p.stride * p.height; i++)
        p.data[i] = (uint8_t)rng_bits(&random);
    return p;
}
