#include "loader/schema/stages/transform_entries.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/schema/objects/object_entries.h"
#include "loader/schema/stages/own_step.h"
#include "transforms/image/mask_pixels.h"
#include "transforms/image/ops/geometry.h"

enum { MAX_COUNT = 256, MAX_SCALE = 64 };
enum { AS_MASK, AS_IMAGE }; /* and then the roles that move, in their order */
enum { AS_FRAMING = AS_IMAGE + ROLE_MASKS + 1 };

typedef struct long_form {
    const value *from, *follow, *steps;
    int64_t count, fill, scale;
    int as, interpolation;
    bool keep, fit;
    object_rules rules;
} long_form;

#define AT(member) offsetof(long_form, member)

const option transform_entry_table[] = {
    {"from", OPTION_VALUE, AT(from),
     .help = "the dataset's field, or the view, that this one is made from; without it, the field "
             "of the same name"},
    {"steps", OPTION_VALUE, AT(steps),
     .help = "the list of steps. Of the built-in ones, a mask takes only `output`"},
    {"count", OPTION_INT, AT(count), "off",
     "make this many copies, each with random choices of its own, and stack them along a new axis",
     .words = "off", .min = 1, .max = MAX_COUNT},
    {"keep", OPTION_BOOL, AT(keep), "true",
     "`false` leaves the field out of the batch, for one that only views come from"},
    {"follow", OPTION_VALUE, AT(follow),
     .help = "an image of the batch. This field is then cropped, resized, flipped and warped as "
             "that image is. Or some boxes, with which its entries leave; or `off`"},
    {"as", OPTION_CHOICE, AT(as), "mask",
     "what follows: a `mask` of class ids; a second `image`, whose own steps come afterwards; or "
     "the `boxes`, `keypoints` or `masks` of objects, which their kind or name may already tell. "
     "`framing` makes a new field: the image's original size, its crop's top and left, and its "
     "final size",
     .words = "mask|image|boxes|keypoints|masks|framing"},
    {"fill", OPTION_INT, AT(fill), "0",
     "a mask's class id, or a second image's level, for what lies outside the image",
     .min = MIN_CLASS_ID, .max = MAX_CLASS_ID},
    {"scale", OPTION_INT, AT(scale), "1", "a second image's sides are this many times the first's",
     .min = 1, .max = MAX_SCALE},
    {"fit", OPTION_BOOL, AT(fit), "false",
     "first resize a second image of any other size, which is otherwise an error"},
    {"interpolation", OPTION_CHOICE, AT(interpolation), "same",
     "for a second image: the `same` as the first's, `bilinear`, `bicubic`, `nearest` or `lanczos`",
     .words = "same|bilinear|bicubic|nearest|lanczos"},
    {"min_size", OPTION_REAL, AT(rules.min_size), .max = MAX_IMAGE_SIDE,
     .help = "a box that ends up with a shorter side leaves. Without it, that is 1 pixel for a box "
             "that was cut, and 0 for others"},
    {"min_visible", OPTION_REAL, AT(rules.min_visible), "0",
     "a box leaves if less than this share of its area is left in the picture", .max = 1},
    {"flip_pairs", OPTION_VALUE, AT(rules.flip_pairs), "off",
     "the keypoints that change places in a mirror, as [[1, 2], [3, 4]]; or `names`, for those "
     "that the dataset calls left and right"},
    {"upright", OPTION_BOOL, AT(rules.is_upright), "false",
     "the objects were drawn on the image as its EXIF orientation turns it, and not as it is "
     "stored"},
    {0},
};

typedef struct names {
    const char *all[MAX_FIELDS];
    int count;
} names;

static int position_of(const names *known, const char *name)
{
    for (int i = 0; i < known->count; i++)
        if (strcmp(known->all[i], name) == 0)
            return i;
    return -1;
}

static stoker_status find(const names *known, const value *where, const char *name, int *position,
                          stoker_error *err)
{
    if (!name)
        return FAIL_AT(where, err, "expected the name of a field");
    *position = position_of(known, name);
    return *position >= 0 ? STOKER_OK
                          : fail_unknown(where, "field", name, known->all, known->count, err);
}

