#include "datasets/detection/coco/coco_scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/random.h"
#include "datasets/index/varint.h"
#include "datasets/records/file_names.h"

static span bytes_in(const buffer *b)
{
    return (span){b->data, b->size};
}

static uint64_t hash_bytes(uint64_t hash, span bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
}

static uint64_t add_text(coco_scanner *c, span text)
{
    buffer *texts = &c->builder->sections[COCO_TEXTS];
    uint64_t offset = texts->size;
    json_needs(&c->json, buffer_append(texts, text.data, text.size) && buffer_append(texts, "", 1));
    return offset;
}

/* NULL when memory runs out. */
static coco_image *slot_of(coco_scanner *c, span id, int64_t *number)
{
    *number = text_set_add(&c->image_ids, id);
    bool is_new = (size_t)*number == c->slots.size / sizeof(coco_image);
    bool ok =
        *number >= 0 && (!is_new || buffer_append(&c->slots, &(coco_image){0}, sizeof(coco_image)));
    return json_needs(&c->json, ok) ? (coco_image *)c->slots.data + *number : NULL;
}

/* ---- Images ---- */

static void read_name(coco_scanner *c, span text)
{
    c->name.size = 0;
    json_needs(&c->json, buffer_append(&c->name, text.data, text.size));
}

span coco_name_in(span url)
{
    size_t name = after_last(url, '/').size;
    span folder = {url.data, url.size - name - (name < url.size)};
    return text_from(url, folder.size - after_last(folder, '/').size);
}

static int32_t read_side(json_stream *s)
{
    parsed_number n;
    return json_read_number(s, &n) && n.is_whole && n.integer > 0 && n.integer <= INT32_MAX
               ? (int32_t)n.integer
               : 0;
}

static void list_image(coco_scanner *c, int32_t width, int32_t height)
{
    int64_t number;
    parsed_number id = {0};
    coco_image *image = slot_of(c, bytes_in(&c->id), &number);
    if (image && image->name)
        json_fail(&c->json,
                  "two images have the id %.*s, so their annotations cannot be told apart",
                  SHOWN(bytes_in(&c->id)));
    if (!image || image->name)
        return;
    c->has_text_ids |= !number_read(bytes_in(&c->id), NUMBER_PLAIN, &id) || !id.is_whole;
    image->id = id.integer;
    image->name = add_text(c, bytes_in(&c->name));
    image->width = height ? width : 0;
    image->height = width ? height : 0;
    json_needs(&c->json, buffer_append(&c->listed, &number, sizeof number));
    c->images_hash = hash_bytes(hash_bytes(c->images_hash, bytes_in(&c->id)), bytes_in(&c->name));
}

static void read_image(coco_scanner *c)
{
    json_stream *s = &c->json;
    int32_t width = 0, height = 0;
    c->id.size = c->name.size = 0;
    for (span key; json_next_key(s, &key);) {
        if (KEY_IS(key, "id"))
            read_id(s, &c->id);
        else if (KEY_IS(key, "file_name"))
            read_name(c, json_read_text(s));
        else if (KEY_IS(key, "coco_url") && c->name.size == 0)
            read_name(c, coco_name_in(json_read_text(s)));
        else if (KEY_IS(key, "width"))
            width = read_side(s);
        else if (KEY_IS(key, "height"))
            height = read_side(s);
        else
            json_skip(s);
    }
    if (c->id.size == 0 || c->name.size == 0)
        json_fail(s, "an image has no `%s`", c->id.size ? "file_name" : "id");
    else
        list_image(c, width, height);
}

/* ---- Annotations ---- */

static void note_problem(coco_scanner *c, coco_image *image)
{
    const annotation *a = &c->annotation;
    char text[2 * sizeof a->id.text];
    if (a->id.text[0])
        snprintf(text, sizeof text, "annotation %s %s", a->id.text, a->problem);
    else
        snprintf(text, sizeof text, "annotations[%" PRId64 "] %s", c->annotation_count - 1,
                 a->problem);
    if (!image->problem)
        image->problem = add_text(c, text_of(text));
}

static void add_object(coco_scanner *c, coco_image *image)
{
    const annotation *a = &c->annotation;
    buffer *objects = &c->builder->sections[COCO_OBJECTS];
    uint64_t place = objects->size + 1;
    span category = {(const uint8_t *)&a->category, sizeof a->category};
    json_needs(&c->json,
               varint_append(objects, image->last_object ? place - image->last_object : 0) &&
                   annotation_write(a, c->wants, objects) &&
                   text_set_add(&c->used_categories, category) >= 0);
    image->last_object = place;
    c->facts.keypoint_count =
        max_i64(c->facts.keypoint_count, a->keypoints.size / sizeof(float[KEYPOINT_NUMBERS]));
}

