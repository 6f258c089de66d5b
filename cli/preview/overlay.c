#include "cli/preview/overlay.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/row_value.h"

enum { BOX = 4, LINE = 2, IGNORED_ID = 255, MOST_PRINTED = 12 };

/* ---- Finding the fields ---- */

const char *transform_option(const stoker_config *config, const char *field, const char *key)
{
    char path[512];
    snprintf(path, sizeof path, "transforms.%s.%s", field, key);
    return stoker_config_get(config, path);
}

static const char *followed_by(const stoker_config *config, const stoker_tensor *t)
{
    return transform_option(config, t->name, "follow");
}

bool follows_as_mask(const stoker_config *config, const stoker_tensor *t)
{
    const char *followed = followed_by(config, t);
    return t->kind == STOKER_KIND_ARRAY && tensor_holds_integers(t) && followed &&
           strcmp(followed, "off") != 0;
}

/* Without `follow`, objects follow the only image, and other fields none. */
static const stoker_tensor *follower_of(const stoker_config *config, const stoker_batch *batch,
                                        const stoker_tensor *image, stoker_kind kind)
{
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++) {
        const char *followed = followed_by(config, t);
        if (t->kind == kind && (kind != STOKER_KIND_ARRAY || follows_as_mask(config, t)) &&
            (followed ? strcmp(followed, image->name) == 0 : image->kind == STOKER_KIND_IMAGE))
            return t;
    }
    return NULL;
}

static bool has_entry_for_each_box(const overlay *o, const stoker_tensor *t)
{
    bool fits = tensor_holds_integers(t);
    for (int64_t row = 0; fits && row < stoker_batch_rows(o->batch); row++) {
        row_value labels = row_value_of(o->batch, t, row);
        fits =
            labels.ndim == 1 && labels.shape[0] == row_value_of(o->batch, o->boxes, row).shape[0];
    }
    return fits;
}

overlay overlay_find(const stoker_loader *loader, const stoker_config *config,
                     const stoker_batch *batch, const stoker_tensor *image)
{
    overlay o = {batch, .class_ids = follower_of(config, batch, image, STOKER_KIND_ARRAY),
                 .masks = follower_of(config, batch, image, STOKER_KIND_MASKS),
                 .boxes = follower_of(config, batch, image, STOKER_KIND_BOXES),
                 .keypoints = follower_of(config, batch, image, STOKER_KIND_KEYPOINTS)};
    const stoker_tensor *t;
    for (int i = 0; o.boxes && !o.names && (t = stoker_batch_at(batch, i)); i++) {
        int64_t count;
        const char *const *names = stoker_class_names(loader, t->name, &count);
        if ((names || strcmp(t->name, "labels") == 0) && has_entry_for_each_box(&o, t)) {
            o.labels = t;
            o.names = names;
            o.name_count = count;
        }
    }
    return o;
}

/* ---- Classes ---- */

static int64_t label_of(const overlay *o, int64_t row, int64_t object)
{
    return o->labels
               ? tensor_integer_at(o->labels, row_value_of(o->batch, o->labels, row).start + object)
               : 0;
}

static const char *name_of(const overlay *o, int64_t label)
{
    return label >= 0 && label < o->name_count && o->names[label][0] ? o->names[label] : NULL;
}

void overlay_print(const overlay *o, int64_t row)
{
    if (!o->boxes)
        return;
    int64_t count = row_value_of(o->batch, o->boxes, row).shape[0];
    printf(", %" PRId64 " object%s", count, count == 1 ? "" : "s");
    for (int64_t i = 0; o->labels && i < count && i < MOST_PRINTED; i++) {
        int64_t label = label_of(o, row, i);
        fputs(i ? ", " : ": ", stdout);
        if (name_of(o, label))
            fputs(printable(name_of(o, label)).message, stdout);
        else
            printf("%" PRId64, label);
    }
    fputs(o->labels && count > MOST_PRINTED ? ", ..." : "", stdout);
}

/* ---- Drawing ---- */

/* Where the value at a pixel of the canvas lies in a plane of the last two axes; or -1. */
static int64_t place_in_plane(const row_value *v, const canvas *c, int64_t x, int64_t y)
{
    x = x * c->reduce / c->enlarge;
    y = y * c->reduce / c->enlarge;
    return y < v->shape[v->ndim - 2] && x < v->shape[v->ndim - 1] ? y * v->strides[v->ndim - 2] + x
                                                                  : -1;
}

