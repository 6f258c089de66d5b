#include "datasets/records/fields/places.h"

#include <math.h>

#include "base/error.h"
#include "base/sample.h"

enum { XYXY, XYWH, CXCYWH, YXYX };
enum { UPRIGHT_AUTO, UPRIGHT_FALSE, UPRIGHT_TRUE };
enum { BOX = 4 };

static stoker_status refuse_keys(const field_spec *spec, const char *keys, const char *reason,
                                 stoker_error *err)
{
    for (size_t i = 0; spec->config->type == VALUE_MAP && i < spec->config->count; i++) {
        const value *item = spec->config->items[i];
        if (item->type != VALUE_NULL && text_is_among(text_of(item->key), keys))
            return FAIL_AT(item, err, "%s", reason);
    }
    return STOKER_OK;
}

stoker_status places_read(field_spec *spec, stoker_error *err)
{
    if (spec->as != AS_BOXES)
        TRY(refuse_keys(spec, "format", "this is only for `as: boxes`", err));
    if (spec->as != AS_KEYPOINTS)
        TRY(refuse_keys(spec, "points", "this is only for `as: keypoints`", err));
    if (spec->as != AS_BOXES && spec->as != AS_KEYPOINTS)
        return refuse_keys(spec, "normalized upright",
                           "this is only for `as: boxes` and `as: keypoints`", err);
    TRY(refuse_keys(spec, spec->as == AS_BOXES ? "dtype shape classes" : "dtype shape",
                    "boxes and keypoints are float32 in a shape of their own; take this out", err));
    spec->places.kind = spec->as == AS_BOXES ? STOKER_KIND_BOXES : STOKER_KIND_KEYPOINTS;
    spec->as = field_is_vector(spec) ? AS_FLOAT : AS_ARRAY;
    spec->dtype = STOKER_FLOAT32;
    return STOKER_OK;
}

/* ---- Shapes ---- */

stoker_status keypoint_shape_read(const value *v, int64_t shape[2], stoker_error *err)
{
    if (v->type != VALUE_LIST || v->count != 2)
        return FAIL_AT(v, err, "expected the points and the numbers in each, as in [17, 3]");
    TRY(value_to_int(v->items[0], 1, MAX_KEYPOINTS, &shape[0], err));
    return value_to_int(v->items[1], 2, 3, &shape[1], err);
}

static stoker_status find_points(const field_spec *spec, int64_t shape[2], stoker_error *err)
{
    const array_layout *seen = &spec->seen;
    if (spec->places.points)
        return keypoint_shape_read(spec->places.points, shape, err);
    if (seen->ndim != 3 || seen->shape[1] < 1 || seen->shape[2] < 2 || seen->shape[2] > 3)
        return FAIL_AT(spec->config, err,
                       "the lists do not show how many points each object has; give the points "
                       "and the numbers in each, as in `points: [17, 3]`");
    memcpy(shape, seen->shape + 1, 2 * sizeof *shape);
    return STOKER_OK;
}

static int64_t numbers_per_object(const stoker_field *field)
{
    return field->shape[1] * (field->ndim == 3 ? field->shape[2] : 1);
}

/* Hugging Face turns images upright, and leaves their boxes as they are. */
static bool has_turned_image(const field_set *set)
{
    for (const field_spec *spec = set->specs; spec < set->specs + set->count; spec++)
        if (spec->as == AS_IMAGE && spec->flags & STOKER_FIELD_APPLY_EXIF)
            return true;
    return false;
}

stoker_status places_declare(const field_set *set, field_spec *spec, stoker_field *field,
                             stoker_error *err)
{
    field->kind = spec->places.kind;
    field->ndim = field->kind == STOKER_KIND_BOXES ? 2 : 3;
    field->shape[0] = STOKER_VARIABLE;
    field->shape[1] = BOX;
    if (field->kind == STOKER_KIND_KEYPOINTS)
        TRY(find_points(spec, field->shape + 1, err));
    if (spec->classes && field->class_count != field->shape[1])
        return FAIL_AT(spec->classes, err, "expected a name for each of the %lld points",
                       (long long)field->shape[1]);
    if (field_is_vector(spec) && (int64_t)spec->columns.count != numbers_per_object(field))
        return FAIL_AT(spec->from, err, "expected the %lld columns of one object",
                       (long long)numbers_per_object(field));
    if (spec->places.upright == UPRIGHT_AUTO && has_turned_image(set))
        spec->places.upright = UPRIGHT_TRUE;
    return STOKER_OK;
}

