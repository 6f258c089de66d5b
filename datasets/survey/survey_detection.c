/* Annotated images: COCO's JSON files, and YOLO's data.yaml and label files. */
#include <stdio.h>

#include "base/mishap.h"
#include "datasets/detection/coco/coco_index.h"
#include "datasets/detection/coco/json_stream.h"
#include "datasets/detection/yolo/yolo_layout.h"
#include "datasets/records/file_names.h"
#include "datasets/survey/surveyors.h"

static stoker_status pass_over_unless_short(stoker_status status, const stoker_error *why,
                                            stoker_error *err)
{
    if (status == STOKER_OK || status == STOKER_END)
        return status;
    return error_is_mishap(why) ? error_copy(err, why) : STOKER_END;
}

/* ---- COCO ---- */

/* Writes the name of the first item of `images`, which stays empty unless that is like COCO's. */
static void read_first_image(json_stream *s, char name[PATH_MAX])
{
    span key = {0};
    bool has_id = false, is_open = json_peek(s) == '{' && json_enter(s, '{');
    while (is_open && (is_open = json_next_key(s, &key)) && !KEY_IS(key, "images"))
        json_skip(s);
    is_open = is_open && json_enter(s, '[') && json_next_item(s) && json_enter(s, '{');
    while (is_open && json_next_key(s, &key)) {
        has_id |= KEY_IS(key, "id");
        bool is_name = KEY_IS(key, "file_name") || (KEY_IS(key, "coco_url") && !name[0]);
        span text = json_read_text(s);
        if (is_name)
            snprintf(name, PATH_MAX, "%.*s", SHOWN(name_is_url(text) ? coco_name_in(text) : text));
    }
    if (!has_id)
        name[0] = '\0';
}

static stoker_status look_at_json(const char *path, char name[PATH_MAX], stoker_error *err)
{
    file_list list = {0};
    json_stream s = {0};
    TRY(file_list_of_one(path, &list, err));
    json_stream_open(&s, list.files);
    read_first_image(&s, name);
    stoker_status status = json_stream_status(&s, err);
    json_stream_free(&s);
    file_list_free(&list);
    return status == STOKER_OK && !name[0] ? STOKER_END : status;
}

/* Writes `path` and `root`, after the text `before`. */
static stoker_status propose_coco_file(const char *path, const char *before, proposal *out,
                                       stoker_error *err)
{
    char name[PATH_MAX] = "", root[PATH_MAX];
    stoker_error why;
    TRY(pass_over_unless_short(look_at_json(path, name, &why), &why, err));
    coco_index first = {.texts = name, .images = &(coco_image){0}, .image_count = 1};
    stoker_status status =
        pass_over_unless_short(coco_find_root(&first, path, NULL, root, &why), &why, err);
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    propose(out, "%s  path: %q\n", before, text_of(path));
    if (status == STOKER_OK)
        propose(out, "  root: %q\n", text_of(root));
    else
        propose(out, "  # root: FOLDER  # %q was not found; say where it lies\n", text_of(name));
    return STOKER_OK;
}

/* COCO's own download has several kinds of file for each part, of which `instances` has boxes. */
static stoker_status propose_coco_part(const census *c, data_part part, const char *before,
                                       proposal *out, stoker_error *err)
{
    stoker_status status = STOKER_END;
    for (int wants_instances = 1; wants_instances >= 0; wants_instances--) {
        for (size_t i = 0; status == STOKER_END && i < c->documents.count; i++) {
            const char *path = c->documents.items[i];
            span name = after_last(text_of(path), '/');
            if (!is_yaml_name(path) && census_part_of(c, path) == part &&
                text_starts_with(name, "instances") == wants_instances &&
                !(c->is_folder && text_starts_with(name, "captions")))
                status = propose_coco_file(path, before, out, err);
        }
    }
    return status;
}

