#include "transforms/batch/mixer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "transforms/batch/beta.h"

/* Rows are mixed a piece at a time, so that a piece is still in the cache when the next row needs
 * it.
 */
enum { PIECE_BYTES = 16 * 1024 };

typedef struct partners {
    uint8_t *data;
    size_t row_bytes;
    const int64_t *rows; /* those that are not padding */
    int64_t count;
} partners;

static uint8_t *partner(const partners *p, int64_t number, size_t offset)
{
    return p->data + p->rows[number] * p->row_bytes + offset;
}

/* From the last row up, so that only the last has to be kept, for the first. */
static void blend_rows(const partners *p, blend_fn blend, size_t size, float weight, void *spare)
{
    for (size_t at = 0; at < p->row_bytes; at += PIECE_BYTES) {
        size_t bytes = (size_t)min_i64(PIECE_BYTES, (int64_t)(p->row_bytes - at));
        memcpy(spare, partner(p, p->count - 1, at), bytes);
        for (int64_t i = p->count - 1; i >= 0; i--)
            blend(partner(p, i, at), i ? partner(p, i - 1, at) : spare, bytes / size, weight);
    }
}

static void pass_down(const partners *p, size_t at, size_t bytes, void *spare)
{
    memcpy(spare, partner(p, p->count - 1, at), bytes);
    for (int64_t i = p->count - 1; i >= 0; i--)
        memcpy(partner(p, i, at), i ? partner(p, i - 1, at) : spare, bytes);
}

typedef struct interval {
    int64_t start, end;
} interval;

static interval draw_side(rng *random, int64_t length, double share)
{
    int64_t centre = (int64_t)rng_below(random, length);
    int64_t reach = (int64_t)(share / 2 * (double)length);
    return (interval){max_i64(centre - reach, 0), min_i64(centre + reach, length)};
}

/* Returns the share of each image that stays. */
static double cut_and_paste(const mixer *m, const stoker_tensor *image, const partners *p,
                            rng *random, void *spare)
{
    const int64_t *shape = image->shape + 1;
    bool channels_first = image->ndim == 4 && shape[0] < shape[2];
    int64_t planes = channels_first ? shape[0] : 1;
    int64_t height = shape[channels_first], width = shape[channels_first + 1];
    double side = sqrt(1 - rng_symmetric_beta(random, m->cutmix_alpha));
    interval x = draw_side(random, width, side), y = draw_side(random, height, side);
    size_t pixel = p->row_bytes / (planes * height * width);
    for (int64_t plane = 0; plane < planes; plane++)
        for (int64_t line = y.start; line < y.end; line++)
            pass_down(p, ((plane * height + line) * width + x.start) * pixel,
                      (x.end - x.start) * pixel, spare);
    return 1 - (double)((x.end - x.start) * (y.end - y.start)) / (double)(width * height);
}

static stoker_status soften(const mixer *m, const stoker_tensor *labels, int64_t row, int64_t index,
                            float *out, stoker_error *err)
{
    int64_t classes = m->soft_labels.shape[0];
    float floor = (float)(m->smoothing / (double)classes), peak = (float)(1 - m->smoothing);
    const float *soft = labels->dtype == STOKER_FLOAT32 ? labels->data : NULL;
    for (int64_t i = 0; i < classes; i++)
        out[i] = soft ? soft[row * classes + i] * peak + floor : floor;
    if (soft)
        return STOKER_OK;
    int64_t label = dtype_integer_at(labels->dtype, labels->data, row);
    if (label < 0 || label >= classes)
        return FAIL(err, STOKER_ERROR_DATA,
                    "sample %" PRId64 " has the label %" PRId64 ", and `num_classes` is %" PRId64,
                    index, label, classes);
    out[label] += peak;
    return STOKER_OK;
}

stoker_status mixer_apply(void *state, const stoker_draft *batch, stoker_error *err)
{
    mixer *m = state;
    const stoker_tensor *image = stoker_draft_get(batch, m->image);
    const stoker_tensor *labels = stoker_draft_get(batch, m->soft_labels.name);
    size_t image_bytes = image->bytes / batch->rows;
    size_t label_bytes = m->soft_labels.shape[0] * sizeof(float);
    if (!buffer_reserve(&m->spare, batch->rows * sizeof(int64_t) + PIECE_BYTES + image_bytes))
        return FAIL_MEMORY(err);
    int64_t *rows = (int64_t *)m->spare.data, count = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        float *soft = (float *)((uint8_t *)batch->outputs[0] + row * label_bytes);
        if (batch->indices[row] < 0) {
            memset(soft, 0, label_bytes);
            continue;
        }
        TRY(soften(m, labels, row, batch->indices[row], soft, err));
        rows[count++] = row;
    }

    rng random = {batch->seed};
    bool stopped = m->until_epoch >= 0 && batch->epoch >= m->until_epoch;
    if (stopped || count < 2 || rng_unit(&random) >= m->probability)
        return STOKER_OK;
    void *spare = rows + batch->rows;
    partners images = {image->data, image_bytes, rows, count};
    bool cuts = rng_unit(&random) < m->cutmix_share;
    float weight = (float)(cuts ? cut_and_paste(m, image, &images, &random, spare)
                                : rng_symmetric_beta(&random, m->mixup_alpha));
    if (!cuts)
        blend_rows(&images, m->blend, stoker_dtype_size(image->dtype), weight, spare);
    blend_rows(&(partners){batch->outputs[0], label_bytes, rows, count},
               plain_blend(STOKER_FLOAT32), sizeof(float), weight, spare);
    return STOKER_OK;
}
