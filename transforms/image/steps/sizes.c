#include "transforms/image/steps/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"

enum { MAX_SCHEDULED_SIZES = 1000 };

typedef struct scheduled_size {
    int64_t epoch; /* from which it holds */
    extent size;
    const value *written;
} scheduled_size;

static stoker_status read_size(const value *v, extent *size, stoker_error *err)
{
    size_t count = value_list_count(v);
    if (count != 1 && count != 2)
        return FAIL_AT(v, err, "expected a number, or [height, width]");
    TRY(value_to_int(value_list_at(v, 0), 1, MAX_IMAGE_SIDE, &size->height, err));
    TRY(value_to_int(value_list_at(v, count - 1), 1, MAX_IMAGE_SIDE, &size->width, err));
    if (extent_check(*size, err) == STOKER_OK)
        return STOKER_OK;
    return FAIL_AT(v, err, "this size is past the limit of %" PRId64 " pixels", MAX_IMAGE_PIXELS);
}

static int compare_epochs(const void *a, const void *b)
{
    const scheduled_size *x = a, *y = b;
    return (x->epoch > y->epoch) - (x->epoch < y->epoch);
}

static stoker_status read_scheduled(const value *item, scheduled_size *out, stoker_error *err)
{
    const value key = {VALUE_TEXT, .text = item->key};
    if (value_to_int(&key, 0, INT64_C(1) << 50, &out->epoch, err) != STOKER_OK)
        return FAIL_AT(item, err, "expected the number of an epoch as the key, as in {0: 128}");
    out->written = item;
    return read_size(item, &out->size, err);
}

static stoker_status read_schedule(image_step *step, const value *size, stoker_error *err)
{
    const value *map = value_get(size, "by_epoch");
    if (size->count != 1 || !map || map->type != VALUE_MAP || map->count == 0)
        return FAIL_AT(size, err,
                       "expected a number, [height, width], or a schedule such as {by_epoch: {0: "
                       "128, 10: 224}}");
    if (map->count > MAX_SCHEDULED_SIZES)
        return FAIL_AT(map, err, "a schedule has at most %d sizes", MAX_SCHEDULED_SIZES);
    scheduled_size *sizes = step->schedule.sizes = calloc(map->count, sizeof *sizes);
    if (!sizes)
        return FAIL_MEMORY(err);
    for (; step->schedule.count < map->count; step->schedule.count++)
        TRY(read_scheduled(map->items[step->schedule.count], &sizes[step->schedule.count], err));
    qsort(sizes, map->count, sizeof *sizes, compare_epochs);
    for (size_t i = 1; i < map->count; i++)
        if (sizes[i].epoch == sizes[i - 1].epoch)
            return FAIL_AT(sizes[i].written, err, "epoch %" PRId64 " has two sizes",
                           sizes[i].epoch);
    if (sizes[0].epoch > 0)
        return FAIL_AT(map, err, "epochs count from 0, so give epoch 0 a size too");
    return STOKER_OK;
}

stoker_status configure_size(image_step *step, const step_options *options, stoker_error *err)
{
    const value *v = options->size;
    if (v->type != VALUE_MAP && !value_is(v, "bucket"))
        return read_size(v, &step->size, err);
    step->sized_by = v->type == VALUE_MAP ? SIZED_BY_EPOCH : SIZED_BY_BUCKET;
    step->size = (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    return v->type == VALUE_MAP ? read_schedule(step, v, err) : STOKER_OK;
}

static stoker_status check_limit(const image_step *step, const value *size, int64_t shorter,
                                 stoker_error *err)
{
    if (step->max_size && !shorter)
        return FAIL_AT(size, err, "max_size needs a size of one number; remove either");
    if (step->max_size && step->max_size <= shorter)
        return FAIL_AT(size, err, "max_size must be greater than size");
    return STOKER_OK;
}

stoker_status configure_size_or_side(image_step *step, const step_options *options,
                                     stoker_error *err)
{
    TRY(configure_size(step, options, err));
    if (step->sized_by != SIZED_BY_EPOCH) {
        if (!step->sized_by && value_list_count(options->size) == 1)
            step->shorter_side = step->size.height;
        return check_limit(step, options->size, step->shorter_side, err);
    }
    const scheduled_size *sizes = step->schedule.sizes;
    bool is_side = step->schedule.of_shorter_side = value_list_count(sizes->written) == 1;
    for (const scheduled_size *s = sizes; s < sizes + step->schedule.count; s++) {
        if ((value_list_count(s->written) == 1) != is_side)
            return FAIL_AT(s->written, err,
                           "one number is the shorter side here, and two are [height, width]; "
                           "write all sizes of the schedule in one of these ways");
        TRY(check_limit(step, s->written, is_side ? s->size.height : 0, err));
    }
    return STOKER_OK;
}

stoker_status predict_own_size(const image_step *step, extent *size, stoker_error *err)
{
    (void)err;
    *size = step->size;
    return STOKER_OK;
}

/* How many of the schedule's sizes have begun by this epoch. */
static size_t count_begun(const image_step *step, int64_t epoch)
{
    size_t count = 0;
    while (count < step->schedule.count && step->schedule.sizes[count].epoch <= epoch)
        count++;
    return count;
}

void step_settle_size(image_step *step, size_terms terms)
{
    if (step->sized_by == SIZED_BY_BUCKET)
        step->size = (extent){terms.bucket_width, terms.bucket_height};
    if (step->sized_by != SIZED_BY_EPOCH)
        return;
    size_t begun = count_begun(step, terms.epoch);
    step->size =
        begun ? step->schedule.sizes[begun - 1].size : (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    if (step->schedule.of_shorter_side)
        step->shorter_side = max_i64(step->size.height, 0);
}

int64_t step_next_change(const image_step *step, int64_t epoch)
{
    size_t begun = count_begun(step, epoch);
    return begun < step->schedule.count ? step->schedule.sizes[begun].epoch : INT64_MAX;
}
