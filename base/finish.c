#include "base/finish.h"

#include "base/half.h"

static void store(const finish_job *job, int64_t place, float x)
{
    stoker_dtype dtype = job->ending.dtype;
    if (dtype == STOKER_FLOAT32)
        ((float *)job->values)[place] = x;
    else
        ((uint16_t *)job->values)[place] =
            dtype == STOKER_FLOAT16 ? float16_from(x) : bfloat16_from(x);
}

static void finish_image(const finish_job *job, int64_t image)
{
    const pixel_ending *end = &job->ending;
    bool is_padding = job->indices[image / end->images_per_row] == -1;
    int64_t start = image * job->pixels * end->channels;
    int64_t pixel_step = end->channels_first ? 1 : end->channels;
    int64_t channel_step = end->channels_first ? job->pixels : 1;
    for (int64_t pixel = 0; pixel < job->pixels; pixel++) {
        for (int c = 0; c < end->channels; c++) {
            float level = job->levels[start + pixel * end->channels + c];
            store(job, start + pixel * pixel_step + c * channel_step,
                  is_padding ? 0 : level * end->scale[c] + end->bias[c]);
        }
    }
}

void finish_pixels(const finish_job *job)
{
    for (int64_t image = 0; image < job->rows * job->ending.images_per_row; image++)
        finish_image(job, image);
}

finish_job finish_job_for(const finish_order *order, const uint8_t *slot, const void *copy,
                          void *values)
{
    const pixel_ending *end = &order->ending;
    size_t levels = order->row_levels;
    if (order->size_offset)
        memcpy(&levels, slot + order->size_offset, sizeof levels);
    if (levels > order->row_levels)
        levels = order->row_levels;
    return (finish_job){.levels = (const uint8_t *)copy + order->levels_offset,
                        .values = values,
                        .indices = copy,
                        .rows = order->rows,
                        .pixels = (int64_t)levels / end->channels / end->images_per_row,
                        .ending = *end};
}
