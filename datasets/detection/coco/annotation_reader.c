#include "datasets/detection/coco/annotation_reader.h"

#include <math.h>
#include <stdio.h>

#include "base/outlines.h"
#include "datasets/index/varint.h"

enum { MAX_LIST_LENGTH = 1 << 23 };

void read_id(json_stream *s, buffer *out)
{
    span text = json_read_text(s);
    parsed_number n;
    out->size = 0;
    json_needs(s, number_read(text, NUMBER_PLAIN, &n) && n.is_whole
                      ? buffer_printf(out, "%" PRId64, n.integer)
                      : buffer_append(out, text.data, text.size));
}

static const double *numbers_of(const annotation *a, size_t *count)
{
    *count = a->numbers.size / sizeof(double);
    return (const double *)a->numbers.data;
}

/* Reads the rest of a list, from an item on. False unless all are numbers that a float can hold. */
static bool read_items(json_stream *s, annotation *a)
{
    bool ok = true;
    do {
        parsed_number n;
        if (!json_read_number(s, &n) || !isfinite((float)n.real))
            ok = false;
        else if (a->numbers.size == MAX_LIST_LENGTH * sizeof n.real)
            json_fail(s, "a list is longer than the limit of %d numbers", MAX_LIST_LENGTH);
        else
            json_needs(s, buffer_append(&a->numbers, &n.real, sizeof n.real));
    } while (json_next_item(s));
    return ok;
}

/* A null is an empty list. */
static bool read_list(json_stream *s, annotation *a)
{
    bool is_null = json_peek(s) == 'n';
    a->numbers.size = 0;
    return json_enter(s, '[') ? !json_next_item(s) || read_items(s, a) : is_null;
}

/* ---- Masks ---- */

static void add_polygon(json_stream *s, annotation *a)
{
    size_t count;
    const double *numbers = numbers_of(a, &count);
    if (count % 2)
        a->problem = "has a polygon with an odd count of numbers";
    if (count < 2)
        return;
    bool ok = varint_append(&a->mask, (int64_t)count / 2);
    int64_t last[2] = {0};
    for (size_t i = 0; ok && i < count; i++) {
        if (fabs(numbers[i]) > MAX_OUTLINE_REACH) {
            a->problem = "has a polygon that lies far outside any image";
            return;
        }
        ok = varint_append(&a->mask, snap_to_grid(numbers[i]) - last[i % 2]);
        last[i % 2] = snap_to_grid(numbers[i]);
    }
    a->has_mask = json_needs(s, ok);
}

/* Some tools write an object's one polygon without the list around it. */
static void read_polygons(json_stream *s, annotation *a)
{
    json_needs(s, varint_append(&a->mask, MASK_OF_POLYGONS));
    for (bool is_bare = false; !is_bare && json_next_item(s);) {
        is_bare = json_peek(s) != '[';
        a->numbers.size = 0;
        if (is_bare ? read_items(s, a) : read_list(s, a))
            add_polygon(s, a);
        else
            a->problem = "has a polygon that is no list of numbers";
    }
    json_needs(s, varint_append(&a->mask, 0));
}

/* Each character holds five bits of a signed number, the lowest first, and a sixth that says
 * whether more follow. From the fourth on, a number is the change from the last run of its kind. */
static bool unpack_runs(json_stream *s, span text, annotation *a)
{
    enum { BITS = 5, MORE = 1 << BITS, NEGATIVE = MORE / 2, MOST_BITS = 35 };
    int64_t number = 0, shift = 0;
    a->numbers.size = 0;
    for (size_t i = 0; i < text.size; i++) {
        int code = text.data[i] - '0';
        if (code < 0 || code >= 2 * MORE || shift == MOST_BITS)
            return false;
        number |= (int64_t)(code % MORE) << shift;
        shift += BITS;
        if (code & MORE)
            continue;
        size_t count;
        const double *runs = numbers_of(a, &count);
        double run = (double)(number - (code & NEGATIVE ? (int64_t)1 << shift : 0)) +
                     (count > 2 ? runs[count - 2] : 0);
        if (count == MAX_LIST_LENGTH ||
            !json_needs(s, buffer_append(&a->numbers, &run, sizeof run)))
            return false;
        number = shift = 0;
    }
    return shift == 0;
}

static bool read_size(json_stream *s, int64_t size[2])
{
    int64_t count = 0;
    bool ok = true;
    for (bool is_list = json_enter(s, '['); is_list && json_next_item(s); count++) {
        parsed_number n = {0};
        ok &= json_read_number(s, &n) && n.is_whole && n.integer > 0 && n.integer <= INT32_MAX;
        size[count % 2] = n.integer;
    }
    return ok && count == 2;
}

static void add_runs(json_stream *s, const int64_t size[2], annotation *a)
{
    size_t count;
    const double *runs = numbers_of(a, &count);
    int64_t left = size[0] * size[1];
    bool ok = varint_append(&a->mask, MASK_OF_RUNS) && varint_append(&a->mask, size[0]) &&
              varint_append(&a->mask, size[1]) && varint_append(&a->mask, (int64_t)count);
    for (size_t i = 0; ok && left >= 0 && i < count; i++) {
        parsed_number run = number_of_real(runs[i]);
        left = run.is_whole && run.integer >= 0 ? left - run.integer : -1;
        ok = varint_append(&a->mask, run.integer);
    }
    if (left != 0)
        a->problem = "has run lengths that do not add up to their `size`";
    a->has_mask = json_needs(s, ok);
}

