#include "transforms/batch/mixing.h"

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/kind.h"
#include "base/sizes.h"
#include "transforms/batch/mixer.h"

typedef struct mixing_options {
    double mixup_alpha, cutmix_alpha, cutmix_share, p, smoothing;
    int64_t classes, until_epoch;
    const char *image, *label;
} mixing_options;

#define AT(member) offsetof(mixing_options, member)
/* clang-format off */
#define ALPHA(name, member, help) \
    {name, OPTION_REAL, AT(member), "1", help, .min = 1e-6, .max = 1e6}
#define COMMON_OPTIONS \
    {"p", OPTION_REAL, AT(p), "1", "the share of batches that are mixed", .max = 1}, \
    {"label_smoothing", OPTION_REAL, AT(smoothing), "0", \
     "the weight spread over all classes, in unmixed batches too", .max = 1}, \
    {"until_epoch", OPTION_INT, AT(until_epoch), "off", \
     "from this epoch on nothing is mixed; labels stay soft", .words = "off"}, \
    {"num_classes", OPTION_INT, AT(classes), "auto", "`auto` is as many as the dataset names", \
     .words = "auto", .min = 1, .max = 1 << 24}, \
    {"image", OPTION_TEXT, AT(image), "image", "the field to mix"}, \
    {"label", OPTION_TEXT, AT(label), "label", \
     "the field of class numbers or soft labels, which becomes float32 [classes]"}, \
    {0}
/* clang-format on */

static const option mixup_options[] = {
    ALPHA("alpha", mixup_alpha, "the weight comes from Beta(alpha, alpha)"), COMMON_OPTIONS};
static const option cutmix_options[] = {
    ALPHA("alpha", cutmix_alpha, "the box's area comes from Beta(alpha, alpha)"), COMMON_OPTIONS};
static const option either_options[] = {
    ALPHA("mixup_alpha", mixup_alpha, "as `alpha` of `mixup`"),
    ALPHA("cutmix_alpha", cutmix_alpha, "as `alpha` of `cutmix`"),
    {"cutmix_share", OPTION_REAL, AT(cutmix_share), "0.5", "of the mixed batches", .max = 1},
    COMMON_OPTIONS};

static const step_syntax mixup = {
    "mixup", "Blends each row with the one before it, by one weight for the batch.", mixup_options,
    .is_random = true};
static const step_syntax cutmix = {
    "cutmix", "Pastes one box of each image into the next, and weighs the labels by area.",
    cutmix_options, .is_random = true};
static const step_syntax either = {"mixup_or_cutmix", "One of the two, chosen for each batch.",
                                   either_options, .needs_keys = true, .is_random = true};

const step_syntax *mixing_steps(size_t position)
{
    static const step_syntax *const steps[] = {&mixup, &cutmix, &either, NULL};
    return steps[position];
}

static const stoker_field *find_field(const stoker_step *step, const char *name)
{
    const stoker_field *const *field = step->inputs;
    while (*field && strcmp((*field)->name, name) != 0)
        field++;
    return *field;
}

static stoker_status fail_missing(const value *item, const stoker_step *step, const char *key,
                                  const char *name, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_CONFIG,
                "%s needs %ss, and there is no field '%s'; add it to the dataset, or set `%s` to "
                "one of:",
                step_name(item), key, name, key);
    for (const stoker_field *const *field = step->inputs; *field; field++)
        error_append(err, " %s", (*field)->name);
    value_locate(item, err);
    return STOKER_ERROR_CONFIG;
}

static stoker_status take_image(mixer *m, const stoker_field *image, bool is_stacked,
                                const value *item, stoker_error *err)
{
    size_t bytes;
    const int64_t *shape = image->shape;
    if (!is_stacked && (!shape_bytes(image->dtype, shape, image->ndim, &bytes) || bytes == 0))
        return FAIL_AT(item, err, "the rows of '%s' must be of one size, and are %s; add a crop",
                       image->name, format_shape(shape, image->ndim).text);
    m->image = image->name;
    m->blend = best_blend(image->dtype);
    if (m->cutmix_share < 1 && !m->blend)
        return FAIL_AT(item, err, "'%s' is %s, which cannot be blended; add `output: float32`",
                       image->name, stoker_dtype_name(image->dtype));
    if (m->cutmix_share == 0)
        return STOKER_OK;
    if (image->ndim != 2 && image->ndim != 3)
        return FAIL_AT(item, err, "'%s' is %s, and cutting needs an image; use mixup", image->name,
                       format_shape(shape, image->ndim).text);
    return STOKER_OK;
}