static stoker_status survey_coco(const census *c, proposal *out, stoker_error *err)
{
    static const data_part parts[] = {PART_TRAIN, PART_UNNAMED, PART_VALIDATION, PART_TEST};
    stoker_status status = STOKER_END;
    size_t tried = 0;
    while (status == STOKER_END && tried < COUNT_OF(parts))
        status = propose_coco_part(c, parts[tried++], "  type: coco\n", out, err);
    TRY(status);
    propose(out, "  # masks: true  # and likewise keypoints, if the file has them\n");
    out->writes_validation = true;
    status = tried == 1 ? propose_coco_part(c, PART_VALIDATION, "", out, err) : STOKER_OK;
    if (status == STOKER_END)
        status = propose_coco_part(c, PART_TEST, "", out, err);
    out->writes_validation = false;
    return status == STOKER_END ? STOKER_OK : status;
}

/* ---- YOLO ---- */

#define YOLO_KEYS                                                                                  \
    "  exif: apply  # as Ultralytics does\n"                                                       \
    "  # masks: true  # and likewise keypoints, if the lines have them\n"

static stoker_status propose_description(const char *path, proposal *out, stoker_error *err)
{
    yolo_description d = {0};
    text_list held_out = {0};
    stoker_error why;
    stoker_status status = pass_over_unless_short(description_read(path, &d, &why), &why, err);
    if (status == STOKER_OK && (!value_get(d.yaml, "train") || value_get(d.yaml, "dataset") ||
                                (d.names.count == 0 && !value_get(d.yaml, "nc"))))
        status = STOKER_END;
    if (status == STOKER_OK)
        propose(out, "  type: yolo\n  path: %q\n" YOLO_KEYS, text_of(path));
    out->writes_validation = true;
    if (status == STOKER_OK && description_list_split(&d, "val", &held_out, &why) == STOKER_OK)
        propose(out, "  split: val\n");
    out->writes_validation = false;
    text_list_free(&held_out);
    description_free(&d);
    return status;
}

/* Captions lie in .txt files too, so it must begin with a line of numbers. */
static bool is_label_file(const char *path)
{
    file_list list = {0};
    line_reader lines = {0};
    stoker_error unused;
    bool is_one = file_list_of_one(path, &list, &unused) == STOKER_OK &&
                  line_reader_open(&lines, list.files, NULL, &unused) == STOKER_OK &&
                  line_reader_next(&lines, &unused) == STOKER_OK;
    int spaces = 0;
    for (size_t i = 0; is_one && i < lines.line.size; i++) {
        is_one = text_has(text_of("0123456789.,+-e \t"), lines.line.data[i]);
        spaces += lines.line.data[i] <= ' ';
    }
    line_reader_free(&lines);
    file_list_free(&list);
    return is_one && spaces >= 4;
}

bool propose_yolo_folder(survey *s, span folder, const file_choice *images)
{
    enum { MOST_TRIED = 8 };
    bool found = false;
    for (size_t i = 0; !found && i < images->count && i < MOST_TRIED; i++) {
        char path[PATH_ROOM];
        span image = text_of(images->paths[i]);
        snprintf(path, sizeof path, "%.*stxt", (int)(image.size - file_extension(image).size),
                 images->paths[i]);
        found = is_label_file(path) || (swap_images_for_labels(path) && is_label_file(path));
    }
    if (found) {
        propose(s->out, "  type: yolo\n  path: %q\n" YOLO_KEYS, folder);
        propose_role(s->out, ROLE_ANNOTATED_IMAGE, text_of("image"));
    }
    return found;
}

stoker_status survey_annotations(const census *c, proposal *out, stoker_error *err)
{
    if (c->is_folder && (c->files[FAMILY_IMAGES].count == 0 || c->files[FAMILY_COLUMNS].count > 0))
        return STOKER_END;
    stoker_status status = STOKER_END;
    for (size_t i = 0; status == STOKER_END && i < c->documents.count; i++)
        if (is_yaml_name(c->documents.items[i]))
            status = propose_description(c->documents.items[i], out, err);
    if (status == STOKER_END)
        status = survey_coco(c, out, err);
    TRY(status);
    propose_role(out, ROLE_ANNOTATED_IMAGE, text_of("image"));
    return error_copy(err, &out->failure);
}
