#include "datasets/detection/annotated.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "datasets/records/class_names.h"
#include "datasets/records/index/text_set.h"
#include "storage/paths/path_spelling.h"
#include "storage/sample_file.h"

#define FOR_EACH_OBJECT 1, {STOKER_VARIABLE}, .flags = STOKER_FIELD_PER_OBJECT

static const stoker_field part_fields[SAMPLE_PARTS] = {
    [PART_IMAGE] = {.name = "image", .kind = STOKER_KIND_ENCODED_IMAGE},
    [PART_BOXES] = {0, "boxes", STOKER_FLOAT32, 2, {STOKER_VARIABLE, 4}, STOKER_KIND_BOXES},
    [PART_LABELS] = {0, "labels", STOKER_INT64, FOR_EACH_OBJECT},
    [PART_IMAGE_ID] = {0, "image_id", STOKER_INT64},
    [PART_CROWD] = {0, "crowd", STOKER_BOOL, FOR_EACH_OBJECT},
    [PART_AREA] = {0, "area", STOKER_FLOAT32, FOR_EACH_OBJECT},
    [PART_KEYPOINTS] =
        {0, "keypoints", STOKER_FLOAT32, 3, {STOKER_VARIABLE, 0, 3}, STOKER_KIND_KEYPOINTS},
    [PART_MASKS] = {.name = "masks", .kind = STOKER_KIND_ENCODED_MASKS},
};

/* ---- Classes ---- */

typedef struct labelled_id {
    int64_t id, label;
} labelled_id;

/* Labels are the data's own numbers, and those that it skips have empty names. */
static stoker_status name_by_ids(annotated *a, const annotation_plan *plan,
                                 const stoker_hooks *hooks, stoker_error *err)
{
    if (plan->class_count == 0)
        return STOKER_OK;
    int64_t least = plan->classes[0].id, most = plan->classes[plan->class_count - 1].id;
    if (least < 0 || most > MAX_NAMED_LABEL) {
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the labels have no names, since one is %" PRId64
                    "; list `classes` to number them from 0",
                    least < 0 ? least : most);
        return STOKER_OK;
    }
    if (!(a->class_names = calloc((size_t)most + 1, sizeof *a->class_names)))
        return FAIL_MEMORY(err);
    for (int64_t id = 0; id <= most; id++)
        a->class_names[id] = "";
    for (size_t i = 0; i < plan->class_count; i++)
        a->class_names[plan->classes[i].id] = plan->classes[i].name;
    a->fields[PART_LABELS].class_names = a->class_names;
    a->fields[PART_LABELS].class_count = most + 1;
    return STOKER_OK;
}

