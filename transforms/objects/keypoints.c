/* The pipeline for keypoints: those of several objects, or [points, 2 or 3] of a whole image. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/objects/motion.h"

typedef struct keypoints_pipeline {
    object_pipeline objects;
    int64_t *opposites; /* for each point, the one that takes its place in a mirror; or NULL */
    int64_t paired;     /* one more than the highest in a pair */
} keypoints_pipeline;

enum { MOST_POINTS = 4096 }; /* that can be paired, where the field does not fix their number */

static int64_t points_of(const stoker_field *field)
{
    int64_t points = field->shape[field->ndim - 2];
    return points == STOKER_VARIABLE ? MOST_POINTS : points;
}

/* ---- Left and right -------------------------------------------------------------------------- */

static bool pair_up(keypoints_pipeline *p, int64_t a, int64_t b)
{
    if (a == b || p->opposites[a] != a || p->opposites[b] != b)
        return false;
    p->opposites[a] = b;
    p->opposites[b] = a;
    p->paired = max_i64(p->paired, max_i64(a, b) + 1);
    return true;
}

static bool are_left_and_right(const char *left, const char *right)
{
    for (const char *at = left; (at = strcasestr(at, "left")); at++) {
        size_t before = (size_t)(at - left);
        if (strncmp(left, right, before) == 0 && strncasecmp(right + before, "right", 5) == 0 &&
            strcmp(at + 4, right + before + 5) == 0)
            return true;
    }
    return false;
}

static stoker_status pair_by_names(keypoints_pipeline *p, const value *written, stoker_error *err)
{
    const stoker_field *field = &p->objects.base.input;
    int64_t count = min_i64(field->class_count, points_of(field));
    for (int64_t a = 0; a < count; a++)
        for (int64_t b = 0; b < count; b++)
            if (are_left_and_right(field->class_names[a], field->class_names[b]))
                pair_up(p, a, b);
    return p->paired
               ? STOKER_OK
               : FAIL_AT(written, err,
                         "the dataset names no left and right points; list their numbers, as in "
                         "[[1, 2], [3, 4]]");
}

static stoker_status read_pair(keypoints_pipeline *p, const value *pair, stoker_error *err)
{
    int64_t a, b, last = points_of(&p->objects.base.input) - 1;
    if (pair->type != VALUE_LIST || pair->count != 2)
        return FAIL_AT(pair, err, "expected `names`, or pairs of numbers, as in [[1, 2], [3, 4]]");
    TRY(value_to_int(pair->items[0], 0, last, &a, err));
    TRY(value_to_int(pair->items[1], 0, last, &b, err));
    return pair_up(p, a, b) ? STOKER_OK : FAIL_AT(pair, err, "a point may be named only once");
}

static stoker_status read_pairs(keypoints_pipeline *p, const value *written, stoker_error *err)
{
    int64_t count = points_of(&p->objects.base.input);
    if (count < 2)
        return FAIL_AT(written, err, "a pair needs two points");
    if (!(p->opposites = calloc((size_t)count, sizeof *p->opposites)))
        return FAIL_MEMORY(err);
    for (int64_t i = 0; i < count; i++)
        p->opposites[i] = i;
    if (value_is(written, "names"))
        return pair_by_names(p, written, err);
    for (size_t i = 0; i < value_list_count(written); i++)
        TRY(read_pair(p, value_list_at(written, i), err));
    return STOKER_OK;
}

/* ---- The pipeline ---------------------------------------------------------------------------- */

static stoker_status open_keypoints(pipeline *p, step_list steps, stoker_error *err)
{
    keypoints_pipeline *own = (keypoints_pipeline *)p;
    TRY(objects_open(&own->objects, STOKER_FLOAT32, STOKER_KIND_KEYPOINTS, err));
    if (p->input.ndim == 2 && objects_may_join(&own->objects))
        return FAIL_AT(steps.written, err,
                       "a mosaic joins objects, and '%s' has no axis for them; give it the shape "
                       "[objects, points, 2 or 3]",
                       p->input.name);
    if (p->input.ndim == 2)
        p->output.shape[0] = p->input.shape[0];
    const value *pairs = own->objects.terms.rules.flip_pairs;
    return pairs && !value_is(pairs, "off") ? read_pairs(own, pairs, err) : STOKER_OK;
}