/* The planes of objects each have a colour. In a plane of class ids, each id has. */
static void draw_planes(const stoker_tensor *t, row_value v, const canvas *c)
{
    bool holds_objects = t->kind == STOKER_KIND_MASKS;
    for (int64_t plane = 0; v.ndim >= 2 && plane < (holds_objects ? v.shape[0] : 1); plane++) {
        colour ink = colour_for(0);
        for (int64_t i = 0, inked = 0; i < c->width * c->height; i++) {
            int64_t place = place_in_plane(&v, c, i % c->width, i / c->width);
            int64_t id =
                place < 0 ? 0 : tensor_integer_at(t, v.start + plane * v.strides[0] + place);
            if (id <= 0 || (id == IGNORED_ID && !holds_objects))
                continue;
            id = holds_objects ? plane : id;
            ink = id == inked ? ink : colour_for(inked = id);
            canvas_tint(c, i % c->width, i / c->width, ink);
        }
    }
}

/* What lies far outside is brought nearer, though still outside. */
static int64_t on_canvas(const canvas *c, float coordinate)
{
    double place = (double)coordinate * (double)c->enlarge / (double)c->reduce;
    return lround(fmin(fmax(place, -2 * LINE), (double)(c->width + c->height + LINE)));
}

static void draw_box(const canvas *c, const float *box, colour ink)
{
    int64_t x = on_canvas(c, box[0]), width = on_canvas(c, box[2]) - x;
    int64_t y = on_canvas(c, box[1]), height = on_canvas(c, box[3]) - y;
    canvas_fill(c, x, y, width, LINE, ink);
    canvas_fill(c, x, y + height - LINE, width, LINE, ink);
    canvas_fill(c, x, y, LINE, height, ink);
    canvas_fill(c, x + width - LINE, y, LINE, height, ink);
}

static void draw_boxes(const overlay *o, int64_t row, const canvas *c)
{
    row_value v = row_value_of(o->batch, o->boxes, row);
    const float *boxes = (const float *)o->boxes->data + v.start;
    for (int64_t i = 0; i < v.shape[0]; i++)
        draw_box(c, boxes + i * BOX, colour_for(label_of(o, row, i)));
    for (int64_t i = 0; o->labels && i < v.shape[0]; i++) {
        int64_t label = label_of(o, row, i);
        const char *name = name_of(o, label);
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, label);
        canvas_write(c, on_canvas(c, boxes[i * BOX]), on_canvas(c, boxes[i * BOX + 1]),
                     name && canvas_can_write(name) ? name : number, colour_for(label));
    }
}

/* Each of an object's points has its own colour, so that a wrong flip shows. */
static void draw_keypoints(const stoker_tensor *t, row_value v, const canvas *c)
{
    for (int64_t i = 0; i < v.shape[0] * v.shape[1]; i++) {
        const float *point = (const float *)t->data + v.start + i * v.shape[2];
        if (v.shape[2] > 2 && !(point[2] > 0))
            continue;
        int64_t x = on_canvas(c, point[0]), y = on_canvas(c, point[1]);
        canvas_fill(c, x - 2, y - 2, 5, 5, (colour){0});
        canvas_fill(c, x - 1, y - 1, 3, 3, colour_for(i % v.shape[1]));
    }
}

/* Each copy of an image has its own mask. */
static row_value plane_for(row_value v, int64_t number)
{
    int64_t planes = 1;
    for (int axis = 0; axis < v.ndim - 2; axis++)
        planes *= v.shape[axis];
    if (number > 0 && number < planes)
        v.start += number * v.strides[v.ndim - 3];
    return v;
}

void overlay_draw(const overlay *o, int64_t row, int64_t number, const canvas *c)
{
    if (o->class_ids)
        draw_planes(o->class_ids, plane_for(row_value_of(o->batch, o->class_ids, row), number), c);
    if (o->masks)
        draw_planes(o->masks, row_value_of(o->batch, o->masks, row), c);
    if (o->boxes)
        draw_boxes(o, row, c);
    if (o->keypoints)
        draw_keypoints(o->keypoints, row_value_of(o->batch, o->keypoints, row), c);
}