/* Any other map is a list that lacks its dashes, and gets that message. */
static bool is_long_form(const value *written)
{
    for (const option *o = transform_entry_table; o->name; o++)
        if (o->offset != AT(fit) && value_get(written, o->name)) /* `fit` is also a step */
            return true;
    return false;
}

static stoker_status check_keys(const value *written, const long_form *given, stoker_error *err)
{
    static const char *const for_images[] = {"scale", "fit", "interpolation"};
    if (!given->follow && value_get(written, "fill"))
        return FAIL_AT(written, err, "`fill` is for a mask; name its image under `follow`");
    if (!given->follow && value_get(written, "as") &&
        (given->as <= AS_IMAGE || given->as == AS_FRAMING))
        return FAIL_AT(written, err, "`as` says how a field follows; name an image under `follow`");
    for (size_t i = 0; given->as != AS_IMAGE && i < COUNT_OF(for_images); i++)
        if (value_get(written, for_images[i]))
            return FAIL_AT(written, err,
                           "`%s` is for a second image; add `as: image`, and name the first under "
                           "`follow`",
                           for_images[i]);
    if (given->as == AS_IMAGE && (given->fill < 0 || given->fill > UINT8_MAX))
        return FAIL_AT(value_get(written, "fill"), err, "expected a level from 0 to 255");
    return STOKER_OK;
}

static stoker_status read_entry(const value *written, const names *dataset, transform_entry *e,
                                stoker_error *err)
{
    long_form given = {.steps = written, .keep = true, .rules.min_size = -1};
    const value *follow = value_get(written, "follow");
    bool stays = value_is(follow, "off") || value_is(follow, "false");
    if (is_long_form(written)) {
        given.steps = NULL;
        TRY(options_read(transform_entry_table, written, &given, err));
        given.follow = stays ? NULL : given.follow;
        TRY(check_keys(written, &given, err));
    }
    *e = (transform_entry){written->key,         written,
                           .source = -1,         .count = (int)max_i64(given.count, 0),
                           .keep = given.keep,   .follow = given.follow,
                           .leader = -1,         .fill = given.fill,
                           .rules = given.rules, .boxes = -1,
                           .stays = stays};
    if (given.as == AS_FRAMING) {
        e->is_framing = e->is_view = true;
        return given.from ? FAIL_AT(given.from, err,
                                    "a framing comes from the image that it follows; remove this")
                          : step_list_read(given.steps, &e->steps, err);
    }
    if (given.as > AS_IMAGE)
        e->role = (object_role)(given.as - AS_IMAGE);
    if (given.as == AS_IMAGE)
        e->second = (second_image){given.scale, given.fit, SAME_FILTER + given.interpolation};
    if (!given.from)
        TRY(find(dataset, written, written->key, &e->from, err));
    else /* it may name a view, which comes later */
        e->from = given.from->text ? position_of(dataset, given.from->text) : -1;
    e->is_view = e->from < 0 || strcmp(e->name, dataset->all[e->from]) != 0;
    return step_list_read(given.steps, &e->steps, err);
}

static bool has_a_view(const value *transforms, const char *name)
{
    for (size_t i = 0; transforms && i < transforms->count; i++) {
        const value *from = value_get(transforms->items[i], "from");
        if (from && from->text && strcmp(from->text, name) == 0)
            return true;
    }
    return false;
}

static const value *written_for(const value *transforms, const char *name)
{
    for (size_t i = 0; transforms && i < transforms->count; i++)
        if (strcmp(transforms->items[i]->key, name) == 0)
            return transforms->items[i];
    return NULL;
}

static stoker_status add_entry(buffer *entries, const value *written, const names *dataset,
                               int field, stoker_error *err)
{
    transform_entry e = {.leader = -1};
    if (entries->size / sizeof e == MAX_FIELDS)
        return FAIL_AT(written, err, "a batch has at most %d fields", MAX_FIELDS);
    if (written)
        TRY(read_entry(written, dataset, &e, err));
    else
        e = (transform_entry){.name = dataset->all[field],
                              .from = field,
                              .source = -1,
                              .keep = true,
                              .leader = -1,
                              .rules.min_size = -1,
                              .boxes = -1};
    return buffer_append(entries, &e, sizeof e) ? STOKER_OK : FAIL_MEMORY(err);
}

