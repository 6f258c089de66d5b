#include "loader/schema/grouping/aspect_grouping.h"

#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "loader/schema/batch_shapes.h"
#include "transforms/image/codecs/image_input.h"

/* Columns often hold the size from before a resize, whose rounding changed the ratio a little. */
#define MOST_RATIO_ERROR 1.1

/* ---- Options ---- */

/* The value that a field's own steps start from: the dataset's, or one from `map`. */
static int root_of(const stages *s, int number)
{
    for (int i = stages_count(s) - 1; i >= 0; i--) {
        const stage *step = &stages_list(s)[i];
        if (number >= step->first_output && number < step->first_output + step->output_count &&
            !step->inputs)
            number = step->input;
    }
    return number;
}

/* What `map` makes hides the dataset's field of the same name. */
static stoker_status find_root(const stages *s, const value *name, int *found, stoker_error *err)
{
    const char *names[MAX_FIELDS], *text;
    int count = 0, last = root_of(s, batch_shapes_first_user(s, SIZED_BY_BUCKET)->input);
    TRY(option_read(&(option){.type = OPTION_TEXT}, name, &text, err));
    while (last + 1 < stages_value_count(s) && root_of(s, last + 1) == last + 1 &&
           (last + 1 != s->dataset_fields))
        last++;
    for (*found = last; *found >= 0 && count < MAX_FIELDS; --*found)
        if (strcmp(names[count++] = stages_values(s)[*found].name, text) == 0)
            return STOKER_OK;
    fail_unknown(name, "field", text, names, count, err);
    return STOKER_ERROR_CONFIG;
}

static bool is_image(const stoker_field *f)
{
    return f->kind == STOKER_KIND_ENCODED_IMAGE ||
           (f->dtype == STOKER_UINT8 && (f->ndim == 2 || f->ndim == 3));
}

static stoker_status find_side(const stages *s, const value *name, int *found, stoker_error *err)
{
    TRY(find_root(s, name, found, err));
    const stoker_field *f = &stages_values(s)[*found];
    if (f->ndim == 0 &&
        (dtype_is_integer(f->dtype) || f->dtype == STOKER_FLOAT32 || f->dtype == STOKER_FLOAT64))
        return STOKER_OK;
    return FAIL_AT(name, err, "field '%s' is %s %s, and not one number; read it `as: int`", f->name,
                   stoker_dtype_name(f->dtype), format_shape(f->shape, f->ndim).text);
}

static stoker_status find_sides(grouping *g, const stages *s, stoker_error *err)
{
    const value *height = value_get(g->config, "height"), *width = value_get(g->config, "width");
    g->side_values[0] = g->side_values[1] = -1;
    if (!height && !width)
        return STOKER_OK;
    if (!height || !width)
        return FAIL_AT(g->config, err, "name both `height` and `width`, or neither");
    TRY(find_side(s, height, &g->side_values[0], err));
    return find_side(s, width, &g->side_values[1], err);
}

static stoker_status find_image(grouping *g, const stages *s, stoker_error *err)
{
    const value *by = value_get(g->config, "by");
    g->value = root_of(s, batch_shapes_first_user(s, SIZED_BY_BUCKET)->input);
    if (by)
        TRY(find_root(s, by, &g->value, err));
    g->field = stages_values(s)[g->value];
    bool has_sides = g->side_values[0] >= 0;
    if (is_image(&g->field) || has_sides)
        return STOKER_OK;
    return FAIL_AT(
        by ? by : g->config, err,
        "field '%s' holds %s, whose size stoker cannot look up; name an image with `by`, "
        "or the fields that hold the size with `height` and `width`",
        g->field.name, kind_of(&g->field)->name);
}

stoker_status aspect_grouping_read(grouping *g, const settings *s, const stages *steps,
                                   stoker_error *err)
{
    if (!batch_shapes_first_user(steps, SIZED_BY_BUCKET))
        return FAIL_AT(g->config, err,
                       "no step gives an image its bucket's shape; add `fit: {size: bucket}` to "
                       "the image's `transforms`");
    if (g->aspects->count == 1) {
        g->aspects = NULL;
        return STOKER_OK;
    }
    TRY(find_sides(g, steps, err));
    TRY(find_image(g, steps, err));
    if (value_get(g->config, "window") && g->window < g->max_rows)
        return FAIL_AT(value_get(g->config, "window"), err,
                       "this is less than `batch_size`, so no batch would be full; raise it");
    g->kind = GROUP_BUCKETS;
    g->capacity = g->max_rows;
    g->drops_short = s->tail == TAIL_DROP;
    return STOKER_OK;
}

/* ---- Sizes ---- */

int64_t aspect_grouping_size(const cell *image)
{
    if (image->field->kind != STOKER_KIND_ENCODED_IMAGE)
        return is_image(image->field) ? aspects_pack((extent){image->shape[1], image->shape[0]})
                                      : -1;
    image_input opened;
    stoker_error unused;
    if (image_input_from_file(&opened, (span){image->data, image->bytes}, image->field->flags, NULL,
                              &unused) != STOKER_OK ||
        (image->bytes == image->enough && image_input_may_turn_later(&opened)))
        return -1;
    return aspects_pack(opened.size);
}

static bool ratios_differ(extent a, extent b)
{
    double quotient = (double)(a.width * b.height) / (double)(a.height * b.width);
    return quotient > MOST_RATIO_ERROR || quotient < 1 / MOST_RATIO_ERROR;
}

stoker_status aspect_grouping_check(const grouping *g, const stoker_sample *sample, int64_t planned,
                                    stoker_error *err)
{
    bool has_sides = g->side_values[0] >= 0;
    if (sample->is_filtered)
        return STOKER_OK;
    if (planned < 0)
        return FAIL(
            err, STOKER_ERROR_DATA, "%s",
            has_sides ? "the fields that `bucket.height` and `bucket.width` name hold no size"
                      : "its size was not known when the batch was planned; open the loader again");
    int64_t size = aspect_grouping_size(&sample->cells[g->value]);
    extent found = aspects_unpack(size), expected = aspects_unpack(planned);
    if (size < 0 || !ratios_differ(found, expected)) /* a cached image's cell is empty */
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "field '%s' has the height %" PRId64 " and the width %" PRId64 ", and its bucket "
                "was chosen for %" PRId64 " and %" PRId64 "; %s",
                g->field.name, found.height, found.width, expected.height, expected.width,
                has_sides ? "`bucket.height` and `bucket.width` must give the size after any EXIF "
                            "turn, or remove them to read the headers"
                          : "if the data has changed, delete sizes-* in cache_dir");
}