static void read_runs(json_stream *s, annotation *a)
{
    int64_t size[2];
    bool has_size = false, has_counts = false;
    for (span key; json_next_key(s, &key);) {
        if (KEY_IS(key, "size"))
            has_size = read_size(s, size);
        else if (KEY_IS(key, "counts"))
            has_counts =
                json_peek(s) == '"' ? unpack_runs(s, json_read_text(s), a) : read_list(s, a);
        else
            json_skip(s);
    }
    if (has_size && has_counts)
        add_runs(s, size, a);
    else
        a->problem = has_size ? "has a `segmentation` whose `counts` are no run lengths"
                              : "has a `segmentation` without a `size` of [height, width]";
}

static void read_mask(json_stream *s, annotation *a)
{
    int first = json_peek(s);
    a->mask.size = 0;
    if (json_enter(s, first == '{' ? '{' : '['))
        (first == '{' ? read_runs : read_polygons)(s, a);
    else if (first != 'n')
        a->problem = "has a `segmentation` that is neither polygons nor run lengths";
}

/* ---- The rest ---- */

/* The sums are of floats, as torchvision's are. */
static void read_box(json_stream *s, annotation *a)
{
    size_t count;
    bool is_list = read_list(s, a);
    const double *n = numbers_of(a, &count);
    a->has_box = true;
    if (!is_list || count != BOX_NUMBERS)
        a->problem = "has a `bbox` that is not four numbers: x, y, width and height";
    else if (n[2] < 0 || n[3] < 0)
        a->problem = "has a `bbox` with a negative width or height";
    else
        for (int i = 0; i < BOX_NUMBERS; i++)
            a->box[i] = (float)n[i] + (i < 2 ? 0 : (float)n[i - 2]);
}

static void read_keypoints(json_stream *s, annotation *a)
{
    size_t count;
    bool is_list = read_list(s, a);
    const double *n = numbers_of(a, &count);
    a->keypoints.size = 0;
    if (!is_list || count % KEYPOINT_NUMBERS)
        a->problem = "has `keypoints` that are not an x, a y and a visibility for each point";
    else if (count / KEYPOINT_NUMBERS > MAX_KEYPOINTS)
        json_fail(s, "an object has more than the limit of %d keypoints", MAX_KEYPOINTS);
    else
        for (size_t i = 0; i < count; i++)
            json_needs(s, buffer_append(&a->keypoints, &(float){(float)n[i]}, sizeof(float)));
}

static void read_member(json_stream *s, span key, coco_wants wants, annotation *a)
{
    parsed_number n = {0};
    if (KEY_IS(key, "image_id")) {
        read_id(s, &a->image);
    } else if (KEY_IS(key, "id")) {
        span id = json_read_text(s);
        *(char *)mempcpy(a->id.text, id.data, min_i64(id.size, sizeof a->id.text - 1)) = '\0';
    } else if (KEY_IS(key, "category_id")) {
        a->has_category = json_read_number(s, &n) && n.is_whole;
        a->category = n.integer;
    } else if (KEY_IS(key, "bbox")) {
        read_box(s, a);
    } else if (KEY_IS(key, "iscrowd")) {
        a->is_crowd = json_read_number(s, &n) && n.real != 0;
    } else if (wants.area && KEY_IS(key, "area")) {
        a->area = json_read_number(s, &n) ? (float)n.real : NAN;
    } else if (wants.keypoints && KEY_IS(key, "keypoints")) {
        read_keypoints(s, a);
    } else if (wants.masks && KEY_IS(key, "segmentation")) {
        read_mask(s, a);
    } else {
        json_skip(s);
    }
}

void annotation_read(json_stream *s, coco_wants wants, annotation *a)
{
    a->problem = NULL;
    a->id.text[0] = '\0';
    a->image.size = a->keypoints.size = 0;
    a->is_crowd = a->has_box = a->has_category = a->has_mask = false;
    a->area = NAN;
    for (span key; json_next_key(s, &key);)
        read_member(s, key, wants, a);
    if (!a->has_box)
        a->problem = "has no `bbox`";
    if (!a->has_category)
        a->problem = "has no whole number as its `category_id`";
    if (isnan(a->area))
        a->area = (a->box[2] - a->box[0]) * (a->box[3] - a->box[1]);
}

static span shown_keypoints(const annotation *a)
{
    span floats = {a->keypoints.data, a->keypoints.size};
    while (floats.size > 0 && ((const float *)(floats.data + floats.size))[-1] == 0)
        floats.size -= sizeof(float);
    return floats;
}

bool annotation_write(const annotation *a, coco_wants wants, buffer *objects)
{
    static const uint8_t no_polygons[2];
    span mask =
        a->has_mask ? (span){a->mask.data, a->mask.size} : (span){no_polygons, sizeof no_polygons};
    return varint_append(objects, a->category) && varint_append(objects, a->is_crowd) &&
           buffer_append(objects, a->box, sizeof a->box) &&
           (!wants.area || buffer_append(objects, &a->area, sizeof a->area)) &&
           (!wants.keypoints || counted_append(objects, shown_keypoints(a))) &&
           (!wants.masks || buffer_append(objects, mask.data, mask.size));
}

void annotation_free(annotation *a)
{
    buffer_free(&a->image);
    buffer_free(&a->keypoints);
    buffer_free(&a->mask);
    buffer_free(&a->numbers);
}