static void close_keypoints(pipeline *p)
{
    free(((keypoints_pipeline *)p)->opposites);
    objects_close(p);
}

/* A point that was never labelled has no place, so it keeps its numbers. */
static void move_point(const cell *input, int64_t at, const journey *j, int64_t numbers, float *out)
{
    for (int64_t i = 0; i < numbers; i++)
        out[i] = number_at(input, at + i);
    if ((numbers == 3 && out[2] == 0) || !isfinite(out[0] + out[1]))
        return;
    bool scales = input->frame.in_fractions;
    moving_point moved = point_travel(out[0] * (scales ? (float)j->drawn_on.width : 1),
                                      out[1] * (scales ? (float)j->drawn_on.height : 1), j);
    out[0] = moved.x;
    out[1] = moved.y;
    if (numbers == 3 && moved.is_gone)
        out[2] = 0;
}

static float *move_object(const keypoints_pipeline *p, const cell *input, int64_t object,
                          const journey *j, float *out)
{
    int ndim = input->field->ndim;
    int64_t points = input->shape[ndim - 2], numbers = input->shape[ndim - 1];
    int64_t swapped = journey_mirrors(j) ? p->paired : 0;
    for (int64_t i = 0; i < points; i++, out += numbers)
        move_point(input, (object * points + (i < swapped ? p->opposites[i] : i)) * numbers, j,
                   numbers, out);
    return out;
}

/* A dataset's own never come to this, so a function of the whole sample has made pixels. */
static stoker_status check_fractions(const cell *input, stoker_error *err)
{
    int64_t numbers = input->shape[input->field->ndim - 1];
    int64_t total = (int64_t)(input->bytes / stoker_dtype_size(input->field->dtype));
    for (int64_t at = 0; input->frame.in_fractions && at < total; at += numbers) {
        float x = number_at(input, at), y = number_at(input, at + 1);
        if ((numbers == 2 || number_at(input, at + 2) > 0) && isfinite(x + y) && (x > 4 || y > 4))
            return FAIL(err, STOKER_ERROR_DATA,
                        "a point is at [%g, %g]; a function that comes first gets this dataset's "
                        "keypoints as fractions of the image, and must return them so",
                        x, y);
    }
    return STOKER_OK;
}

static stoker_status add_keypoints(keypoints_pipeline *p, int source, cell *output,
                                   stoker_error *err)
{
    const cell *input = objects_value(&p->objects, source);
    const bool *kept;
    void *room;
    journey j;
    TRY(check_fractions(input, err));
    TRY(journey_find(&p->objects, source, input->frame, NULL, &j, err));
    int64_t points = input->shape[input->field->ndim - 2];
    if (input->bytes > 0 && points < p->paired)
        return FAIL(err, STOKER_ERROR_DATA,
                    "it has %" PRId64 " points, and `flip_pairs` names point %" PRId64, points,
                    p->paired - 1);
    if (input->field->ndim == 2) {
        TRY(cell_reserve(output, input->shape, err));
        move_object(p, input, 0, &j, output->data);
        return STOKER_OK;
    }
    TRY(objects_ask_boxes(&p->objects, source, input->shape[0], &kept, err));
    TRY(objects_add_room(output, input->shape, kept, &room, err));
    for (int64_t i = 0; i < input->shape[0]; i++)
        if (kept[i])
            room = move_object(p, input, i, &j, room);
    return STOKER_OK;
}

static stoker_status run_keypoints(pipeline *p, const cell *input, uint64_t seed, cell *output,
                                   stoker_error *err)
{
    (void)input, (void)seed;
    for (int source = 0; source < objects_source_count((object_pipeline *)p); source++)
        TRY(add_keypoints((keypoints_pipeline *)p, source, output, err));
    return STOKER_OK;
}

const pipeline_type keypoints_pipeline_type = {
    .size = sizeof(keypoints_pipeline),
    .open = open_keypoints,
    .close = close_keypoints,
    .run = run_keypoints,
};
