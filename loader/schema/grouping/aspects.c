#include "loader/schema/grouping/aspects.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"

enum { SIDE_BITS = 31 };

/* By their ratios, the tallest first. */
static int compare_shapes(const void *a, const void *b)
{
    const extent *first = a, *second = b;
    int64_t order = first->width * second->height - second->width * first->height;
    return (order > 0) - (order < 0);
}

static stoker_status add_shape(aspects *a, extent shape, const value *where, stoker_error *err)
{
    if (a->count == MAX_ASPECTS)
        return FAIL_AT(where, err, "there are more than the limit of %d shapes", MAX_ASPECTS);
    a->shapes[a->count++] = shape;
    return STOKER_OK;
}

static stoker_status read_listed(aspects *a, const value *list, stoker_error *err)
{
    if (list->type != VALUE_LIST || list->count == 0)
        return FAIL_AT(list, err, "expected a list such as [[1024, 1024], [896, 1152]]");
    for (size_t i = 0; i < list->count; i++) {
        const value *item = list->items[i];
        extent shape;
        if (item->type != VALUE_LIST || item->count != 2)
            return FAIL_AT(item, err, "expected [height, width], such as [896, 1152]");
        TRY(value_to_int(item->items[0], 1, MAX_IMAGE_SIDE, &shape.height, err));
        TRY(value_to_int(item->items[1], 1, MAX_IMAGE_SIDE, &shape.width, err));
        for (const extent *other = a->shapes; other < a->shapes + a->count; other++)
            if (compare_shapes(other, &shape) == 0)
                return FAIL_AT(item, err,
                               "[%" PRId64 ", %" PRId64 "] has the same ratio, and an image's "
                               "ratio alone chooses its bucket; remove one of the two",
                               other->height, other->width);
        TRY(add_shape(a, shape, list, err));
    }
    return STOKER_OK;
}

static stoker_status add_both_ways(aspects *a, extent shape, const aspect_options *o,
                                   const value *where, stoker_error *err)
{
    bool is_new = shape.width > 0 && shape.height > 0 &&
                  (double)shape.width <= o->max_ratio * (double)shape.height &&
                  (double)shape.height <= o->max_ratio * (double)shape.width;
    for (int k = 0; is_new && k < a->count; k++)
        is_new = compare_shapes(&a->shapes[k], &shape) != 0;
    if (!is_new)
        return STOKER_OK;
    TRY(add_shape(a, shape, where, err));
    return shape.width == shape.height
               ? STOKER_OK
               : add_shape(a, (extent){shape.height, shape.width}, where, err);
}

/* Each width gets the greatest height that keeps the area within that of the square. */
static stoker_status generate(aspects *a, const value *bucket, const aspect_options *o,
                              stoker_error *err)
{
    const value *where = value_get(bucket, "resolution");
    if (o->resolution % o->multiple != 0)
        return FAIL_AT(where, err,
                       "this is no multiple of %" PRId64 "; change it, or set `multiple`",
                       o->multiple);
    int64_t area = o->resolution * o->resolution;
    for (int64_t width = o->multiple; width <= area / o->multiple && width <= MAX_IMAGE_SIDE;
         width += o->multiple)
        TRY(add_both_ways(a, (extent){width, area / width / o->multiple * o->multiple}, o, where,
                          err));
    return STOKER_OK;
}

stoker_status aspects_read(aspects *a, const value *bucket, const aspect_options *o,
                           stoker_error *err)
{
    static const char *const generating[] = {"resolution", "multiple", "max_ratio", NULL};
    for (const char *const *key = generating; o->shapes && *key; key++)
        if (value_get(bucket, *key))
            return FAIL_AT(value_get(bucket, *key), err,
                           "`shapes` lists the buckets already; remove one of the two");
    TRY(o->shapes ? read_listed(a, o->shapes, err) : generate(a, bucket, o, err));
    qsort(a->shapes, a->count, sizeof *a->shapes, compare_shapes);
    return STOKER_OK;
}

int64_t aspects_pack(extent size)
{
    bool can_be =
        size.width > 0 && size.width <= INT32_MAX && size.height > 0 && size.height <= INT32_MAX;
    return can_be ? size.height << SIDE_BITS | size.width : -1;
}

extent aspects_unpack(int64_t size)
{
    return size > 0 ? (extent){size & INT32_MAX, size >> SIDE_BITS} : (extent){1, 1};
}

/* Whether the image is wider than the geometric mean of two shapes. It is exact, so that all
 * machines agree. */
static bool is_past_middle(extent image, extent taller, extent wider)
{
    return (__int128)(image.width * image.width) * (taller.height * wider.height) >
           (__int128)(image.height * image.height) * (taller.width * wider.width);
}

int aspects_nearest(const aspects *a, int64_t size)
{
    extent image = aspects_unpack(size);
    int low = 0, high = a->count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (is_past_middle(image, a->shapes[middle], a->shapes[middle + 1]))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t aspects_fingerprint(const aspects *a, uint64_t print)
{
    for (int k = 0; k < a->count; k++)
        print = derive_seed(print, aspects_pack(a->shapes[k]));
    return print;
}