stoker_status places_reserve(const field_set *set, int field, const array_view *view,
                             stoker_sample *sample, void **room, stoker_error *err)
{
    const stoker_field *declared = &set->fields[field];
    int64_t each = numbers_per_object(declared), total = 1;
    bool fits = view->ndim == 1;
    /* Some of the last axes hold just one object. */
    for (int axis = view->ndim; axis-- > 0;)
        fits |= (total *= view->shape[axis]) == each;
    int64_t last = view->ndim > 1 ? view->shape[view->ndim - 1] : each;
    if (total > 0 &&
        (!fits || total % each || (last != each && last != declared->shape[declared->ndim - 1])))
        return FAIL(err, STOKER_ERROR_DATA, "the array's shape is %s, and field '%s' holds %s, %s",
                    format_shape(view->shape, view->ndim).text, declared->name,
                    kind_of(declared)->name, format_shape(declared->shape, declared->ndim).text);
    *room = stoker_sample_reserve(sample, field, total / each);
    return *room ? STOKER_OK : FAIL_MEMORY(err);
}

/* ---- Values ---- */

static void to_corners(int format, float box[BOX])
{
    float a = box[0], b = box[1], c = box[2], d = box[3];
    const float corners[][BOX] = {[XYXY] = {a, b, c, d},
                                  [XYWH] = {a, b, a + c, b + d},
                                  [CXCYWH] = {a - c / 2, b - d / 2, a + c / 2, b + d / 2},
                                  [YXYX] = {b, a, d, c}};
    memcpy(box, corners[format], sizeof corners[format]);
}

/* Says what is wrong with a box, where that shows that the options do not fit the data. */
static const char *convert_box(const place_options *how, float box[BOX])
{
    float most = 0;
    for (int i = 0; i < BOX; i++) {
        if (!isfinite(box[i]))
            return "is not four finite numbers";
        most = fmaxf(most, fabsf(box[i]));
    }
    to_corners(how->format, box);
    if (box[2] < box[0] || box[3] < box[1])
        return how->format == XYXY
                   ? "ends before it starts; if it is a corner and a size, give the "
                     "field `format: xywh`"
                   : "ends before it starts; check the field's `format`";
    if (how->in_fractions && most > MAX_FRACTION)
        return "is not in fractions of the image; take out `normalized`";
    if (!how->in_fractions && most <= 1 && box[2] > box[0] && box[2] - box[0] < 1)
        return "is smaller than a pixel; for fractions of the image, give the field `normalized: "
               "true`";
    return NULL;
}

static bool is_blank(const float *numbers, size_t count)
{
    while (count > 0 && isnan(numbers[count - 1]))
        count--;
    return count == 0;
}

/* As for a box, from the marked points of one object. */
static const char *misfit_of_points(const place_options *how, const float *points,
                                    const int64_t shape[2])
{
    int marked = 0;
    bool has_fraction = false;
    float most = 0;
    for (const float *p = points; p < points + shape[0] * shape[1]; p += shape[1]) {
        if ((shape[1] == 3 && !(p[2] > 0)) || !isfinite(p[0] + p[1]))
            continue;
        marked++;
        most = fmaxf(most, fmaxf(p[0], p[1]));
        has_fraction |= p[0] > 0 && p[0] < 1;
    }
    if (how->in_fractions && most > MAX_FRACTION)
        return "are not in fractions of the image; take out `normalized`";
    if (!how->in_fractions && most <= 1 && marked > 1 && has_fraction)
        return "all lie within the first pixel; for fractions of the image, give the field "
               "`normalized: true`";
    return NULL;
}

static stoker_status check_keypoints(const field_spec *spec, const cell *c, stoker_error *err)
{
    const int64_t *shape = c->field->shape + 1;
    for (int64_t i = 0; i < c->shape[0]; i++) {
        const float *points = (const float *)c->data + i * shape[0] * shape[1];
        const char *wrong = misfit_of_points(&spec->places, points, shape);
        if (wrong)
            return FAIL(err, STOKER_ERROR_DATA, "the points of object %lld in field '%s' %s",
                        (long long)i, spec->config->key, wrong);
    }
    return STOKER_OK;
}

stoker_status places_finish(const field_set *set, int field, stoker_sample *sample,
                            stoker_error *err)
{
    const field_spec *spec = &set->specs[field];
    cell *c = &sample->cells[field];
    if (field_is_vector(spec) && is_blank(c->data, c->bytes / sizeof(float)) &&
        !stoker_sample_reserve(sample, field, 0))
        return FAIL_MEMORY(err);
    c->frame = (annotated_frame){.is_upright = spec->places.upright == UPRIGHT_TRUE,
                                 .in_fractions = spec->places.in_fractions};
    if (spec->places.kind == STOKER_KIND_KEYPOINTS)
        return check_keypoints(spec, c, err);
    for (size_t i = 0; i < c->bytes / sizeof(float[BOX]); i++) {
        float *box = (float *)c->data + i * BOX, given[BOX];
        memcpy(given, box, sizeof given);
        const char *wrong = convert_box(&spec->places, box);
        if (wrong)
            return FAIL(err, STOKER_ERROR_DATA, "[%g, %g, %g, %g] in field '%s' %s", given[0],
                        given[1], given[2], given[3], spec->config->key, wrong);
    }
    return STOKER_OK;
}