static stoker_status take_label(mixer *m, const stoker_field *label, int64_t classes,
                                const value *item, stoker_error *err)
{
    bool soft = label->dtype == STOKER_FLOAT32 && label->ndim == 1 && label->shape[0] > 0;
    bool single = label->ndim == 0 || (label->ndim == 1 && label->shape[0] == 1);
    if (!soft && !(single && dtype_is_integer(label->dtype)))
        return FAIL_AT(item, err,
                       "'%s' is %s %s; set `label` to a field with one class number a row",
                       label->name, stoker_dtype_name(label->dtype),
                       format_shape(label->shape, label->ndim).text);
    if (soft && classes > 0 && classes != label->shape[0])
        return FAIL_AT(item, err, "'%s' has soft labels of another length; leave `num_classes` out",
                       label->name);
    if (classes < 0)
        classes = soft ? label->shape[0] : label->class_count;
    if (classes <= 0)
        return FAIL_AT(item, err,
                       "the dataset does not say how many classes '%s' has; set `num_classes`",
                       label->name);
    m->soft_labels = *label;
    m->soft_labels.struct_size = sizeof *label;
    m->soft_labels.dtype = STOKER_FLOAT32;
    m->soft_labels.ndim = 1;
    m->soft_labels.shape[0] = classes;
    return STOKER_OK;
}

static stoker_status configure(mixer *m, const value *item, const stoker_step *step,
                               shape_test *goes_by_batch, stoker_transform *transform,
                               stoker_error *err)
{
    mixing_options o = {0};
    const step_syntax *syntax;
    TRY(step_read(item, "batch step", mixing_steps, &syntax, &o, err));
    *m = (mixer){.mixup_alpha = o.mixup_alpha,
                 .cutmix_alpha = o.cutmix_alpha,
                 .cutmix_share = syntax == &cutmix ? 1 : o.cutmix_share,
                 .probability = o.p,
                 .smoothing = o.smoothing,
                 .until_epoch = o.until_epoch};
    for (const stoker_field *const *field = step->inputs; *field; field++)
        if (kind_of(*field)->lies_on_image)
            return FAIL_AT(item, err,
                           "%s would not mix '%s' with the images; use the image step `mosaic`, or "
                           "leave that field out with `keep: false`",
                           syntax->name, (*field)->name);
    const stoker_field *image = find_field(step, o.image), *label = find_field(step, o.label);
    if (!image || !label)
        return fail_missing(item, step, image ? "label" : "image", image ? o.label : o.image, err);
    if (image == label)
        return FAIL_AT(item, err, "`image` and `label` name the same field");
    TRY(take_image(m, image, goes_by_batch(image), item, err));
    TRY(take_label(m, label, o.classes, item, err));
    transform->name = syntax->name;
    return STOKER_OK;
}

static void close_mixer(void *state)
{
    buffer_free(&((mixer *)state)->spare);
    free(state);
}

stoker_status mixing_open(const value *item, stoker_step *step, shape_test *goes_by_batch,
                          stoker_transform *transform, stoker_error *err)
{
    mixer *m = malloc(sizeof *m);
    stoker_status status =
        m ? configure(m, item, step, goes_by_batch, transform, err) : FAIL_MEMORY(err);
    if (status != STOKER_OK) {
        free(m);
        return status;
    }
    transform->apply_to_batch = mixer_apply;
    transform->close = close_mixer;
    step->outputs = &m->soft_labels;
    step->output_count = 1;
    step->state = m;
    return STOKER_OK;
}

bool mixing_describe_steps(buffer *out)
{
    return steps_describe(mixing_steps, out);
}