/* The value of each of `names` becomes whether the data has it. */
static stoker_status match_chosen(annotated *a, const annotation_plan *plan, text_set *names,
                                  stoker_error *err)
{
    for (size_t i = 0; i < a->chosen.count; i++) {
        int64_t label = text_set_add(names, text_of(a->chosen.items[i]));
        if (label < 0)
            return FAIL_MEMORY(err);
        if ((size_t)label != i)
            return FAIL_AT(plan->chosen, err, "this holds '%s' twice", a->chosen.items[i]);
    }
    for (const named_class *c = plan->classes; c < plan->classes + plan->class_count; c++) {
        labelled_id entry = {c->id, text_set_find_name(names, text_of(c->name))};
        if (entry.label < 0)
            continue;
        *text_set_value(names, entry.label) = true;
        if (!buffer_append(&a->labels_of_ids, &entry, sizeof entry))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static void explain_absent(const annotation_plan *plan, const char *name, stoker_error *err)
{
    const char **known = calloc(plan->class_count, sizeof *known);
    for (size_t i = 0; known && i < plan->class_count; i++)
        known[i] = plan->classes[i].name;
    fail_unknown(plan->chosen, "class", name, known, known ? plan->class_count : 0, err);
    free(known);
}

/* A class that the data lacks may be one that other data has, so it is no error by itself. */
static stoker_status report_absent(const annotated *a, const annotation_plan *plan,
                                   const text_set *names, const stoker_hooks *hooks,
                                   stoker_error *err)
{
    for (size_t i = 0; i < a->chosen.count; i++) {
        const char *name = a->chosen.items[i];
        if (*text_set_value(names, (int64_t)i) ||
            text_is_among(text_of(name), "background __background__"))
            continue;
        stoker_error why;
        explain_absent(plan, name, &why);
        if (a->labels_of_ids.size == 0)
            return error_copy(err, &why);
        log_message(hooks, STOKER_EVENT_WARNING, "%s", why.message);
    }
    return a->labels_of_ids.size > 0 ? STOKER_OK
                                     : FAIL_AT(plan->chosen, err, "this names no class of objects");
}

static stoker_status name_as_chosen(annotated *a, const annotation_plan *plan,
                                    const stoker_hooks *hooks, stoker_error *err)
{
    if (plan->class_count == 0)
        return FAIL_AT(plan->chosen, err, "this picks classes by name, and the data names none");
    TRY(class_names_read(plan->chosen, &a->chosen, err));
    text_set names = {0};
    stoker_status status = match_chosen(a, plan, &names, err);
    if (status == STOKER_OK)
        status = report_absent(a, plan, &names, hooks, err);
    text_set_free(&names);
    a->fields[PART_LABELS].class_names = (const char *const *)a->chosen.items;
    a->fields[PART_LABELS].class_count = (int64_t)a->chosen.count;
    return status;
}

static int compare_ids(const void *a, const void *b)
{
    int64_t x = ((const labelled_id *)a)->id, y = ((const labelled_id *)b)->id;
    return (x > y) - (x < y);
}

bool annotated_label(const annotated *a, int64_t id, int64_t *label)
{
    const labelled_id own = {id, id}, *found = &own;
    if (a->chosen.count > 0)
        found = bsearch(&own, a->labels_of_ids.data, a->labels_of_ids.size / sizeof own, sizeof own,
                        compare_ids);
    if (found)
        *label = found->label;
    return found != NULL;
}

/* ---- Fields ---- */

stoker_status annotated_declare(annotated *a, const annotation_plan *plan,
                                const stoker_hooks *hooks, stoker_error *err)
{
    for (int part = 0; part < SAMPLE_PARTS; part++) {
        a->field_of[part] = part <= PART_LABELS || plan->has[part] ? a->field_count++ : -1;
        if (!annotated_has(a, part))
            continue;
        stoker_field *field = &a->fields[a->field_of[part]];
        *field = part_fields[part];
        field->struct_size = sizeof *field;
        if (part == PART_KEYPOINTS) {
            field->shape[1] = plan->keypoint_count;
            field->class_names = plan->keypoint_names;
            field->class_count = plan->keypoint_names ? plan->keypoint_count : 0;
        }
    }
    TRY(image_field_flags(plan->image, &a->fields[PART_IMAGE].flags, err));
    return (plan->chosen ? name_as_chosen : name_by_ids)(a, plan, hooks, err);
}

void annotated_free(annotated *a)
{
    free(a->class_names);
    text_list_free(&a->chosen);
    buffer_free(&a->labels_of_ids);
    for (int part = 0; part < SAMPLE_PARTS; part++)
        buffer_free(&a->parts[part]);
}

/* ---- Samples ---- */

void annotated_begin(annotated *a)
{
    for (int part = 0; part < SAMPLE_PARTS; part++)
        a->parts[part].size = 0;
}

bool annotated_add(annotated *a, sample_part part, const void *data, size_t size)
{
    return !annotated_has(a, part) || buffer_append(&a->parts[part], data, size);
}

stoker_status annotated_put(const annotated *a, annotated_frame frame, stoker_sample *sample,
                            stoker_error *err)
{
    size_t objects = a->parts[PART_LABELS].size / sizeof(int64_t);
    for (int part = PART_BOXES; part < SAMPLE_PARTS; part++) {
        int field = a->field_of[part];
        if (field < 0)
            continue;
        const buffer *bytes = &a->parts[part];
        int64_t length = (int64_t)(part == PART_MASKS ? bytes->size : objects);
        void *room = part == PART_IMAGE_ID ? stoker_sample_data(sample, field)
                                           : stoker_sample_reserve(sample, field, length);
        if (!room)
            return FAIL_MEMORY(err);
        if (bytes->size > 0)
            memcpy(room, bytes->data, bytes->size);
        sample->cells[field].frame = frame;
    }
    return STOKER_OK;
}

size_t path_of_named(char *path, size_t capacity, const char *folder, const char *name)
{
    if (name[0] == '/' || name_is_url(text_of(name))) {
        snprintf(path, capacity, "%s", name);
        return 0;
    }
    path_join(path, capacity, text_of(folder), text_of(name));
    return strnlen(path, strlen(folder) + 1);
}

stoker_status annotated_read_named(const char *folder, const char *name, int64_t run_start,
                                   stoker_sample *sample, stoker_error *err)
{
    char path[2 * PATH_MAX];
    size_t start = path_of_named(path, sizeof path, folder, name);
    sample_file file = {path, -1, run_start};
    stoker_error why;
    bool changed = false;
    stoker_status status = sample_file_open(&file, &why);
    if (status != STOKER_OK && why.system_errno == ENOENT)
        TRY(path_respell(path, start, sizeof path, &changed, err));
    if (changed)
        status = sample_file_open(&file, &why);
    return status == STOKER_OK ? sample_file_fill(&file, sample, PART_IMAGE, err)
                               : error_copy(err, &why);
}