/* A name that is both a dataset's field and an entry means the field, so only views are left. */
static stoker_status find_source(transform_entry *e, const names *entries, const names *dataset,
                                 stoker_error *err)
{
    const value *from = value_get(e->written, "from");
    if (from->text && (e->source = position_of(entries, from->text)) >= 0)
        return STOKER_OK;
    names known = *dataset;
    for (int i = 0; i < entries->count && known.count < MAX_FIELDS; i++)
        if (position_of(dataset, entries->all[i]) < 0 && entries->all[i] != e->name)
            known.all[known.count++] = entries->all[i];
    return find(&known, from, from->text, &e->source, err);
}

static stoker_status find_links(transform_entry *entries, int count, const names *dataset,
                                stoker_error *err)
{
    names known;
    for (known.count = 0; known.count < count; known.count++)
        known.all[known.count] = entries[known.count].name;
    for (transform_entry *e = entries; e < entries + count; e++) {
        if (e->from < 0)
            TRY(find_source(e, &known, dataset, err));
        if (e->follow)
            TRY(find(&known, e->follow, e->follow->text, &e->leader, err));
    }
    return STOKER_OK;
}

static stoker_status inherit_count(transform_entry *e, const transform_entry *other,
                                   stoker_error *err)
{
    if (other->count > 0 && e->count > 0 && e->count != other->count)
        return FAIL_AT(e->written, err,
                       "this has a copy for each of the %d of '%s', so it cannot have %d; remove a "
                       "`count`",
                       other->count, other->name, e->count);
    e->count = other->count > 0 ? other->count : e->count;
    return STOKER_OK;
}

/* Settles an entry after those that it rests on. A way longer than the list is a circle. */
static stoker_status require(transform_entry *entries, int number, int ways_left, stoker_error *err)
{
    transform_entry *e = &entries[number];
    if (e->is_needed)
        return STOKER_OK;
    if (ways_left == 0)
        return FAIL_AT(e->written, err,
                       "`from` and `follow` lead in a circle; start from a field of the dataset");
    const int others[] = {e->source, e->leader, e->boxes};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i] >= 0) {
            TRY(require(entries, others[i], ways_left - 1, err));
            if (!e->stays || others[i] == e->source)
                TRY(inherit_count(e, &entries[others[i]], err));
        }
    }
    e->from = e->source >= 0 ? entries[e->source].from : e->from;
    e->is_needed = true;
    return STOKER_OK;
}

static stoker_status require_kept(transform_entry *entries, int count, const value *transforms,
                                  stoker_error *err)
{
    bool keeps_any = false;
    for (int i = 0; i < count; i++) {
        if (entries[i].follow && entries[i].leader >= 0 &&
            entry_is_mask(&entries[entries[i].leader]))
            return FAIL_AT(entries[i].follow, err, "'%s' is itself a mask; follow its image",
                           entries[i].follow->text);
        keeps_any |= entries[i].keep;
        if (entries[i].keep)
            TRY(require(entries, i, count, err));
    }
    return keeps_any ? STOKER_OK
                     : FAIL_AT(transforms, err, "every field has `keep: false`; keep one");
}

stoker_status transform_entries_read(const value *transforms, const stoker_field *fields, int count,
                                     const stoker_hooks *hooks, buffer *entries, stoker_error *err)
{
    if (transforms && transforms->type != VALUE_MAP)
        return FAIL_AT(transforms, err,
                       "expected a map from the names of fields, such as {%s: ...}", fields->name);
    names known;
    for (known.count = 0; known.count < count; known.count++)
        known.all[known.count] = fields[known.count].name;
    for (int i = 0; i < count; i++) {
        const value *written = written_for(transforms, known.all[i]);
        if (written || !has_a_view(transforms, known.all[i]))
            TRY(add_entry(entries, written, &known, i, err));
    }
    for (size_t i = 0; transforms && i < transforms->count; i++)
        if (position_of(&known, transforms->items[i]->key) < 0)
            TRY(add_entry(entries, transforms->items[i], &known, -1, err));
    transform_entry *all = (transform_entry *)entries->data;
    int entry_count = (int)(entries->size / sizeof *all);
    TRY(find_links(all, entry_count, &known, err));
    TRY(object_entries_link(all, entry_count, fields, hooks, err));
    return require_kept(all, entry_count, transforms, err);
}