static void read_annotation(coco_scanner *c)
{
    annotation *a = &c->annotation;
    annotation_read(&c->json, c->wants, a);
    c->annotation_count++;
    c->box_count += a->has_box;
    c->mask_count += a->has_mask || a->problem;
    c->posed_count += a->keypoints.size > 0;
    if (a->image.size == 0)
        json_fail(&c->json, "an annotation has no `image_id`");
    int64_t number;
    coco_image *image = a->image.size > 0 ? slot_of(c, bytes_in(&a->image), &number) : NULL;
    if (!image)
        return;
    ++*text_set_value(&c->image_ids, number);
    c->objects_hash = hash_bytes(derive_seed(c->objects_hash, a->category), bytes_in(&a->image));
    (a->problem ? note_problem : add_object)(c, image);
}

/* ---- Categories ---- */

/* The points have names only if all categories that have points agree on them. */
static void read_keypoint_names(coco_scanner *c)
{
    json_stream *s = &c->json;
    buffer *kept = &c->builder->sections[COCO_KEYPOINT_NAMES];
    size_t known = kept->size / sizeof(uint64_t), count = 0;
    for (bool is_list = json_enter(s, '['); is_list && json_next_item(s); count++) {
        span name = json_read_text(s);
        const char *texts = (const char *)c->builder->sections[COCO_TEXTS].data;
        if (count == MAX_KEYPOINTS)
            json_fail(s, "a category has more than the limit of %d keypoints", MAX_KEYPOINTS);
        else if (known == 0)
            json_needs(s, buffer_append(kept, &(uint64_t){add_text(c, name)}, sizeof(uint64_t)));
        else if (count >= known ||
                 !text_equals(name, text_of(texts + ((uint64_t *)kept->data)[count])))
            c->has_unlike_keypoints = true;
    }
    c->has_unlike_keypoints |= known && count && count != known;
    c->facts.keypoint_count = max_i64(c->facts.keypoint_count, (int64_t)count);
}

static void read_category(coco_scanner *c)
{
    json_stream *s = &c->json;
    parsed_number id = {0};
    coco_category category = {0};
    for (span key; json_next_key(s, &key);) {
        if (KEY_IS(key, "id"))
            id.is_whole = json_read_number(s, &id) && id.is_whole;
        else if (KEY_IS(key, "name"))
            category.name = add_text(c, json_read_text(s));
        else if (c->wants.keypoints && KEY_IS(key, "keypoints"))
            read_keypoint_names(c);
        else
            json_skip(s);
    }
    if (!id.is_whole)
        json_fail(s, "a category has no whole number as its `id`");
    category.id = id.integer;
    json_needs(s,
               buffer_append(&c->builder->sections[COCO_CATEGORIES], &category, sizeof category));
}

/* ---- The file ---- */

static void tell_progress(coco_scanner *c)
{
    stoker_error why;
    int64_t fresh = c->json.file.bytes.consumed - c->bytes_told;
    if (fresh > 0 && index_advance(c->builder, fresh, &why) != STOKER_OK)
        json_fail_as(&c->json, &why);
    c->bytes_told += fresh;
}

static void read_list(coco_scanner *c, const char *name, void (*read_item)(coco_scanner *c))
{
    json_stream *s = &c->json;
    if (json_peek(s) != '[' && json_peek(s) != 'n')
        json_fail(s, "`%s` is no list, as it is in a COCO file", name);
    for (bool is_list = json_enter(s, '['); is_list && json_next_item(s); tell_progress(c)) {
        if (json_enter(s, '{'))
            read_item(c);
        else
            json_fail(s, "an item of `%s` is no JSON object", name);
    }
}

static void read_file(coco_scanner *c)
{
    json_stream *s = &c->json;
    if (json_peek(s) != '{')
        json_fail(s, "%s; a COCO file is one JSON object with `images` and `annotations`",
                  json_peek(s) == '['  ? "the file is a list, as a model's results are"
                  : json_peek(s) == -1 ? "the file is empty"
                                       : "this is not JSON");
    json_enter(s, '{');
    for (span key; json_next_key(s, &key);) {
        if (KEY_IS(key, "images"))
            read_list(c, "images", read_image);
        else if (KEY_IS(key, "annotations"))
            read_list(c, "annotations", read_annotation);
        else if (KEY_IS(key, "categories"))
            read_list(c, "categories", read_category);
        else
            json_skip(s);
    }
    if (json_peek(s) >= 0)
        json_fail(s, "more follows the end of the JSON; for JSON Lines, use `type: table`");
}

stoker_status coco_scan(void *user, index_builder *builder, stoker_error *err)
{
    const coco_request *request = user;
    const data_file *file = request->file->files;
    coco_scanner c = {file->path, request->wants, builder,
                      .facts.stamp = file_stamp(builder, file)};
    json_stream_open(&c.json, file);
    add_text(&c, text_of(""));
    read_file(&c);
    stoker_status status = json_stream_status(&c.json, err);
    if (status == STOKER_OK)
        status = coco_scan_finish(&c, err);
    json_stream_free(&c.json);
    text_set_free(&c.image_ids);
    text_set_free(&c.used_categories);
    annotation_free(&c.annotation);
    buffer_free(&c.slots);
    buffer_free(&c.listed);
    buffer_free(&c.id);
    buffer_free(&c.name);
    return status;
}
