#include "loader/schema/labels.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/text/text.h"
#include "loader/schema/grouping/measuring.h"

static bool is_one_integer(const stoker_field *f)
{
    return f->ndim == 0 && dtype_fits_int64(f->dtype);
}

/* "1" is the second member of a Python tuple. */
static int likeness_to_a_label(const stoker_field *f)
{
    if (!is_one_integer(f))
        return 0;
    if (strcmp(f->name, "label") == 0)
        return 4;
    return f->class_names                                                   ? 3
           : text_is_among(text_of(f->name), "1 labels target class cls y") ? 2
                                                                            : 1;
}

static stoker_status choose_field(const setup *s, int *field, stoker_error *err)
{
    const stoker_field *fields = stages_values(&s->stages);
    int best = 0, rival = -1;
    bool has_boxes = false;
    for (int i = 0; i < s->stages.dataset_fields; i++) {
        has_boxes |= fields[i].kind == STOKER_KIND_BOXES;
        int likeness = likeness_to_a_label(&fields[i]);
        if (likeness > best) {
            best = likeness;
            *field = i;
            rival = -1;
        } else if (likeness == best) {
            rival = i;
        }
    }
    if (has_boxes && best <= 1) /* and not its `image_id` */
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "the dataset has labels for its objects, and none for a whole image");
    if (best == 0)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "the dataset has no label, since none of its fields is one integer");
    if (rival >= 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "either '%s' or '%s' could be the label",
                    fields[*field].name, fields[rival].name);
    return STOKER_OK;
}

stoker_status labels_find_field(const setup *s, const char *name, int *field, stoker_error *err)
{
    const stoker_field *fields = stages_values(&s->stages);
    if (!name)
        return choose_field(s, field, err);
    for (*field = 0; *field < s->stages.dataset_fields; ++*field)
        if (strcmp(fields[*field].name, name) == 0)
            return is_one_integer(&fields[*field])
                       ? STOKER_OK
                       : FAIL(err, STOKER_ERROR_CONFIG,
                              "field '%s' is not one integer, so it is no label", name);
    return FAIL(err, STOKER_ERROR_CONFIG, "the dataset has no field '%s'", name);
}

static int64_t take_label(const void *field, const stoker_sample *sample)
{
    const cell *c = &sample->cells[*(const int *)field];
    return dtype_integer_at(c->field->dtype, c->data, 0);
}

stoker_status labels_read(const setup *s, int field, int64_t *labels, stoker_error *err)
{
    label_reader known = dataset_extras_of(s->type, &s->dataset).read_labels;
    if (known && known(s->dataset.user, field, labels))
        return STOKER_OK;
    measure what = {stages_values(&s->stages)[field].name, field, take_label, &field,
                    UNKNOWN_LABEL};
    return measure_samples(s, &what, NULL, s->dataset.length, labels, NULL, err);
}
